"""The default method within bounds. All of space is folded onto the box, so that no step can jam against a side.

The fold is the identity inside the box, but for a margin along each side, where it turns back along a parabola. A
maximum on a side is thus a smooth maximum of the folded function, at the parabola's vertex.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.bounds import Bounds
from theorycheck.optimizers.regression.method import regression_steps
from theorycheck.optimizers.result import EarlyEndError, Ending, Status, Step, run_steps
from theorycheck.optimizers.search import Gaussian, Search

MARGIN = 0.1  # of the scale, or of the box if that is narrower
PASSES = 4


@dataclass(frozen=True)
class Fold:
    bounds: Bounds
    margin: Array

    def __call__(self, points: Array) -> Array:
        return self._apply(points)[0]

    def slopes(self, point: Array) -> Array:
        return self._apply(point)[1]

    def _apply(self, points: Array) -> tuple[Array, Array]:
        lower, upper, margin = self.bounds.lower, self.bounds.upper, self.margin
        first, last = lower - margin, upper + margin  # the vertices
        # A point beyond a vertex is mirrored at it, and then at the other as often as it takes.
        beyond = np.maximum(np.maximum(first - points, points - last), 0) % (2 * (last - first))
        back = np.minimum(beyond, 2 * (last - first) - beyond)
        mirrored = np.where(points < first, first + back, np.where(points > last, last - back, points))
        signs = np.where((beyond > 0) & (beyond == back), -1.0, 1.0)

        depth = np.minimum(np.minimum(mirrored - first, last - mirrored), 2 * margin)
        inward = depth**2 / (4 * margin)
        curved = np.where(mirrored - first < last - mirrored, lower + inward, upper - inward)
        return np.clip(np.where(depth < 2 * margin, curved, mirrored), lower, upper), signs * depth / (2 * margin)


def run_within_bounds(search: Search, gaussian: Gaussian, bounds: Bounds, record: Callable[[Step], None]) -> Ending:
    """Run on the folded function. A mode that lies in a margin is measured again, with a margin that leaves it out."""
    margin = MARGIN * np.minimum(search.scale, bounds.upper - bounds.lower)
    for _ in range(PASSES):
        gaussian, ending = _run_folded(search, gaussian, Fold(bounds, margin), record)
        gaps = np.minimum(gaussian.mean - bounds.lower, bounds.upper - gaussian.mean)
        in_margin = gaps < margin
        if in_margin.any() and ending.status is Status.SADDLE:  # a vertex is one, if the function rises inward
            margin = np.where(in_margin, margin / 10, margin)
            continue
        if not in_margin.any() or ending.status not in {Status.CONVERGED, Status.IMPRECISE, Status.NOT_SMOOTH}:
            return ending
        landed, outward = _move_onto_sides(search, gaussian, bounds, in_margin)
        if outward.any():
            record(search.step(gaussian, landed, 0))
            return Ending(Status.BOUNDARY, direction=outward)
        if ending.status is Status.NOT_SMOOTH:
            return ending
        margin = np.where(in_margin, gaps / 2, margin)
    return Ending(Status.STALLED)


def _run_folded(
    search: Search, gaussian: Gaussian, fold: Fold, record: Callable[[Step], None]
) -> tuple[Gaussian, Ending]:
    """One run, whose steps and ending are given in the coordinates of the box."""
    objective = replace(
        search.objective,
        log_likelihood=lambda points: search.objective(fold(points)),
        prior=None,
        bounds=None,
        vectorized=True,
    )
    # In a margin the fold moves the start inward, and so off the vertex, where there is no slope to follow.
    point = gaussian.mean
    value = gaussian.value if (fold(point) == point).all() else objective.at(point)
    if value == -np.inf:
        raise EarlyEndError(Status.BOUNDARY)

    def unfold(step: Step) -> None:
        nonlocal point, value
        point, value = step.mean, step.value
        prior_sd = step.prior_sd * np.abs(fold.slopes(step.prior_mean))
        record(replace(step, prior_mean=fold(step.prior_mean), prior_sd=prior_sd, mean=fold(point)))

    try:
        ending = run_steps(
            regression_steps(replace(search, objective=objective), replace(gaussian, value=value)), unfold
        )
    except EarlyEndError as error:
        ending = error.ending

    slopes, axes = fold.slopes(point), gaussian.axes
    if ending.covariance is not None:
        axes = np.diag(np.sqrt(np.diag(ending.covariance)))  # without the slopes, which vanish on a bound
        ending = replace(ending, covariance=ending.covariance * np.outer(slopes, slopes))
    if ending.direction is not None:
        direction = np.copysign(1, slopes) * ending.direction
        if ending.status is Status.UNBOUNDED:  # a way without end can only lead away from a bound
            has_lower, has_upper = np.isfinite([fold.bounds.lower, fold.bounds.upper])
            direction = np.where(has_lower | has_upper, np.abs(direction) * (1.0 * has_lower - has_upper), direction)
        ending = replace(ending, direction=direction)
    return Gaussian(fold(point), value, axes), ending


def _move_onto_sides(search: Search, gaussian: Gaussian, bounds: Bounds, near: Array) -> tuple[Gaussian, Array]:
    """Put each `near` coordinate on its bound, if that loses no value that matters. Also gives the way out there."""
    least = gaussian.value - max(search.tolerance**2 / 2 * search.unit(gaussian), 10 * search.resolution(gaussian))
    outward = np.zeros(search.dimension)
    for index in np.flatnonzero(near):
        point = gaussian.mean.copy()
        is_lower = point[index] - bounds.lower[index] < bounds.upper[index] - point[index]
        point[index] = bounds.lower[index] if is_lower else bounds.upper[index]
        if (value := search.objective.at(point)) >= least:
            gaussian, outward[index] = replace(gaussian, mean=point, value=value), -1 if is_lower else 1
    return gaussian, outward
