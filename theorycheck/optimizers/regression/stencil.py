"""Slopes and curvatures from values at points around a Gaussian's mean, in the coordinates of its axes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.result import EarlyEndError, Status
from theorycheck.optimizers.search import Gaussian, Search

REDRAWS = 10
REDRAW_SHRINK = 0.2
WALL = 1000.0  # times the change of value that a draw could be expected to see


def random_frame(search: Search) -> Array:
    """Orthonormal rows, each in a uniformly random direction."""
    frame, triangle = np.linalg.qr(search.rng.standard_normal((search.dimension, search.dimension)))
    return frame * np.sign(np.diag(triangle))


def draw_inside(
    search: Search, gaussian: Gaussian, width: float, design: Callable[[], Array]
) -> tuple[Array, Array, float]:
    """Whitened points from `design`, the rise in value at `width` times each, and that width.

    While a point is outside the function's domain, or up an exponential wall, the width shrinks and all are redrawn.
    """
    for redraws_left in reversed(range(REDRAWS)):
        points = design()
        rises = search.objective(gaussian.mean + width * points @ gaussian.axes) - gaussian.value
        if np.abs(rises).max() < (WALL * (1 + width**2) + abs(gaussian.value) / WALL if redraws_left else np.inf):
            return points, rises, width
        width *= REDRAW_SHRINK
    raise EarlyEndError(Status.BOUNDARY)


def draw_frame(search: Search, gaussian: Gaussian, width: float, multiples: list[int]) -> tuple[Array, Array, float]:
    """A random frame, the rises along it (a row for each of the `multiples` of the width), and the width used."""
    points, rises, width = draw_inside(
        search,
        gaussian,
        width,
        lambda: np.multiply.outer(multiples, random_frame(search)).reshape(-1, search.dimension),
    )
    return points[: search.dimension] / multiples[0], rises.reshape(len(multiples), -1), width


@dataclass(frozen=True)
class Quadratic:
    """A measured gradient, and the eigenvalues (ascending) and eigenvectors (rows) of minus the Hessian.

    Curvatures smaller in size than `floor` cannot be told from zero with points `width` apart.
    """

    gradient: Array
    curvatures: Array
    directions: Array
    width: float
    floor: float

    @property
    def whitening(self) -> Array:
        """New axes in terms of the old. Where the function is not concave they serve only to choose the next points."""
        return self.directions / np.sqrt(np.maximum(np.abs(self.curvatures), self.floor))[:, None]


def fit_quadratic(search: Search, gaussian: Gaussian, accuracy: float, *, mirrored: bool = False) -> Quadratic:
    """The quadratic through p(p + 3)/2 points, as close together as rounding allows for this `accuracy` of curvature.

    Its error is of the order of the width. The `mirrored` form takes p(p + 1) points, and has the width's square.
    """
    dimension = search.dimension
    first, second = np.triu_indices(dimension, 1)
    axes = np.eye(dimension)
    pairs = axes[first] + axes[second]
    design = np.vstack([axes, -axes, pairs, -pairs] if mirrored else [axes, -axes, pairs])
    # The error of one value enters a whole row of the Hessian, and that of the centre enters every entry.
    rounding = 2 * dimension * search.resolution(gaussian)
    _, rises, width = draw_inside(search, gaussian, np.sqrt(rounding / accuracy), lambda: design)

    forward, backward, crossed = np.split(rises, [dimension, 2 * dimension])
    along = (forward + backward) / 2 if mirrored else forward
    if mirrored:
        crossed = crossed.reshape(2, -1).mean(axis=0)
    precision = np.diag(-(forward + backward))
    precision[first, second] = precision[second, first] = along[first] + along[second] - crossed
    curvatures, directions = np.linalg.eigh(precision / width**2)
    floor = max(3 * rounding / width**2, 1e-12 * np.abs(curvatures).max())
    return Quadratic((forward - backward) / (2 * width), curvatures, directions.T, width, floor)
