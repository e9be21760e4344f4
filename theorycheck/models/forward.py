"""Forward maps v → A(v): what a regression needs to know of the function that it fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from theorycheck.arrays import Array

# Maps weights w, one row per point, to the gradients of <w, A> at those points.
type PullBack = Callable[[Array], Array]

BATCH_ENTRIES = 2**18  # of working arrays, so that a batch stays in the processor's cache


class Expansion(Protocol):
    """A forward map around one point v."""

    @property
    def value(self) -> Array:
        """A(v)."""

    @property
    def jacobian(self) -> Array:
        """J, with one row per measurement."""

    def curvature(self, weights: Array) -> Array:
        """The Hessian of <weights, A>."""

    def increment(self, steps: Array) -> Array:
        """A(v + u) - A(v) for each row u, to a relative precision that does not fall with u."""


class ForwardMap(ABC):
    """A smooth map from p parameters to m measurements. Outside its domain its values are NaN."""

    names: Sequence[str]  # of the parameters
    measurements: int  # m
    start: Array  # a point from which a fit can set out
    entries: int  # of working arrays, for one point
    _latest: tuple[Array, Expansion] | None = None

    @abstractmethod
    def linearise(self, points: Array) -> tuple[Array, PullBack]:
        """A at each row, and the means to get gradients there without repeating that work."""

    @abstractmethod
    def expand(self, point: Array) -> Expansion: ...

    @property
    def dimension(self) -> int:
        return len(self.names)

    def field_basis(self, places: Array) -> Array | None:
        """As in `Model`."""
        return None

    def __call__(self, points: Array) -> Array:
        """A at one point, or at each row."""
        return self.in_batches(lambda some: self.linearise(some)[0], points)

    def around(self, point: Array) -> Expansion:
        """`expand`, remembered: a fit asks for the Hessian, the remainder and the score at one point in turn."""
        if self._latest is None or not np.array_equal(self._latest[0], point):
            point = np.array(point, dtype=float)
            self._latest = point, self.expand(point)
        return self._latest[1]

    def misfit(self, points: Array, targets: Array) -> tuple[Array, Array]:
        """The residuals r = target - A(v), and J'r. The rows of points and of targets are paired, or broadcast."""
        if points.size == self.dimension and targets.size > self.measurements:
            expansion = self.around(points.ravel())
            return targets - expansion.value, (targets - expansion.value) @ expansion.jacobian

        def both(some_points: Array, some_targets: Array) -> Array:
            values, pull_back = self.linearise(some_points)
            return np.hstack([some_targets - values, pull_back(some_targets - values)])

        found = self.in_batches(both, points, targets)
        return found[..., : self.measurements], found[..., self.measurements :]

    def in_batches(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """Apply a function of matrices to the rows of `arrays`, a few at a time."""
        shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        rows = [np.broadcast_to(array, shape + array.shape[-1:]).reshape(-1, array.shape[-1]) for array in arrays]
        size = max(1, BATCH_ENTRIES // self.entries)
        parts = [function(*(each[first : first + size] for each in rows)) for first in range(0, len(rows[0]), size)]
        return np.concatenate(parts).reshape(*shape, -1)
