import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import theorycheck as tc
from theorycheck.inference.distance import student
from theorycheck.inference.distance.draws import PosteriorDraws
from theorycheck.inference.distance.laplace import error_from
from theorycheck.inference.distance.weighted import weighted_mean

ORACLES = json.loads(Path(__file__).with_name("quadrature_values.json").read_text())
DISTANCES = ("tv", "tv_symmetric", "mean_shift")
each_case = pytest.mark.parametrize("case", ORACLES["cases"], ids=lambda case: case["name"])


def fit_of(case):
    model = tc.GLM(case["X"], case["family"], repeats=case["repeats"])
    return tc.fit(model, case["y"], tc.GaussianPrior(case["prior_precision"]))


def poisson_groups(groups, count):
    return tc.fit(tc.GLM(np.eye(groups), "poisson", repeats=count), np.full(groups, count), tc.GaussianPrior(1))


def gaussian_sequence(prior_precision):
    p = len(prior_precision)
    return tc.fit(tc.GLM(np.eye(p), "gaussian"), np.linspace(-1, 2, p), tc.GaussianPrior(prior_precision))


@each_case
def test_laplace_error_matches_quadrature(case):
    fit = fit_of(case)
    np.testing.assert_allclose(fit.mode, case["mode"], atol=1e-9)
    assert fit.effective_dimension == pytest.approx(case["effective_dimension"])
    error = tc.laplace_error(fit, draws=100_000, rng=0)
    assert error.reliable
    for name in DISTANCES:
        estimate, exact = getattr(error, name), case[name]
        assert abs(estimate.value - exact) <= (min(4 * estimate.stderr, 0.08 * exact) if exact else 1e-6)


@each_case
def test_two_standard_errors_cover_the_truth(case):
    fit = fit_of(case)
    errors = [tc.laplace_error(fit, rng=seed) for seed in range(200)]
    for name in DISTANCES:
        estimates = [getattr(error, name) for error in errors]
        assert np.mean([abs(each.value - case[name]) <= 2 * each.stderr + 1e-12 for each in estimates]) >= 0.9


def test_control_variates_cut_the_noise_and_keep_the_mean():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(400, 12))
    fit = tc.fit(tc.GLM(design, "binomial"), rng.binomial(1, special.expit(design[:, 0])))
    controlled = [tc.laplace_error(fit, draws=2000, rng=seed) for seed in range(100)]
    plain = [error_from(fit, PosteriorDraws.around(fit, 2000, rng), None) for _ in range(100)]
    for name, gain in {"tv": 1.4, "mean_shift": 1.4, "evidence_correction": 1.4}.items():
        ours, theirs = (np.array([getattr(each, name).value for each in errors]) for errors in (controlled, plain))
        assert gain * ours.std() < theirs.std()
        assert abs(ours.mean() - theirs.mean()) < 4 * np.hypot(ours.std(), theirs.std()) / 10
        assert np.mean([getattr(each, name).stderr for each in controlled]) == pytest.approx(ours.std(), rel=0.25)


def test_a_domain_that_ends_within_one_sd_of_the_mode_is_measured():
    fit = tc.fit_density(lambda v: -(v[0] ** 2) / 2 if v[0] > -0.5 else -np.inf, [0.1], gradient=lambda v: -v)
    error = tc.laplace_error(fit, rng=0)
    assert abs(error.tv.value - stats.norm.cdf(-0.5)) < 4 * error.tv.stderr < 0.03
    assert abs(error.mean_shift.value - stats.truncnorm.mean(-0.5, np.inf)) < 4 * error.mean_shift.stderr < 0.05


def test_points_drawn_again_from_their_seeds_are_the_ones_that_were_weighted(monkeypatch):
    monkeypatch.setattr(student, "BLOCK_ENTRIES", 7000)
    case = ORACLES["poisson_groups"][0]
    fit = poisson_groups(case["groups"], case["count"])
    error = tc.laplace_error(fit, draws=40_000, rng=0)
    assert abs(error.mean_shift.value - case["mean_shift"]) < 4 * error.mean_shift.stderr < 0.01
    assert len(np.unique(error.sample.points[:, 0])) == 40_000
    shift = weighted_mean(error.sample.points, error.sample.posterior)
    assert np.linalg.norm(shift) == pytest.approx(case["mean_shift"], rel=0.05)


def test_memory_does_not_hold_all_the_points():
    fit, draws = poisson_groups(100, 10**9), 200_000
    tracemalloc.start()
    tc.laplace_error(fit, draws=draws, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < draws / 2 * 100 * 8 / 2  # half of one copy


@each_case
def test_log_tail_ratio_matches_quadrature(case):
    for radius, exact in case["log_tail_ratio"].items():
        estimate = tc.log_tail_ratio(fit_of(case), float(radius), rng=0)
        assert abs(estimate.value - exact) <= min(0.3, 4 * estimate.stderr)


def test_the_tails_standard_error_covers_the_truth_where_tempering_is_needed():
    case = next(case for case in ORACLES["cases"] if case["name"] == "binomial_2d_dose")
    estimates = [tc.log_tail_ratio(fit_of(case), 12, draws=4000, rng=seed) for seed in range(200)]
    assert np.mean([abs(each.value - case["log_tail_ratio"]["12"]) <= 2 * each.stderr for each in estimates]) >= 0.9


@pytest.mark.parametrize("case", ORACLES["poisson_groups"], ids=lambda case: str(case["groups"]))
def test_a_large_error_in_high_dimension_is_right_and_reliable(case):
    fit = poisson_groups(case["groups"], case["count"])
    for seed in range(3 if case["tv"] < 0.9 else 1):
        error = tc.laplace_error(fit, rng=seed)
        assert error.reliable or case["tv"] > 0.9
        for name in DISTANCES:
            estimate = getattr(error, name)
            assert abs(estimate.value - case[name]) < (4 * estimate.stderr if name == "mean_shift" else 0.03)


def test_log_weights_spread_over_thousands_are_unreliable():
    error = tc.laplace_error(
        tc.fit(tc.GLM(np.eye(100), "poisson"), np.zeros(100), tc.GaussianPrior(sd=30)), draws=2000, rng=0
    )
    assert not error.reliable
    assert error.tv.value > 0.9


def test_the_gaussian_model_has_no_error_and_scipys_evidence():
    error = tc.laplace_error(gaussian_sequence([0.5, 2.0, 4.0]), rng=0)
    assert error.reliable
    assert max(getattr(error, name).value for name in DISTANCES) < 1e-14
    marginal = stats.norm.logpdf([-1, 0.5, 2], scale=np.sqrt(1 + 1 / np.array([0.5, 2, 4])))
    assert error.log_evidence.value == pytest.approx(marginal.sum())
    assert tc.laplace_error(gaussian_sequence([0.5, 0.0]), rng=0).log_evidence is None


def test_evidence_and_mean_of_a_skewed_posterior_match_quadrature():
    def joint(v):
        return stats.poisson.pmf(2, 3 * np.exp(v + 0.4)) * stats.norm.pdf(v, 0.5, 2)

    evidence = integrate.quad(joint, -20, 8)[0]
    fit = tc.fit(tc.GLM([[1]], "poisson", repeats=3, offset=0.4), [2], tc.GaussianPrior(sd=2, mean=0.5))
    error = tc.laplace_error(fit, draws=100_000, rng=0)
    assert abs(error.log_evidence.value - np.log(evidence)) < 4 * error.log_evidence.stderr < 0.005
    assert error.posterior_mean[0] == pytest.approx(
        integrate.quad(lambda v: v * joint(v), -20, 8)[0] / evidence, abs=0.005
    )


def test_an_inexact_centre_or_precision_is_seen():
    fit = gaussian_sequence([3.0])
    moved = tc.laplace_error(replace(fit, mode=fit.mode + 0.25), draws=100_000, rng=0)
    assert moved.tv.value == pytest.approx(2 * stats.norm.cdf(0.25) - 1, rel=0.02)
    stiff = tc.laplace_error(replace(fit, precision=1.5 * fit.precision), draws=100_000, rng=0)
    crossing = np.sqrt(np.log(1.5) / 0.5)
    assert stiff.tv.value == pytest.approx(2 * np.diff(stats.norm.cdf([crossing, crossing * 1.5**0.5]))[0], rel=0.02)


def test_noise_does_not_inflate_the_mean_shift():
    fit = poisson_groups(128, 10**6)
    squares = [tc.laplace_error(fit, draws=200, rng=seed).squared_mean_shift.value for seed in range(300)]
    assert np.mean(squares) == pytest.approx(128 / 4e6, rel=0.1)


@pytest.mark.parametrize(("p", "radius"), [(1, 0.01), (1, 30), (10, 1), (128, 8), (128, 25)])
def test_the_gaussian_tail_is_chi_squared_in_the_norm_without_the_prior(p, radius):
    exact = stats.chi2.logsf(1.5 * radius**2, p) - stats.chi2.logcdf(1.5 * radius**2, p)
    estimate = tc.log_tail_ratio(gaussian_sequence(np.full(p, 0.5)), radius, rng=0)
    assert abs(estimate.value - exact) < 4 * estimate.stderr < 0.3


def test_a_tail_carried_by_few_of_many_directions_is_found():
    # Coordinates in equal pairs make ‖Du‖² a sum of exponentials, whose tail is known in closed form.
    precision = np.arange(1.0, 101) ** 4 / 50
    rates = (1 + precision) / 2
    terms = [
        np.prod(np.delete(rates, j) / (np.delete(rates, j) - rates[j])) * np.exp(-rates[j] * 100) for j in range(100)
    ]
    estimate = tc.log_tail_ratio(gaussian_sequence(np.repeat(precision, 2)), 10, rng=0)
    assert abs(estimate.value - special.logit(sum(terms))) < 4 * estimate.stderr < 0.3


def test_a_skewed_tail_in_many_dimensions_matches_convolution():
    groups, count, radius, width = 10, 20, 9, 0.01
    edges = np.sqrt(np.arange(0, 400, width) / count)  # of |v|, for equal steps in one coordinate's ‖Du‖²
    fine = np.linspace(0, edges[-1], 400_001)
    density = sum(np.exp(count * (v - np.expm1(v)) - v**2 / 2) for v in (fine, -fine))
    beyond = -integrate.cumulative_trapezoid(density[::-1], fine[::-1], initial=0)[::-1]
    one = -np.diff(np.interp(edges, fine, beyond)) / beyond[0]
    total = np.fft.irfft(np.fft.rfft(one, 2**19) ** groups)
    exact = special.logit(total[round(radius**2 / width - groups / 2) :].sum())
    estimate = tc.log_tail_ratio(poisson_groups(groups, count), radius, rng=0)
    assert exact > stats.chi2.logsf(radius**2, groups) + 3  # a Gaussian answer would be far off
    assert abs(estimate.value - exact) < min(0.3, 4 * estimate.stderr + 0.02)


def one_empty_group_among_fifty(sd):
    """The fit, and the empty group's posterior on a grid. The other 49 are Gaussian to three digits."""
    counts = np.array([0, *[10**6] * 49])
    fit = tc.fit(tc.GLM(np.eye(50), "poisson", repeats=np.maximum(counts, 5)), counts, tc.GaussianPrior(sd=sd))
    grid = np.linspace(-8 * sd, 10, 200_001)
    return fit, grid, special.softmax(-5 * np.exp(grid) - grid**2 / (2 * sd**2))


@pytest.mark.parametrize("sd", [10, 100])
def test_one_long_direction_among_many_is_measured_or_flagged(sd):
    fit, grid, posterior = one_empty_group_among_fifty(sd)
    whitened = (grid - fit.mode[0]) * np.sqrt(fit.precision[0, 0])
    tv = np.maximum(posterior - stats.norm.pdf(whitened) * np.diff(whitened)[0], 0).sum()
    for seed in range(4):
        error = tc.laplace_error(fit, rng=seed)
        assert error.reliable
        assert abs(error.tv.value - tv) < 4 * error.tv.stderr < 0.04
        assert abs(error.mean_shift.value + posterior @ whitened) < 4 * error.mean_shift.stderr < 0.4
        assert not tc.laplace_error(fit, mcmc=False, rng=seed).reliable


@pytest.mark.parametrize("radius", [9, 12])
def test_a_tail_that_lies_in_one_narrow_cone_is_found(radius):
    fit, grid, posterior = one_empty_group_among_fifty(100)
    outside = posterior @ stats.chi2.sf(radius**2 - fit.information[0, 0] * (grid - fit.mode[0]) ** 2, 49)
    assert tc.log_tail_ratio(fit, radius, rng=0).value == pytest.approx(special.logit(outside), abs=0.15)


def test_the_evidence_from_mcmc_matches_quadrature():
    one = integrate.quad(lambda v: stats.poisson.pmf(10, 10 * np.exp(v)) * stats.norm.pdf(v), -5, 3)[0]
    error = tc.laplace_error(poisson_groups(200, 10), rng=0)
    assert error.used_mcmc
    assert abs(error.log_evidence.value - 200 * np.log(one)) < 4 * error.log_evidence.stderr < 0.2


def test_the_evidences_error_covers_its_rounding():
    noise = np.random.default_rng(1).normal(size=1000)
    model = tc.GLM(np.ones((1000, 1)), "gaussian")
    far, near = (
        tc.laplace_error(tc.fit(model, level + noise, tc.GaussianPrior(sd=1, mean=level)), rng=0).log_evidence
        for level in (1e7, 0)
    )
    assert far.low < near.value < far.high
    assert near.stderr < 1e-10


def test_a_handful_of_draws_is_not_reliable():
    fit = tc.fit(tc.GLM([[1]], "poisson"), [100])
    assert [tc.laplace_error(fit, draws=draws, rng=0).reliable for draws in (16, 200)] == [False, True]


def test_a_poisson_row_whose_mean_underflows_does_no_harm():
    model = tc.GLM(np.c_[np.ones(6), [0, 0, 0, 1, 2, 200]], "poisson")
    assert 0.3 < tc.laplace_error(tc.fit(model, [3, 4, 2, 0, 0, 0], tc.GaussianPrior(sd=10)), rng=0).tv.value < 0.7


def test_a_gaussian_that_misses_the_domain_is_unreliable():
    error = tc.laplace_error(tc.fit(tc.GLM(np.eye(200), "gamma"), np.ones(200)), draws=400, rng=0)
    assert (error.tv.value, error.reliable) == (1, False)
