"""Nesterov and Spokoiny's random search: REINFORCE on the smoothed function f_μ(x) = E f(x + μu), u standard normal.

Like the rest of this package it maximises. Its functions take all the points at once, one per row.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array, require
from theorycheck.errors import InputError
from theorycheck.optimizers.gradient_estimators import reinforce_with_baseline


def random_search_steps(
    function: Callable[[Array], Array], starts: ArrayLike, *, step_size: float, smoothing: float, rng: Seed = None
) -> Iterator[Array]:
    """The endless iterates x ← x + h u (f(x + μu) - f(x))/μ, for `step_size` h and `smoothing` μ.

    Each row of `starts` begins an independent run, and each iterate has one row per run. A step costs two values a run.
    """
    points, generator = np.atleast_2d(finite_array("starts", starts)), np.random.default_rng(rng)
    _require_positive(step_size=step_size, smoothing=smoothing)

    def iterates(points: Array) -> Iterator[Array]:
        while True:
            directions = generator.standard_normal(points.shape)
            points = points + step_size * smoothed_gradient(function, points, directions, smoothing=smoothing)
            if not np.isfinite(points).all():
                raise InputError("random search met a value that is not finite: lower step_size or smoothing")
            yield points

    return iterates(points)


def safe_step_size(dimension: int, curvature: float) -> float:
    """1/(4(p + 4)L), for a concave function whose gradient is Lipschitz with constant L. Hence a cost linear in p."""
    _require_positive(dimension=dimension, curvature=curvature)
    return 1 / (4 * (dimension + 4) * curvature)


def smoothed_gradient(
    function: Callable[[Array], Array], points: Array, directions: Array, *, smoothing: float
) -> Array:
    """u (f(x + μu) - f(x))/μ for each row x of `points` and u of `directions`: unbiased for the gradient of f_μ."""
    scaled = reinforce_with_baseline(
        lambda moves: function(points + smoothing * moves), np.zeros(1), directions, baseline=function(points)
    )
    return scaled / smoothing


def smoothing_bias(
    function: Callable[[Array], Array], point: ArrayLike, *, smoothing: float, draws: int, rng: Seed = None
) -> Array:
    """Independent values whose mean is f_μ(x) - f(x), one for each of `draws` antithetic pairs.

    The bias is at most μ²Lp/2 in size if the gradient is Lipschitz with constant L, and μL√p if the function is. Pairs
    cancel the slope, which would drown it.
    """
    _require_positive(smoothing=smoothing, draws=draws)
    centre = np.atleast_2d(finite_array("point", point))
    moves = smoothing * np.random.default_rng(rng).standard_normal((draws, centre.shape[1]))
    return (function(centre + moves) + function(centre - moves)) / 2 - function(centre)


def _require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        value = finite_array(name, number)
        require(value > 0, name, value, "positive")
