"""L-BFGS from many starts at once, so that each step is one batch of values and gradients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array, row_dot, unit_rows

MEMORY = 10
LEAST_GAIN = 1e-7  # that a full step promises
CLIFF_HEIGHT = 1e4
LEAST_STEP, MOST_STEP = 1e-12, 1e6  # times the full step


@dataclass(frozen=True, eq=False)
class Summits:
    """Where each climb ended, and whether it had `levelled` off there."""

    points: Array
    heights: Array
    levelled: Array


def climb(
    terrain: Callable[[Array], tuple[Array, Array]],
    starts: Array,
    steps: int,
    *,
    stop: Callable[[Array], Array] | None = None,
) -> Summits:
    """`terrain` gives the heights and gradients at rows of points. A climb also ends where `stop` is true."""
    points, (count, dimension) = starts.copy(), starts.shape
    moves, turns = np.zeros((2, count, MEMORY, dimension))  # the latest steps, and the fall of the gradient over each
    with np.errstate(all="ignore"):
        heights, slopes = map(np.array, terrain(points))
        directions, sizes = unit_rows(slopes), np.ones(count)
        levelled, going = np.zeros(count, dtype=bool), np.isfinite(heights + row_dot(slopes, slopes))
        for _ in range(steps):
            if not len(rows := np.flatnonzero(going)):
                break
            move = sizes[rows, None] * directions[rows]
            height, slope = terrain(points[rows] + move)
            first, last = row_dot(slopes[rows], move), row_dot(slope, move)
            rose = (height - heights[rows] >= 1e-4 * first) & np.isfinite(height + row_dot(slope, slope))
            # Far from a mode the ground is no parabola. Steps grow for as long as they end on a steep slope.
            grown = np.where(last > 0.4 * first, np.minimum(2 * sizes[rows], MOST_STEP), sizes[rows])
            sizes[rows] = np.where(rose, np.where(last > 0, np.maximum(grown, 1.0), 1.0), sizes[rows] / 4)

            curved = rose & (last < first)
            for memory, latest in (moves, move), (turns, slopes[rows] - slope):
                memory[rows[curved]] = np.concatenate([latest[curved, None], memory[rows[curved], :-1]], axis=1)
            # The curvature of a cliff says nothing of the ground above it.
            scaled = (
                rose & (first > CLIFF_HEIGHT) & (row_dot(slope, slope) < 1e-6 * row_dot(slopes[rows], slopes[rows]))
            )
            moves[rows[scaled]], sizes[rows[scaled]] = 0.0, np.linalg.norm(move[scaled], axis=1)

            moved = rows[rose]
            points[moved], heights[moved], slopes[moved] = points[moved] + move[rose], height[rose], slope[rose]
            directions[moved] = _direction(slopes[moved], moves[moved], turns[moved])
            levelled[moved] = (row_dot(directions[moved], slopes[moved]) < LEAST_GAIN) & (sizes[moved] == 1)
            going &= ~levelled & (sizes > LEAST_STEP) & (~stop(points) if stop else True)
    return Summits(points, np.fmax(heights, -np.inf), levelled)


def _direction(slopes: Array, moves: Array, turns: Array) -> Array:
    """The two-loop recursion. An empty place in the memory is zero, and adds nothing."""
    curvatures = row_dot(moves, turns)
    inverse = np.where(curvatures > 0, 1 / curvatures, 0.0)
    direction, shares = slopes.copy(), np.empty_like(curvatures)
    for age in range(MEMORY):
        shares[:, age] = inverse[:, age] * row_dot(moves[:, age], direction)
        direction -= shares[:, age, None] * turns[:, age]
    scales = curvatures[:, :1] / row_dot(turns[:, :1], turns[:, :1])
    direction = np.where(curvatures[:, :1] > 0, scales * direction, unit_rows(slopes))
    for age in reversed(range(MEMORY)):
        direction += (shares[:, age] - inverse[:, age] * row_dot(turns[:, age], direction))[:, None] * moves[:, age]
    return direction
