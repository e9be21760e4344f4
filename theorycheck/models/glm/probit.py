"""Probit regression: L(v) = Σ y_i log Φ(η_i) + (m_i - y_i) log Φ(-η_i).

The data multiply a function of v that is not linear, so (E) fails. But L is linear in the data, so E L is exact.
"""

from collections.abc import Sequence
from math import factorial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorycheck.arrays import Array
from theorycheck.models.densities import Contraction, CurvatureBound, Remainder, SmoothLogDensity
from theorycheck.models.glm.cumulant import RowSum
from theorycheck.models.glm.families import Binomial, RowFunction
from theorycheck.models.glm.model import GLM
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.protocols import Truth

LOGITS_PER_PROBIT = 1.7


def inverse_mills_ratio(eta: Array) -> Array:
    """φ(η)/Φ(η)."""
    return np.sqrt(2 / np.pi) / special.erfcx(-eta / np.sqrt(2))


class ProbitLoss(RowFunction):
    """b(η) = -log Φ(η): what one success at η costs. A failure costs b(-η)."""

    def derivative(self, eta: Array, order: int) -> Array:
        if order == 0:
            return -special.log_ndtr(eta)
        # The Taylor coefficients of λ = φ/Φ follow from λ' = -λ(η + λ).
        terms = [inverse_mills_ratio(eta)]
        for k in range(order - 1):
            product = eta * terms[k] + sum(terms[j] * terms[k - j] for j in range(k + 1)) + (terms[k - 1] if k else 0)
            terms.append(-product / (k + 1))
        return -factorial(order - 1) * terms[-1]

    def tangent_gap(self, eta: Array, step: Array) -> Array:
        return special.log_ndtr(eta) - special.log_ndtr(eta + step) + inverse_mills_ratio(eta) * step

    def curvature_bound(self, design: Array, eta: Array) -> CurvatureBound:
        # b'''/b'' and the root of b''''/b'' are at most |η| + 1 in size, and a step within reach moves η by 1 or less.
        return CurvatureBound(design * (np.abs(eta) + 2)[:, None], reach=2.0, concave=True)


class Probit(RowModel):
    """y[i] counts the successes in `repeats[i]` trials, each with probability Φ(x_i'v + offset_i).

    Parameters
    ----------
    X, repeats, offset, names
        As for `GLM`.

    Examples
    --------
    >>> tc.fit(tc.Probit([[1.0]], repeats=1000), [975]).mode.round(2)
    array([1.96])
    """

    def __init__(
        self,
        X: ArrayLike,
        *,
        repeats: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(X, Binomial(1.0), repeats, offset, names)

    def log_likelihood(self, data: ArrayLike) -> ProbitLogLikelihood:
        successes = self.checked(data)
        return ProbitLogLikelihood(self, successes, self.repeats - successes)

    def expected_log_likelihood(self, truth: Truth) -> ProbitLogLikelihood:
        eta = self.predictor(self._parameter_of(truth))
        return ProbitLogLikelihood(self, self.repeats * special.ndtr(eta), self.repeats * special.ndtr(-eta))

    def natural_parameter(self, point: Array) -> Array:
        eta = self.predictor(point)
        return special.log_ndtr(eta) - special.log_ndtr(-eta)

    def score_weights(self, point: Array) -> Array:
        eta = self.predictor(point)
        return inverse_mills_ratio(eta) + inverse_mills_ratio(-eta)

    def row_derivatives(self, totals: Array, point: Array, order: int) -> Array:
        eta, loss = self.predictor(point), ProbitLoss()
        return totals * loss.derivative(eta, order) + (-1) ** order * (self.repeats - totals) * loss.derivative(
            -eta, order
        )

    def initial_guess(self, data: Array) -> Array:
        logistic = GLM(self.X, "binomial", repeats=self.repeats, offset=LOGITS_PER_PROBIT * self.offset)
        return logistic.initial_guess(data) / LOGITS_PER_PROBIT


class ProbitLogLikelihood(SmoothLogDensity):
    """Failures are counted as successes on mirrored rows."""

    def __init__(self, model: Probit, successes: Array, failures: Array) -> None:
        self.model, self.data = model, successes
        sides, rows = np.nonzero(np.stack([successes, failures]))
        signs, counts = 1.0 - 2 * sides, np.array([successes, failures])[sides, rows]
        self._loss = RowSum(ProbitLoss(), signs[:, None] * model.X[rows], signs * model.offset[rows], counts)

    def __call__(self, points: Array) -> Array:
        constant = self.model.family.log_base_measure(self.data, self.model.repeats).sum()
        return constant - self._loss.cumulant(np.asarray(points, dtype=float))

    def gradient(self, points: Array) -> Array:
        return -self._loss.cumulant_gradient(points)

    def information(self, point: Array) -> Array:
        return self._loss.information(point)

    def remainder(self, point: Array) -> Remainder:
        return self._loss.remainder(point)

    def derivative(self, point: Array, order: int) -> Contraction:
        of_loss = self._loss.cumulant_derivative(point, order)
        return lambda steps: -of_loss(steps)

    def curvature_bound(self, point: Array) -> CurvatureBound:
        return self._loss.curvature_bound(point)

    def escape_direction(self, free_directions: Array) -> Array | None:
        return self.model.escape_direction(self.data, free_directions)
