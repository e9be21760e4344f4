"""The user's function, evaluated in batches and counted against a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
lazy from joblib import Parallel, delayed

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.optimizers.bounds import Bounds
from theorycheck.optimizers.result import EarlyEndError, Status

HUGE = 1e100  # larger values count as infinite, so that squares of their differences cannot overflow


class InfiniteValueError(Exception):
    """The function is +inf at `point`."""

    def __init__(self, point: Array) -> None:
        self.point = point


class Prior(Protocol):
    def penalty(self, points: Array) -> Array:
        """Minus the log-density at each row of `points`, up to a constant."""


@dataclass
class Objective:
    """The log-likelihood minus the prior's penalty."""

    log_likelihood: Callable[[Array], Any]
    prior: Prior | None
    vectorized: bool
    jobs: int
    max_evaluations: float
    bounds: Bounds | None = None
    evaluations: int = 0

    @property
    def remaining(self) -> float:
        return self.max_evaluations - self.evaluations

    def __call__(self, points: Array) -> Array:
        """One value per row of `points`. NaN counts as -inf: outside the domain, as is any point out of bounds."""
        if self.bounds is not None and not (inside := self.bounds.contain(points)).all():
            values = np.full(len(points), -np.inf)
            values[inside] = self(points[inside]) if inside.any() else []
            return values
        if len(points) > self.remaining:
            raise EarlyEndError(Status.BUDGET)
        self.evaluations += len(points)
        values = real_values(self._evaluate(points.copy()))  # the function may write to its argument
        if len(values) != len(points):
            raise InputError(f"the function returned {len(values)} values for {len(points)} points")
        if self.prior is not None:
            values = values - self.prior.penalty(points)
        if (values > HUGE).any():
            raise InfiniteValueError(points[np.nanargmax(values)])
        return np.where(values > -HUGE, values, -np.inf)

    def at(self, point: Array) -> float:
        return float(self(point[None])[0])

    def _evaluate(self, points: Array) -> Any:
        if self.vectorized:
            return self.log_likelihood(points)
        if self.jobs == 1 or len(points) == 1:
            return [self.log_likelihood(point) for point in points]
        return Parallel(n_jobs=self.jobs)(delayed(self.log_likelihood)(point) for point in points)


def real_values(returned: Any) -> Array:
    """What a function returned, as a vector of floats."""
    values = np.asarray(returned).ravel()
    if values.dtype.kind not in "fiu":
        raise InputError(f"the function must return real numbers, but returned {values[:1].tolist()}")
    return values.astype(float, copy=False)
