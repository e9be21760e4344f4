from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy import special

import theorycheck as tc
from theorycheck.inference.conditions import measure_conditions
from theorycheck.inference.fit.fitting import fit_from
from theorycheck.models import designs
from theorycheck.theories.bayes.definitions import CONDITIONS, PREMISES


def measure(model, truth, precision=0.0, observed=None):
    expected = model.expected_log_likelihood(truth)
    target = fit_from(model, expected, tc.GaussianPrior(precision).sized(model.dimension), truth.parameter)
    observed = observed or model.log_likelihood(model.simulate(truth, 1, rng=0)[0])
    return measure_conditions(model, truth, target, observed, 3.0, np.random.default_rng(0))[0], target


def state(premise, conditions):
    return premise.state(pd.DataFrame([asdict(conditions)]))


def test_poisson_groups_in_closed_form():
    counts, prior = np.array([4000.0, 9000, 90_000]), 1000.0
    found, _ = measure(tc.GLM(np.eye(3), "poisson", repeats=counts), tc.Truth(np.zeros(3)), prior)
    shares, r, t = counts / (counts + prior), found.radius, found.moment_range / np.sqrt(4000)
    np.testing.assert_allclose([found.effective_dimension, found.score_trace], shares.sum())
    assert found.score_norm == pytest.approx(shares.max())
    assert r == pytest.approx(2 * (2 * np.sqrt(shares.sum()) + np.sqrt(3)))
    assert found.tau_low == pytest.approx(4000 / 5000**1.5)
    assert found.tau_high == pytest.approx(np.exp(r / np.sqrt(5000)) / np.sqrt(5000))
    assert found.omega3_low_d == pytest.approx(r / 6 / np.sqrt(4000))
    assert found.omega4_low_d == pytest.approx(r**2 / 24 / 4000)
    np.testing.assert_allclose([found.nu0_low, found.nu0_high], np.sqrt(2 * (np.expm1(t) - t)) / t)
    assert found.least_curvature_low == pytest.approx(4000 * np.exp(-r / np.sqrt(5000)) + prior)
    assert {state(premise, found) for premise in CONDITIONS} == {"met"}


@pytest.mark.parametrize("seed", range(6))
def test_the_bounds_on_tau_bracket_a_search_over_the_whole_local_set(seed):
    rng = np.random.default_rng(seed)
    model = tc.GLM(designs.gaussian(30, 2, rng), ["binomial", "poisson"][seed % 2], repeats=100)
    found, target = measure(model, tc.Truth(rng.normal(size=2) / 2), 5.0)
    angles = np.linspace(0, 2 * np.pi, 720)
    circle = target.metric.unwhiten(np.column_stack([np.cos(angles), np.sin(angles)]))

    def norm_at(point):
        mean = special.expit(model.X @ point)
        third = np.exp(model.X @ point) if seed % 2 else mean * (1 - mean) * (1 - 2 * mean)
        return np.abs((circle @ model.X.T) ** 3 @ (100 * third)).max()

    assert found.tau_low == pytest.approx(norm_at(target.mode), rel=0.02)
    assert max(norm_at(target.mode + found.radius * step) for step in circle[::10]) <= found.tau_high


def test_overdispersion_scales_the_score_but_not_the_effective_dimension():
    found, _ = measure(tc.GLM(np.eye(5), "poisson", repeats=10**6), tc.Truth(np.zeros(5), overdispersion=4))
    np.testing.assert_allclose([found.effective_dimension, found.score_trace, found.score_norm], [5, 20, 4])


@pytest.mark.parametrize(("count", "expected"), [(5, "failed"), (150, "unproven"), (10_000, "met")])
def test_one_small_group_breaks_smoothness(count, expected):
    found, _ = measure(tc.GLM(np.eye(2), "poisson", repeats=[count, 10**9]), tc.Truth(np.zeros(2)))
    assert state(PREMISES["L0"], found) == expected


def test_a_negative_binomial_tail_breaks_the_exponential_moments():
    found, _ = measure(tc.GLM(np.eye(2), "poisson", repeats=5), tc.Truth(np.zeros(2), overdispersion=9))
    assert state(PREMISES["ED0"], found) == "failed"


def test_noise_that_is_not_linear_is_seen():
    model, noisy_design = (tc.GLM(np.eye(2) * size, "poisson", repeats=10**4) for size in (1, 1.001))
    found, _ = measure(model, tc.Truth(np.zeros(2)), observed=noisy_design.log_likelihood([10**4, 10**4]))
    assert state(PREMISES["E"], found) == "failed"


def test_more_columns_than_rows():
    model = tc.GLM(designs.gaussian(6, 20, np.random.default_rng(0)), "poisson", repeats=10**5)
    found, _ = measure(model, tc.Truth(np.zeros(20)), 1.0)
    assert found.effective_dimension == pytest.approx(6, abs=1e-3)
    assert found.omega3_low_d == pytest.approx(found.radius / 6 / 10**2.5, rel=1e-6)


def test_linear_noise_is_met_even_where_the_local_set_is_enormous():
    model = tc.GLM(designs.gaussian(64, 16, np.random.default_rng(0)), "poisson")
    found, _ = measure(model, tc.Truth(np.eye(16)[0]), 1.0)
    assert found.radius > 100
    assert state(PREMISES["E"], found) == "met"


def test_bias_and_variance_of_a_gaussian_sequence():
    found, _ = measure(tc.GLM(np.eye(2), "gaussian", repeats=[9, 3]), tc.Truth(np.array([2.0, 1.0])), 1.0)
    assert found.squared_bias == pytest.approx(9 * (2 / 10) ** 2 + 3 * (1 / 4) ** 2)
    assert found.estimation_variance == pytest.approx(0.9**2 + 0.75**2)
