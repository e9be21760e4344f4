"""Posteriors whose mass is not all around the mode that was found."""

import math

import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc
from theorycheck.inference.distance.chains import Mixing, State


def with_wide_tail(point):
    """0.9 N(0, I) + 0.1 N(0, 100² I)."""
    return np.logaddexp(np.log(0.9) - point @ point / 2, np.log(0.1 / 100.0 ** len(point)) - point @ point / 2e4)


@pytest.mark.parametrize(
    ("log_density", "dimension", "tv"),
    [
        (with_wide_tail, 1, 0.097),
        (with_wide_tail, 10, 0.1),
        (lambda point: with_wide_tail(point[:1]) - point[1:] @ point[1:] / 2, 6, 0.097),
    ],
    ids=["one dimension", "ten", "one coordinate of six"],
)
def test_a_wide_tail_counts_in_the_error(log_density, dimension, tv):
    fit = tc.fit_density(log_density, np.full(dimension, 0.3))
    for seed in range(3):
        error = tc.laplace_error(fit, rng=seed)
        assert error.reliable
        assert abs(error.tv.value - tv) < 4 * error.tv.stderr < 0.02


@pytest.mark.parametrize("share", [0.004, 0.3])
def test_a_mode_30_sds_away_is_counted_and_a_large_one_is_a_rival(share):
    far = np.full(4, 15.0)
    fit = tc.fit_density(
        lambda x: np.logaddexp(np.log1p(-share) - x @ x / 2, np.log(share) - (x - far) @ (x - far) / 2), np.zeros(4)
    )
    error = tc.laplace_error(fit, rng=0)
    assert abs(error.tv.value - share) < 4 * error.tv.stderr < share / 4
    assert error.reliable == (share < 0.01)


def test_a_mode_beyond_a_shallow_valley_is_counted_and_is_no_rival():
    def density(x):
        return 0.7 * stats.norm.pdf(x) + 0.3 * stats.norm.pdf(x, 4.5)

    fit = tc.fit_density(lambda x: np.logaddexp(-x @ x / 2, np.log(3 / 7) - (x[0] - 4.5) ** 2 / 2), [0.0])
    error, grid = tc.laplace_error(fit, rng=0), np.linspace(-10, 15, 5001)
    gaps = density(grid) - stats.norm.pdf(grid, fit.mode[0], fit.precision[0, 0] ** -0.5)
    assert error.reliable
    assert abs(error.tv.value - np.trapezoid(np.abs(gaps), grid) / 2) < 4 * error.tv.stderr < 0.04


def test_a_ripple_is_not_called_good_and_the_answer_points_to_the_mode():
    t = np.linspace(0, 30, 60)
    y = np.sin(2 * t) + 0.5 * np.random.default_rng(0).normal(size=60)

    def audit_from(start, seed):
        fit = tc.fit_density(lambda w: -2 * np.sum((y - np.sin(w * t)) ** 2), [start], prior=tc.GaussianPrior(sd=3))
        return tc.audit(fit, draws=2000, rng=seed)

    for seed in range(3):
        ripple = audit_from(1.0, seed)
        assert not ripple.laplace.reliable
        assert ripple.to_dict()["search"]["rival"] == [pytest.approx(2, abs=0.02)]
        assert "fit again from there" in ripple.answer[1]
    mode = audit_from(2.0, 0)
    assert mode.laplace.reliable
    assert any(sentence.startswith("A search out to") for sentence in mode.answer)


def test_swapped_labels_are_found():
    data = np.random.default_rng(0).normal(np.repeat([-2, 2], 60))
    fit = tc.fit_density(lambda means: special.logsumexp(-((data - means[:, None]) ** 2) / 2, axis=0).sum(), [-1, 1])
    error = tc.laplace_error(fit, draws=2000, rng=0)
    assert not error.reliable
    assert error.tv.value > 0.4


def test_mass_that_never_runs_out_is_not_reliable():
    error = tc.laplace_error(tc.fit_density(lambda x: np.logaddexp(-x @ x / 2, -25), [0.3]), rng=0)
    assert (error.reliable, error.search.contained) == (False, False)


def test_a_function_that_overflows_far_out_is_still_measured():
    error = tc.laplace_error(tc.fit_density(lambda x: 6 * x[0] - math.exp(x[0]), [1.0], scale=100.0), rng=0)
    grid = np.linspace(-5, 5, 20_001)
    gaps = stats.loggamma.pdf(grid, 6) - stats.norm.pdf(grid, np.log(6), 6**-0.5)
    assert error.reliable
    assert abs(error.tv.value - np.trapezoid(np.abs(gaps), grid) / 2) < 4 * error.tv.stderr


def test_a_log_concave_model_needs_no_search():
    assert tc.laplace_error(tc.fit(tc.GLM([[1]], "poisson"), [9]), rng=0).search is None


def test_chains_are_judged_by_r_hat_effective_size_and_divergences():
    noise = np.random.default_rng(0).normal(size=(40, 64, 2))

    def mixing(points, divergent=0.0):
        return Mixing.of(State(points, -points, noise), divergent, single_peaked=False)

    assert mixing(noise).good
    assert mixing(noise).effective_size == pytest.approx(40 * 64, rel=0.2)
    assert not mixing(noise, divergent=0.01).good
    assert mixing(noise + 5.0 * (np.arange(64) % 2)[:, None]).r_hat > 1.5


@pytest.mark.parametrize("given", [0, 1, 2])
def test_single_precision_is_named(given):
    x, y = np.random.default_rng(0).normal(size=(2, 5000)).astype(np.float32)

    def log_density(point):
        return float(np.sum((y > 0) * x * np.float32(point[0]) - np.logaddexp(0, x * np.float32(point[0]))))

    derivatives = {
        "gradient": lambda point: x @ ((y > 0) - special.expit(x * np.float32(point[0]))),
        "hessian": lambda point: -(x**2) @ (1 / (2 + 2 * np.cosh(x * np.float32(point[0])))),
    }
    try:
        fit = tc.fit_density(log_density, [1.0], **dict(list(derivatives.items())[:given]))
    except tc.InputError as error:
        outcome = "single precision" in str(error)
    else:
        exact = tc.fit(tc.GLM(x[:, None], "binomial"), y > 0)
        outcome = abs(exact.metric.whiten(fit.mode - exact.mode)) < 0.02
    assert outcome
