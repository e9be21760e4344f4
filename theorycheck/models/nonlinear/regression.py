"""Gaussian regression on a forward map: Y = A(v) + σε, with n = σ^-2.

The random part of L is <ε, A(v)>/σ, so (E) fails unless A is linear. L is linear in Y, so E L is L at the mean data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array, row_dot
from theorycheck.errors import InputError
from theorycheck.models.densities import Remainder, SmoothLogDensity
from theorycheck.models.forward import ForwardMap
from theorycheck.models.nonlinear.misfit import Misfit
from theorycheck.models.protocols import Model, Replicates, Truth
from theorycheck.models.scores import NormalScore


class NonlinearRegression(Model):
    def __init__(self, forward: ForwardMap, sample_size: int) -> None:
        if not 0 < sample_size < inf:
            raise InputError(f"sample_size is {sample_size}, but must be positive and finite")
        self.forward, self.dimension, self.sample_size = forward, forward.dimension, sample_size
        self.log_constant = forward.measurements / 2 * np.log(sample_size / (2 * np.pi))

    @property
    def names(self) -> Sequence[str]:
        return self.forward.names

    def field_basis(self, places: Array) -> Array | None:
        return self.forward.field_basis(places)

    def checked(self, data: ArrayLike) -> Array:
        values = finite_array("y", data)
        if values.shape[-1:] != (self.forward.measurements,):
            raise InputError(f"y has shape {values.shape}, but there are {self.forward.measurements} measurements")
        return values

    def check_truth(self, truth: Truth) -> None:
        self.mean_data(truth)

    def mean_data(self, truth: Truth) -> Array:
        parameter = self._parameter_of(truth)
        if truth.tail_degrees < inf:
            raise InputError("this model takes no tail_degrees")
        return self.forward.around(parameter).value.copy()

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        noise = np.random.default_rng(rng).standard_normal((replicates, self.forward.measurements))
        return self.mean_data(truth) + np.sqrt(truth.overdispersion / self.sample_size) * noise

    def log_likelihood(self, data: ArrayLike) -> LeastSquares:
        return LeastSquares(self, self.checked(data))

    def expected_log_likelihood(self, truth: Truth) -> LeastSquares:
        return LeastSquares(self, self.mean_data(truth))

    def score_law(self, truth: Truth, point: Array) -> NormalScore:
        """The score's random part is J'ε/σ."""
        jacobian = self.forward.around(point).jacobian
        return NormalScore(truth.overdispersion * self.sample_size * jacobian.T @ jacobian)

    def initial_guess(self, data: Array) -> Array:
        return self.forward.start

    def replicates(self, data: Array) -> _Replicates:
        return _Replicates(self, data)


@dataclass(frozen=True, eq=False)
class LeastSquares(SmoothLogDensity):
    """L(v) = -n ‖Y - A(v)‖²/2, and its constant."""

    model: NonlinearRegression
    data: Array

    def __call__(self, points: Array) -> Array:
        residuals = self.data - self.model.forward(np.asarray(points, dtype=float))
        return np.fmax(self.model.log_constant - self.model.sample_size * row_dot(residuals, residuals) / 2, -inf)

    def gradient(self, points: Array) -> Array:
        return self.model.sample_size * self.model.forward.misfit(points, self.data)[1]

    def information(self, point: Array) -> Array:
        return self.model.sample_size * Misfit(self.model.forward.around(point), self.data).hessian

    def remainder(self, point: Array) -> Remainder:
        misfit = Misfit(self.model.forward.around(point), self.data)
        return lambda steps: -self.model.sample_size * misfit.remainder(np.array([steps, -steps]))


class _Replicates(Replicates):
    """All their forward solves are batched."""

    model: NonlinearRegression

    def gradient(self, points: Array, chosen: Array | slice = slice(None)) -> Array:
        return LeastSquares(self.model, self.data[chosen]).gradient(points)

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        expansion = self.model.forward.around(point)
        residuals = self.data - expansion.value

        def gap(steps: Array) -> Array:
            change = expansion.increment(steps)
            bend = change - steps @ expansion.jacobian.T
            gaps = row_dot(residuals[: len(steps)], bend) - row_dot(change, change) / 2
            return np.fmax(self.model.sample_size * gaps, -inf)

        return gap
