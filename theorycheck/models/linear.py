"""Models with condition (E): L(v) = <S, v> - K(v), for a random vector S and a fixed convex function K."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, row_dot
from theorycheck.models.protocols import Model, Remainder, Truth


class ScoreLaw(Protocol):
    """The law of S under a truth, as far as (ED0) and (V|G) need it."""

    @property
    def variance(self) -> Array:
        """V² = Var S."""

    def cumulant(self, directions: Array) -> Array:
        """log E exp <u, S - E S>, for each row u."""

    def variance_ratio_bound(self, axes: Array) -> float:
        """An upper bound on 2 cumulant(u) / ‖Vu‖² over the ellipsoid u = z @ axes, ‖z‖ ≤ 1."""

    def exact_tail(self, deviation: float) -> float:
        """P(|S - E S| > deviation) for a scalar S; an InputError where that is not known in closed form."""


class StochasticallyLinear(Model):
    """The pair (S, K). Since the data enter only through S, E L is exact and replicates can be fitted together."""

    @abstractmethod
    def checked(self, data: ArrayLike) -> Array:
        """One data set, or one per row, as an array; an error if the model cannot have produced it."""

    @abstractmethod
    def expected_data(self, truth: Truth) -> Array:
        """The mean data set, whose statistic is E S."""

    @abstractmethod
    def statistic(self, data: Array) -> Array:
        """S, a linear function of the data."""

    @abstractmethod
    def log_base_measure(self, data: Array) -> Array:
        """The part of L that does not depend on v."""

    @abstractmethod
    def score_law(self, truth: Truth) -> ScoreLaw: ...

    @abstractmethod
    def cumulant(self, points: Array) -> Array:
        """K."""

    @abstractmethod
    def cumulant_gradient(self, points: Array) -> Array: ...

    @abstractmethod
    def information(self, point: Array) -> Array:
        """F, the Hessian of K."""

    @abstractmethod
    def remainder(self, point: Array) -> Remainder:
        """The remainder of L, which is that of -K."""

    @abstractmethod
    def cumulant_derivative(self, point: Array, order: int) -> Callable[[Array], Array]:
        """Maps each row u to the vector K^(order)[u, ..., u, ·]."""

    @abstractmethod
    def curvature_rates(self) -> Array:
        """Rows c_i with |K^(m)[u, ..., u]| ≤ (max |c_i'u|)^(m-2) u'Fu everywhere, for m = 3 and 4."""

    def log_likelihood(self, data: ArrayLike) -> "LinearLogLikelihood":
        """L. Given one data set per row, its values and gradients pair the rows of data with the rows of points."""
        return LinearLogLikelihood(self, self.checked(data))

    def expected_log_likelihood(self, truth: Truth) -> "LinearLogLikelihood":
        return LinearLogLikelihood(self, self.expected_data(truth))


@dataclass(frozen=True, eq=False)
class LinearLogLikelihood:
    model: StochasticallyLinear
    data: Array

    @cached_property
    def statistic(self) -> Array:
        return self.model.statistic(self.data)

    @cached_property
    def _constant(self) -> Array:
        return self.model.log_base_measure(self.data)

    def __getitem__(self, replicate: int) -> "LinearLogLikelihood":
        return LinearLogLikelihood(self.model, self.data[replicate])

    def __call__(self, points: Array) -> Array:
        points = np.asarray(points, dtype=float)
        return row_dot(self.statistic, points) - self.model.cumulant(points) + self._constant

    def gradient(self, points: Array) -> Array:
        return self.statistic - self.model.cumulant_gradient(points)

    def information(self, point: Array) -> Array:
        return self.model.information(point)

    def remainder(self, point: Array) -> Remainder:
        return self.model.remainder(point)
