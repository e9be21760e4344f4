"""The seminar's closed forms. Gauss-Hermite quadrature gives the moments of these polynomials exactly."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from theorycheck.optimizers import gradient_estimators as estimators

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


def moments(estimator, mean):
    """The mean and the variance of the first coordinate's estimate."""
    noise = np.array(list(product(NODES, repeat=len(mean))))
    weights = np.prod(list(product(WEIGHTS, repeat=len(mean))), axis=1)
    estimates = estimator(np.array(mean), noise)[:, 0]
    average = np.average(estimates, weights=weights)
    return average, np.average((estimates - average) ** 2, weights=weights)


def square(points):
    return (points**2).sum(axis=1)


@pytest.mark.parametrize("mu", [0.0, -0.7, 3.0])
def test_means_and_variances_for_a_square(mu):
    shifted = mu**2 - 2.5
    for estimator, variance in [
        (partial(estimators.reinforce, square), mu**4 + 14 * mu**2 + 15),
        (partial(estimators.reinforce_with_baseline, square, baseline=2.5), shifted**2 + 6 * shifted + 8 * mu**2 + 15),
        (partial(estimators.reinforce_with_baseline, square, baseline=mu**2 + 3), 8 * mu**2 + 6),
        (partial(estimators.reparametrized, lambda points: 2 * points), 4),
    ]:
        assert moments(estimator, [mu]) == pytest.approx((2 * mu, variance))


def test_the_best_baseline_for_a_square():
    noise = np.random.default_rng(0).standard_normal((400_000, 1))
    assert estimators.best_baseline(square, np.array([1.5]), noise) == pytest.approx(1.5**2 + 3, abs=0.06)


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_taking_the_other_expectations_first_removes_the_dimension(dimension):
    def terms(points):
        return points**2 - 2  # at μ = 1 each has mean 0 and variance 6

    whole = partial(estimators.reinforce, lambda points: terms(points).sum(axis=1))
    assert moments(partial(estimators.per_coordinate, terms), [1.0] * dimension) == pytest.approx((2, 18))
    assert moments(whole, [1.0] * dimension) == pytest.approx((2, 18 + 6 * (dimension - 1)))
