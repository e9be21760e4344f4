"""What every part of a run shares: the problem, and the Gaussian that the steps update."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.objective import Objective
from theorycheck.optimizers.result import Step, Steps

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Gaussian:
    """N(mean, axes.T @ axes). Each row of `axes` is one sd long, so moves are `whitened @ axes`.

    `value` is the log-density at the mean, and `noise` the sd of its error as far as that has been measured.
    """

    mean: Array
    value: float
    axes: Array
    noise: float = 0.0

    @cached_property
    def sd(self) -> Array:
        return np.linalg.norm(self.axes, axis=0)

    @property
    def covariance(self) -> Array:
        return self.axes.T @ self.axes


@dataclass(frozen=True)
class Search:
    """One call of `maximize`."""

    objective: Objective
    start: Array
    scale: Array
    tolerance: float
    rng: np.random.Generator

    @property
    def dimension(self) -> int:
        return len(self.start)

    def extent(self, move: Array, point: Array) -> float:
        """The length of a move from `point`, in units that do not depend on the function's values."""
        return float(np.max(np.abs(move) / (np.abs(point) + self.scale)))

    def widest_axis(self, gaussian: Gaussian) -> Array:
        """The Gaussian's longest principal axis, relative to `scale`."""
        _, lengths, directions = np.linalg.svd(gaussian.axes / self.scale)
        return lengths[0] * directions[0] * self.scale

    def unit(self, gaussian: Gaussian) -> float:
        """A change of value that matters: 1 for a log-density, and less if the function changes less over `scale`."""
        return min(1.0, float(np.max(self.scale / gaussian.sd))) ** 2

    def resolution(self, gaussian: Gaussian) -> float:
        """The least change of value that means something: noise, or the rounding of the value and of the point."""
        # A value near zero is usually a difference of terms that are not.
        terms = abs(gaussian.value) + self.unit(gaussian)
        position = 1e5 * EPSILON * float(np.max(np.abs(gaussian.mean) / gaussian.sd))
        return max(gaussian.noise, EPSILON * terms + position**2)

    def is_near(self, distance: float, move: Array, floor: float) -> bool:
        """Whether a Newton `move` of `distance` sds meets the tolerance, or is below the `floor` of its error.

        Shrinking the function widens its posterior until every point is near the mode. Hence the second unit, `scale`.
        """
        return distance <= floor or max(distance, float(np.max(np.abs(move) / self.scale))) <= self.tolerance

    def step(self, prior: Gaussian, posterior: Gaussian, draws: int) -> Step:
        return Step(prior.mean, prior.sd, posterior.mean, draws, posterior.value, self.objective.evaluations)


@dataclass(frozen=True)
class Method:
    """A way to take steps, its default tolerance, and what it adds to the default budget.

    One that cannot widen its draws does not take its default scale from the start, which might make it too narrow.
    """

    steps: Callable[[Search, Gaussian], Steps]
    tolerance: float
    extra_evaluations: int = 0
    can_widen: bool = True
