"""Generalised linear models with the canonical link: S = ±X'y/φ and K(v) = Σ m_i b(x_i'v + offset_i)/φ."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.models.glm.cumulant import RowSum
from theorycheck.models.glm.families import Binomial, Family, Gaussian, Poisson
from theorycheck.models.glm.gamma import Gamma, positive_start
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.glm.sums import gram
from theorycheck.models.linear import StochasticallyLinear

FAMILIES: dict[str, type[Family]] = {"gaussian": Gaussian, "binomial": Binomial, "poisson": Poisson, "gamma": Gamma}


class GLM(RowModel, RowSum, StochasticallyLinear):
    """A generalized linear model with the canonical link.

    Parameters
    ----------
    X
        The design. It gets no intercept unless you add one. A scipy sparse matrix is kept sparse.
    family
        "gaussian", "binomial", "poisson" or "gamma". The predictor of the last is 1/mean, and must be positive.
    repeats
        Row i is observed `repeats[i]` times, and y[i] is the total of those observations.
    offset
        Added to the predictor; for an exposure, its logarithm.
    dispersion
        The known variance of a Gaussian observation, or 1/shape of a gamma one.
    names
        Of the columns, for messages.

    Examples
    --------
    >>> model = tc.GLM([[1, -0.86], [1, -0.3], [1, -0.05], [1, 0.73]], "binomial", repeats=5)
    >>> tc.fit(model, [0, 1, 3, 5]).mode.round(2)
    array([0.85, 7.75])
    """

    keeps_sparse = True

    def __init__(
        self,
        X: ArrayLike,
        family: str,
        *,
        repeats: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        dispersion: float = 1.0,
        names: Sequence[str] | None = None,
    ) -> None:
        if family not in FAMILIES:
            other = "; probit regression is Probit(X)" if family == "probit" else ""
            raise InputError(f"family is {family!r}, but must be one of {', '.join(FAMILIES)}{other}")
        RowModel.__init__(self, X, FAMILIES[family](dispersion), repeats, offset, names)
        RowSum.__init__(self, self.family, self.X, self.offset, self.repeats / self.family.dispersion)

    def _with(self, **changes: object) -> Self:
        changed = super()._with(**changes)
        changed.function, changed.weights = changed.family, changed.repeats / changed.family.dispersion
        return changed

    @property
    def _scale(self) -> float:
        return self.family.sign / self.family.dispersion

    def natural_parameter(self, point: Array) -> Array:
        return self.predictor(point)

    def score_weights(self, point: Array) -> Array:
        return np.full(self.rows, self._scale)

    def row_derivatives(self, totals: Array, point: Array, order: int) -> Array:
        return self._row_weights(point, order)

    def statistic(self, data: Array) -> Array:
        return data @ self.X * self._scale

    def log_base_measure(self, data: Array) -> Array:
        return self.family.log_base_measure(data, self.repeats).sum(axis=-1) + data @ self.offset * self._scale

    def row_curvatures(self, eta: Array) -> Array:
        """The w_i in F = Σ w_i x_i x_i', at these predictors."""
        return self.weights * self.family.derivative(eta, 2)

    def row_rates(self, eta: Array) -> Array:
        """How fast the logarithm of each can change with its predictor. One number may serve all rows."""
        return self.family.curvature_bound(np.ones((self.rows, 1)), eta).rates[:, 0]

    def rough_predictor(self, data: Array) -> Array:
        return self.family.rough_predictor(data, self.repeats)

    def initial_guess(self, data: Array) -> Array:
        """Weighted least squares on the link's scale: one step of Newton's method from a rough predictor."""
        eta = self.family.rough_predictor(data, self.repeats)
        row_weights = self.repeats * self.family.derivative(eta, 2)
        # Where the domain has an edge, that step could cross it.
        residuals = 0.0 if self.family.positive_predictor else data - self.repeats * self.family.mean(eta)
        normal, moments = gram(self.X, row_weights), (row_weights * (eta - self.offset) + residuals) @ self.X
        # Any point will do as a start, so a touch of ridge may settle collinear and empty columns.
        guess = np.linalg.solve(normal + np.diag(1e-10 * np.diag(normal) + (np.diag(normal) == 0)), moments)
        return positive_start(guess, self.X, self.offset, eta.mean()) if self.family.positive_predictor else guess
