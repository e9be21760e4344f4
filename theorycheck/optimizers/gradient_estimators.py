"""Unbiased estimators of the gradient in μ of E f(μ + ε), for standard normal ε.

Each takes `noise`, with one draw of ε per row, and returns one estimate per row. So their variances can be measured,
and compared on the same draws. The functions take all the points at once, one per row.
"""

from collections.abc import Callable

import numpy as np

from theorycheck.arrays import Array, row_dot


def reinforce(function: Callable[[Array], Array], mean: Array, noise: Array) -> Array:
    """ε f(μ + ε), since ε is the score of the Gaussian."""
    return reinforce_with_baseline(function, mean, noise, baseline=0.0)


def reinforce_with_baseline(
    function: Callable[[Array], Array], mean: Array, noise: Array, *, baseline: float | Array
) -> Array:
    """ε (f(μ + ε) - b). A baseline b that does not depend on ε changes only the variance."""
    return noise * (function(mean + noise) - baseline)[..., None]


def best_baseline(function: Callable[[Array], Array], mean: Array, noise: Array) -> float:
    """Estimate the baseline of least total variance, E ‖ε‖² f / E ‖ε‖². Used on the same draws, it adds a bias."""
    return float(np.average(function(mean + noise), weights=row_dot(noise, noise)))


def reparametrized(gradient: Callable[[Array], Array], mean: Array, noise: Array) -> Array:
    """grad f(μ + ε): the one estimator that needs more than values."""
    return gradient(mean + noise)


def per_coordinate(terms: Callable[[Array], Array], mean: Array, noise: Array) -> Array:
    """ε_j f_j(μ_j + ε_j), for f = Σ f_j(x_j); column j of `terms` is f_j.

    This is REINFORCE with the other coordinates' expectations taken first: their terms are independent of ε_j.
    """
    return noise * terms(mean + noise)
