"""Nonlinear least squares: parameters of any size, plateaus, and curved valleys."""

import numpy as np
import pytest
from scipy import optimize

import theorycheck as tc

seeds = pytest.mark.parametrize("seed", range(4))


def assert_fits(curve, truth, start, sd, seed):
    """The mode must be that of Levenberg-Marquardt, started at the truth."""
    mean = curve(np.array(truth))
    response = mean + sd * np.random.default_rng(0).standard_normal(len(mean))

    def residuals(point):
        with np.errstate(all="ignore"):
            return (curve(point) - response) / sd

    with np.errstate(over="ignore"):
        result = tc.maximize(lambda point: -np.sum(residuals(point) ** 2) / 2, start, rng=seed)
    exact = optimize.least_squares(residuals, truth, method="lm", x_scale=np.abs(truth), xtol=1e-14, ftol=1e-14)
    assert result.success
    assert result.value == pytest.approx(-exact.cost, abs=1e-4)
    return result


@seeds
@pytest.mark.parametrize("start", [[1, 1], [1, 0.01], [1e4, 5]], ids=str)
def test_a_saturating_curve_is_not_left_on_its_plateau(seed, start):
    times = np.linspace(80, 800, 15)
    assert_fits(lambda v: v[0] * (1 - np.exp(-v[1] * times)), [300, 2e-3], start, 2.0, seed)


@seeds
def test_a_sum_of_three_exponentials(seed):
    times = np.linspace(0, 1.2, 25)
    truth, start = [0.2, 1, 0.8, 3, 1.5, 5.5], [0.5, 0.7, 3.6, 4.2, 4, 6.3]
    assert_fits(lambda v: v[::2] @ np.exp(-np.outer(v[1::2], times)), truth, start, 1e-5, seed)


def test_the_default_scale_makes_the_units_irrelevant():
    times, units = np.linspace(0, 5, 40), 2.0 ** np.array([13, -13, -7])

    def cost(units):
        def curve(point):
            height, rate, level = point / units
            return height * np.exp(-rate * times) + level

        return assert_fits(curve, [3, 1, 1] * units, [1, 2, 2] * units, 0.05, 0).nfev

    assert cost(units) == pytest.approx(cost(np.ones(3)), rel=0.2)


@pytest.mark.parametrize("size", [1e-12, 1e-3, 0.3])
def test_a_random_start_is_not_taken_for_units(logistic, size):
    problem, start = logistic(20), size * np.random.default_rng(0).standard_normal(20)
    default, unit = (tc.maximize(problem, start, scale=scale, vectorized=True, rng=0) for scale in (None, 1.0))
    assert default.success
    assert default.nfev < 1.15 * unit.nfev


@pytest.mark.parametrize("decimals", [4, 5, 6])
def test_a_success_on_rounded_values_is_right(decimals):
    """Each coordinate is a gamma density, whose curvature changes fast."""
    successes = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        shapes = rng.uniform(1, 40, rng.integers(1, 3))

        def rounded(x, shapes=shapes):
            return np.round(shapes @ np.log(x) - x.sum(), decimals) if x.min() > 0 else -np.inf

        result = tc.maximize(rounded, np.ones_like(shapes), max_evaluations=400, rng=rng)
        if result.success:
            successes += 1
            assert np.linalg.norm((result.x - shapes) / np.sqrt(shapes)) < 0.01
            assert np.abs(np.linalg.eigvals(result.covariance / shapes) - 1).max() < 0.01
    assert successes  # most runs at 4 decimals rightly end as IMPRECISE
