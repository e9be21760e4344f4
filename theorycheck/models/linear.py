"""Models with condition (E): L(v) = <S, v> - K(v), for a random vector S and a fixed function K."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, row_dot
from theorycheck.errors import InputError
from theorycheck.models.densities import (
    Contraction,
    CurvatureBound,
    Remainder,
    SmoothLogDensity,
    remainder_by_differences,
)
from theorycheck.models.glm.cumulant import RowSum
from theorycheck.models.glm.sums import row_lengths
from theorycheck.models.protocols import Model, Replicates, Truth
from theorycheck.models.scores import ScoreLaw


class StochasticallyLinear(Model):
    """The base of a model with condition (E): `L(v) = <S, v> - K(v)`, for a statistic S and a fixed function K.

    A subclass sets `dimension` and `sample_size`, and defines `simulate`, `cumulant`, `cumulant_gradient` and
    `information`. The defaults are those of an exponential family that holds the truth, with S itself as the data.
    Override:

    - `statistic(data)`, if a data set is not S.
    - `expected_statistic(truth)` and `score_law(truth, point)`, unless E S and Var S are the derivatives of K.
    - `initial_guess(data)`, if `fit` cannot start at 0.
    - `checked(data)`, if data need checks, and `log_base_measure(data)`, for the evidence's constants.
    - `remainder(point)`, if n is so large that rounding hides the errors, which makes verdicts inconclusive. It maps
      steps u to two rows: what L's quadratic expansion leaves over at +u and at -u.
    - `cumulant_derivative(point, order)`, above about n = 10^9. It maps each row u to K's derivative `[u, ..., u, ·]`.
    - `curvature_bound(point)`, to prove (ED0), (L) and (L0). A bound that the measurements refute is not used.

    Examples
    --------
    >>> class Counts(tc.StochasticallyLinear):
    ...     dimension, sample_size = 1, 50
    ...
    ...     def simulate(self, truth, replicates, *, rng=None):
    ...         return np.random.default_rng(rng).poisson(50 * np.exp(truth.parameter), (replicates, 1))
    ...
    ...     def cumulant(self, points):
    ...         return 50 * np.exp(points).sum(axis=-1)
    ...
    ...     def cumulant_gradient(self, points):
    ...         return 50 * np.exp(points)
    ...
    ...     def information(self, point):
    ...         return np.diag(50 * np.exp(point))
    >>> tc.testing.check_model(Counts())
    """

    @abstractmethod
    def cumulant(self, points: Array) -> Array:
        """K, at one point or at each row; inf or NaN outside the domain."""

    @abstractmethod
    def cumulant_gradient(self, points: Array) -> Array:
        """At one point or at each row; NaN outside the domain."""

    @abstractmethod
    def information(self, point: Array) -> Array:
        """F, the Hessian of K."""

    def statistic(self, data: Array) -> Array:
        """S, of one data set or of each."""
        return data

    def check_truth(self, truth: Truth) -> None:
        super().check_truth(truth)
        with np.errstate(all="ignore"):
            if not np.isfinite(self.cumulant(self._parameter_of(truth))):
                raise InputError("the truth is outside the model's domain")

    def expected_statistic(self, truth: Truth) -> Array:
        return self.cumulant_gradient(self._parameter_of(truth))

    def score_law(self, truth: Truth, point: Array) -> ScoreLaw:
        """Under (E) it is the same at every point."""
        return FamilyScore(self.expected_log_likelihood(truth), self._parameter_of(truth))

    def log_base_measure(self, data: Array) -> Array:
        """The part of L that does not depend on v."""
        return np.zeros(data.shape[: -self.data_axes])

    # These four are as in `SmoothLogDensity`.

    def remainder(self, point: Array) -> Remainder:
        """The remainder of L, which is that of -K."""
        return remainder_by_differences(LinearLogLikelihood(self, np.zeros(self.dimension)), point)

    def cumulant_derivative(self, point: Array, order: int) -> Contraction | None:
        return None

    def curvature_bound(self, point: Array) -> CurvatureBound | None:
        return None

    def escape_direction(self, data: Array, free_directions: Array) -> Array | None:
        return None

    def log_likelihood(self, data: ArrayLike) -> LinearLogLikelihood:
        """L. Given one data set per row, its values and gradients pair the rows of data with the rows of points."""
        return LinearLogLikelihood.of(self, self.checked(data))

    def expected_log_likelihood(self, truth: Truth) -> LinearLogLikelihood:
        return LinearLogLikelihood(self, self.expected_statistic(truth))

    def replicates(self, data: Array) -> LinearReplicates:
        return LinearReplicates(self, data)


@dataclass(frozen=True, eq=False)
class LinearLogLikelihood(SmoothLogDensity):
    model: StochasticallyLinear
    statistic: Array
    data: Array | None = None

    @classmethod
    def of(cls, model: StochasticallyLinear, data: Array) -> LinearLogLikelihood:
        """For data that need no check."""
        return cls(model, model.statistic(data), data)

    @cached_property
    def _constant(self) -> Array | float:
        return 0.0 if self.data is None else self.model.log_base_measure(self.data)

    def __call__(self, points: Array) -> Array:
        points = np.asarray(points, dtype=float)
        with np.errstate(all="ignore"):
            return np.fmax(row_dot(self.statistic, points) - self.model.cumulant(points) + self._constant, -np.inf)

    def gradient(self, points: Array) -> Array:
        return self.statistic - self.model.cumulant_gradient(points)

    def information(self, point: Array) -> Array:
        return self.model.information(point)

    def remainder(self, point: Array) -> Remainder:
        return self.model.remainder(point)

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        rows = self.model
        if not (isinstance(rows, RowSum) and rows.X.shape[0] < rows.dimension):
            return super().tangent_gap(point)
        remainder, bend = self.remainder(point), rows.cumulant_derivative(point, 2)  # F would be larger than X
        return lambda steps: remainder(steps)[0] - row_dot(bend(steps), steps) / 2

    def derivative(self, point: Array, order: int) -> Contraction | None:
        of_cumulant = self.model.cumulant_derivative(point, order)
        return None if of_cumulant is None else lambda steps: -of_cumulant(steps)

    def curvature_bound(self, point: Array) -> CurvatureBound | None:
        return self.model.curvature_bound(point)

    def escape_direction(self, free_directions: Array) -> Array | None:
        return None if self.data is None else self.model.escape_direction(self.data, free_directions)


class LinearReplicates(Replicates):
    """They differ only in S."""

    model: StochasticallyLinear

    @cached_property
    def statistic(self) -> Array:
        return self.model.statistic(self.data)

    def __getitem__(self, replicate: int) -> LinearLogLikelihood:
        return LinearLogLikelihood.of(self.model, self.data[replicate])

    def gradient(self, points: Array, chosen: Array | slice = slice(None)) -> Array:
        return self.statistic[chosen] - self.model.cumulant_gradient(points)

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        return self[0].tangent_gap(point)


class FamilyScore(ScoreLaw):
    """In an exponential family, log E exp <u, S> = K(v* + u) - K(v*)."""

    def __init__(self, expected: SmoothLogDensity, parameter: Array) -> None:
        super().__init__(expected.information(parameter))
        self._gap, self._bound = expected.tangent_gap(parameter), expected.curvature_bound(parameter)

    def cumulant(self, directions: Array) -> Array:
        return -self._gap(directions)

    def variance_ratio_bound(self, axes: Array) -> float:
        # The curvature along the way grows at most as exp(st), which is integrated twice.
        if self._bound is None or (longest := row_lengths(self._bound.rates, axes).max()) > self._bound.reach:
            return np.inf
        with np.errstate(over="ignore"):
            return float(2 * (np.expm1(longest) - longest) / longest**2) if longest > 1e-4 else 1.0 + longest
