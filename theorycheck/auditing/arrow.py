"""Newton's method for a regression with a large factor, at a cost that is linear in the factor's levels.

No two of a factor's columns share a row, so their block of X'WX is diagonal. With the other columns as a border, the
matrix is an arrow, and only the border's Schur complement has to be factored. A dense design is all border.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.metric import Metric
from theorycheck.models.glm.basis import disjoint_columns
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.glm.sums import gram, scaled_rows
from theorycheck.models.priors import Penalty

WIDEST_DENSE_BORDER = 32
MOST_STEPS, MOST_HALVINGS = 40, 40
TOLERANCE = 1e-4  # on the whitened step, which is still taken
SETTLED_PREDICTOR = 0.1  # on a plateau the whitened steps are short too, but each moves some predictor by 1


@dataclass(frozen=True, eq=False)
class Covariance:
    """diag(`diagonal`) + `factor` @ `factor`.T"""

    diagonal: Array
    factor: Array

    def times(self, vector: Array) -> Array:
        return self.diagonal * vector + self.factor @ (vector @ self.factor)

    def sds(self, basis: Array | None) -> Array:
        """Of the coordinates, or of `basis` times them."""
        if basis is None:
            return np.sqrt(self.diagonal + np.sum(self.factor**2, axis=1))
        return np.sqrt((basis * basis) @ self.diagonal + np.sum((basis @ self.factor) ** 2, axis=1))

    def trace_with(self, penalty: Penalty) -> float:
        """tr G²Σ, which is p - p_G."""
        diagonal = np.diag(penalty.precision) if penalty.diagonal is None else penalty.diagonal
        return float(diagonal @ self.diagonal + np.sum(penalty.times(self.factor.T) * self.factor.T))


@dataclass(frozen=True, eq=False)
class Blocks:
    """Of a symmetric matrix: among the factor's columns, between those and the border, and within the border."""

    diagonal: Array
    cross: Array
    border: Array


class Arrow:
    """For one design and prior, and any weights."""

    def __init__(self, X: Array, penalty: Penalty) -> None:
        self.penalty, precision = penalty, penalty.precision
        inner = disjoint_columns(X) if sparse.issparse(X) else np.zeros(0, int)
        coupling = _coupling(precision[np.ix_(inner, inner)])
        if coupling is None:
            inner, coupling = inner[:0], np.zeros(0)
        self._inner, self._outer = inner, np.setdiff1d(np.arange(X.shape[1]), inner)
        self._border = X[:, self._outer] if len(inner) else X
        if sparse.issparse(X) and len(self._outer) <= WIDEST_DENSE_BORDER:
            self._border = self._border.toarray()  # type: ignore[attr-defined]
        self._levels = sparse.csr_array(X[:, inner].T)
        self._squared_levels = self._levels * self._levels
        # The inverse of A - uu' is a corner of that of [[A, u], [u', 1]]. So u joins the border.
        self._coupling = coupling if coupling.any() else None
        self._prior = Blocks(
            precision[inner, inner] + coupling**2,
            precision[np.ix_(inner, self._outer)],
            precision[np.ix_(self._outer, self._outer)],
        )

    def information(self, row_weights: Array) -> Blocks:
        cross = self._levels @ scaled_rows(self._border, row_weights) if len(self._inner) else self._prior.cross
        cross = sparse.csr_array(cross).toarray() if sparse.issparse(cross) else cross
        return Blocks(self._squared_levels @ row_weights, cross, gram(self._border, row_weights))

    def covariance(self, information: Blocks, dispersion: float = 1.0) -> Covariance:
        """The inverse of information / dispersion + G². Raises LinAlgError unless that is positive definite."""
        pairs = zip(vars(information).values(), vars(self._prior).values(), strict=True)
        diagonal, cross, border = (data / dispersion + prior for data, prior in pairs)
        if not (diagonal > 0).all():
            raise np.linalg.LinAlgError("a level has no information")
        if self._coupling is not None:
            cross, border = np.column_stack([cross, self._coupling]), np.pad(border, (0, 1))
            border[-1, -1] = 1.0
        slopes = cross / diagonal[:, None]
        axes = Metric.of(border - cross.T @ slopes).axes.T
        count = len(self._inner) + len(self._outer)
        found = Covariance(np.zeros(count), np.empty((count, len(axes))))
        found.diagonal[self._inner] = 1 / diagonal
        found.factor[self._inner], found.factor[self._outer] = -slopes @ axes, axes[: len(self._outer)]
        return found

    @np.errstate(all="ignore")
    def mode(self, model: RowModel, totals: Array, start: Array) -> Array | None:
        """None if it is not found, as when there is none."""
        likelihood, point = model.log_likelihood(totals), start

        def gradient_at(place: Array) -> Array:
            return likelihood.gradient(place) - self.penalty.gradient(place)

        gradient = gradient_at(point)
        for _ in range(MOST_STEPS):
            try:
                step = self.covariance(self.information(model.row_derivatives(totals, point, 2))).times(gradient)
            except np.linalg.LinAlgError:
                return None
            if (slope := step @ gradient) < TOLERANCE**2:
                bounded = np.isfinite(model.family.support).any() and not model.family.positive_predictor
                return None if bounded and np.abs(model.X @ step).max() > SETTLED_PREDICTOR else point + step
            for _ in range(MOST_HALVINGS):
                # The log-posterior is concave, so a step that ends no more steeply than this has not gone far wrong.
                if (gradient := gradient_at(point + step)) @ step > -slope / 2:
                    break
                step, slope = step / 2, slope / 2
            point = point + step
        return None


def _coupling(block: Array) -> Array | None:
    """u, if a prior's precision among the levels is diagonal but for -uu', as the weak prior's is."""
    off_diagonal = np.diag(np.diag(block)) - block
    if not off_diagonal.any():
        return np.zeros(len(block))
    if len(block) < 3 or not off_diagonal[1, 2] * off_diagonal[0, 1] * off_diagonal[0, 2] > 0:
        return None
    first = np.sqrt(off_diagonal[0, 1] * off_diagonal[0, 2] / off_diagonal[1, 2])
    coupling = np.append(first, off_diagonal[0, 1:] / first)
    matches = np.allclose(off_diagonal + np.diag(coupling**2), np.outer(coupling, coupling), rtol=1e-9, atol=0)
    return coupling if matches else None
