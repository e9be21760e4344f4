"""The calmed form of a regression Y = A(f) + σε: the mean g is a parameter too, tied to A(f) by a penalty.

    v = (f, g),    S = (0, Y/σ²),    K = ‖g‖²/2σ² + λ‖g - A(f)‖²/2

The data now meet only g, and linearly, so (E) holds. K is convex only near g = A(f).
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, row_dot
from theorycheck.errors import InputError
from theorycheck.models.densities import Remainder
from theorycheck.models.linear import StochasticallyLinear
from theorycheck.models.nonlinear.misfit import Misfit
from theorycheck.models.nonlinear.regression import NonlinearRegression
from theorycheck.models.protocols import Truth
from theorycheck.models.scores import NormalScore


class Calmed(StochasticallyLinear):
    """λ is `calming` times n. Integrating g out gives the plain model with noise variance σ² + 1/λ."""

    def __init__(self, plain: NonlinearRegression, calming: float) -> None:
        if not 0 < calming < inf:
            raise InputError(f"calming is {calming}, but must be positive and finite")
        self.plain, self.forward, self.coupling = plain, plain.forward, calming * plain.sample_size
        self.dimension, self.sample_size = plain.dimension + plain.forward.measurements, plain.sample_size

    @property
    def names(self) -> Sequence[str]:
        return [*self.plain.names, *(f"g[{index}]" for index in range(self.forward.measurements))]

    def field_basis(self, places: Array) -> Array | None:
        basis = self.plain.field_basis(places)
        return None if basis is None else np.pad(basis, ((0, self.forward.measurements), (0, 0)))

    def extended(self, truth: Truth) -> Truth:
        """A truth f of the plain model, as (f, A(f))."""
        return replace(truth, parameter=np.concatenate([truth.parameter, self.plain.mean_data(truth)]))

    def _split(self, points: Array) -> tuple[Array, Array]:
        return points[..., : self.plain.dimension], points[..., self.plain.dimension :]

    # The data are those of the plain model.

    def _plain_truth(self, truth: Truth) -> Truth:
        return replace(truth, parameter=self._split(self._parameter_of(truth))[0])

    def checked(self, data: ArrayLike) -> Array:
        return self.plain.checked(data)

    def check_truth(self, truth: Truth) -> None:
        if not np.allclose(self.extended(self._plain_truth(truth)).parameter, truth.parameter, rtol=1e-9, atol=1e-12):
            raise InputError("the truth of a calmed model must have g = A(f), as `extended` gives it")

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        return self.plain.simulate(self._plain_truth(truth), replicates, rng=rng)

    def statistic(self, data: Array) -> Array:
        return np.concatenate([np.zeros((*data.shape[:-1], self.plain.dimension)), self.sample_size * data], axis=-1)

    def expected_statistic(self, truth: Truth) -> Array:
        return self.statistic(self.plain.mean_data(self._plain_truth(truth)))

    def score_law(self, truth: Truth, point: Array) -> NormalScore:
        return NormalScore(np.diag(self.statistic(np.full(self.forward.measurements, truth.overdispersion))))

    def log_base_measure(self, data: Array) -> Array:
        """With the constant that makes the penalty a density of g."""
        of_penalty = self.forward.measurements / 2 * np.log(self.coupling / (2 * np.pi))
        return self.plain.log_constant + of_penalty - self.sample_size * row_dot(data, data) / 2

    def initial_guess(self, data: Array) -> Array:
        return np.concatenate([self.forward.start, self.forward(self.forward.start)])

    # K and its derivatives

    def cumulant(self, points: Array) -> Array:
        f, g = self._split(points)
        gap = g - self.forward(f)
        return (self.sample_size * row_dot(g, g) + self.coupling * row_dot(gap, gap)) / 2

    def cumulant_gradient(self, points: Array) -> Array:
        f, g = self._split(points)
        gap, pull = self.forward.misfit(f, g)
        return np.concatenate([-self.coupling * pull, self.sample_size * g + self.coupling * gap], axis=-1)

    def information(self, point: Array) -> Array:
        misfit = self._misfit(point)
        mixed = -self.coupling * misfit.expansion.jacobian
        in_mean = (self.sample_size + self.coupling) * np.eye(len(mixed))
        return np.block([[self.coupling * misfit.hessian, mixed.T], [mixed, in_mean]])

    def remainder(self, point: Array) -> Remainder:
        misfit = self._misfit(point)
        return lambda steps: -self.coupling * misfit.remainder(*self._split(np.array([steps, -steps])))

    def _misfit(self, point: Array) -> Misfit:
        f, g = self._split(point)
        return Misfit(self.forward.around(f), g)
