"""Many maxima at once, in coordinates where every Hessian is near minus the identity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array, row_dot

SLOWEST_CONTRACTION = 0.8
LINEAR_DISTORTION = 0.3  # up to here the Hessian is near linear along a step
# Beyond a curvature of 1/5 or 5 a search is given up: on a plateau, a small gradient would mean nothing.
MOST_DISTORTION = 1.8


@dataclass(frozen=True, eq=False)
class Searches:
    """`distortions` are the largest |1 - λ|/√λ over the curvatures λ that each search met.

    A plain step along a gradient of length g leaves an error of g times that.
    """

    ends: Array
    converged: Array
    distortions: Array


@np.errstate(all="ignore")
def secant_ascent(
    gradient: Callable[[Array, Array], Array],
    starts: Array,
    slopes: Array,
    tolerances: Array | float,
    *,
    exact_start: bool = False,
) -> Searches:
    """Climb until each gradient is shorter than its tolerance. The step from there is still taken.

    `slopes` are the gradients at `starts`. `gradient(points, searches)` pairs the rows of its arguments.
    `exact_start` says that the Hessian at each start is exactly minus the identity.
    """
    found = Searches(np.empty(starts.shape), np.zeros(len(starts), dtype=bool), np.zeros(len(starts)))
    active, limits = np.arange(len(starts)), np.broadcast_to(tolerances, len(starts)) ** 2
    # Each search is a column here: numpy is slow on many short rows.
    points, slopes = starts.T.copy(), slopes.T.copy()
    steps, squares = slopes, _dot(slopes, slopes)
    sound = np.isfinite(squares)
    while True:
        found.converged[active] = done = sound & (squares < limits[active])
        points = np.where(sound, points + steps, points)
        if not (going := sound & ~done).all():
            found.ends[active] = points.T
            state = active, points, slopes, steps, squares
            active, points, slopes, steps, squares = (each.compress(going, axis=-1) for each in state)
        if not len(active):
            return found
        last_slopes, last_squares, slopes = slopes, squares, gradient(points.T, active).T.copy()
        falls = last_slopes - slopes
        curvatures = _dot(steps, falls) / _dot(steps, steps)
        squares, distortions = _dot(slopes, slopes), np.abs(1 - curvatures) / np.sqrt(curvatures)
        found.distortions[active] = np.maximum(found.distortions[active], distortions)
        sound = (squares < SLOWEST_CONTRACTION**2 * last_squares) & (distortions < MOST_DISTORTION)
        if exact_start:
            # A fall shows the Hessian halfway along the step. At its end the Hessian has moved twice as far.
            falls, exact_start = falls + (falls - steps) * (distortions < LINEAR_DISTORTION), False
        steps = _next_steps(slopes, steps, falls)


def _next_steps(slopes: Array, steps: Array, falls: Array) -> Array:
    """BFGS that remembers one step, over which the slopes fell by `falls`."""
    bends = _dot(steps, falls)
    along = _dot(steps, slopes) / bends
    across = slopes - along * falls
    return across + (along - _dot(falls, across) / bends) * steps


def _dot(left: Array, right: Array) -> Array:
    return row_dot(left.T, right.T)
