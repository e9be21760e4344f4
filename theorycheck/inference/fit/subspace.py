"""The directions that a GLM's data inform, under a diagonal prior. In all others the posterior is the prior.

If the prior gives row i's predictor the variance s_i² outside a subspace, and the row has curvature w_i, then the
directions outside add at most Σ w_i s_i² to p_G. That sum is computed, not estimated, and sets the rank.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from theorycheck.arrays import Array, row_dot
from theorycheck.models.glm.model import GLM
from theorycheck.models.glm.sums import TILE_ENTRIES

MOST_LEFT_OUT = 1e-3  # of one effective dimension, or of p_G if that is less
MARGIN = 1.5  # for the curvatures to change on the way to the mode
LEAST_CURVATURE = 0.1
MOST_SHARE = 0.6  # of the dimension: a larger subspace saves nothing
CHEAP_RANK = 256  # not worth a search for a smaller one
BLOCK = 64
RESOLVED = 1e-10  # a sum of squares this far below the largest has lost most of its digits


@dataclass(frozen=True, eq=False, kw_only=True)
class Subspace:
    """Some whole columns, among them all that are unpenalised, and some combinations of the rest.

    A vector is `scaled` if the rest of its entries are in units of their prior sds. There the directions are
    orthonormal.
    """

    columns: Array
    directions: Array  # scaled, one in each row, and zero on the columns
    scales: Array  # 1 on the columns, and the prior's sd on the rest
    design: Array  # in the subspace's own coordinates: the columns, and then the directions
    prior_precision: Array  # its diagonal, in the same
    left_out: Array  # s_i²
    tolerance: float

    @classmethod
    def informed(cls, model: GLM, prior_precision: Array, eta: Array) -> Self | None:
        """At the predictors `eta`. None if the data inform too many directions."""
        X, weights, most = model.X, _cautious_curvatures(model, eta), MOST_SHARE * model.dimension
        is_free = prior_precision == 0
        if is_free.sum() > most or not np.isfinite(weights).all():
            return None
        variances = 1 / np.where(is_free, 1.0, prior_precision)
        sizes = np.where(is_free, np.inf, weighted_squares(X.T, weights) * variances)
        order, tolerance = np.argsort(-sizes, kind="stable"), MOST_LEFT_OUT * min(1.0, sizes.sum())
        enough = max(1, int(np.sum(np.cumsum(sizes[order[::-1]]) > tolerance / MARGIN)))

        # Under a smoothness prior the largest columns are the best subspace, and cost nothing to find.
        attempts = [(enough, 0.0)] if enough <= most else []
        if enough > CHEAP_RANK:
            attempts.insert(0, (is_free.sum() + BLOCK, enough / 2 if attempts else most))
        for count, largest_rank in attempts:
            columns = np.sort(order[:count])
            scales = np.sqrt(variances)
            scales[columns] = 0
            found = _find_directions(X, scales, weights, tolerance / MARGIN, largest_rank - count)
            if found is not None:
                directions, design, left_out = found
                scales[columns] = 1
                kept = X[:, columns] if sparse.issparse(X) else X.take(columns, axis=1)
                return cls(
                    columns=columns,
                    directions=directions,
                    scales=scales,
                    design=np.hstack([_dense(kept), design]) if len(directions) else kept,
                    prior_precision=np.append(prior_precision[columns], np.ones(len(directions))),
                    left_out=left_out,
                    tolerance=tolerance,
                )
        return None

    @property
    def rank(self) -> int:
        return len(self.prior_precision)

    def suffices(self, model: GLM, eta: Array) -> bool:
        """Whether little enough is left out at these predictors too."""
        return bool(_cautious_curvatures(model, eta) @ self.left_out <= self.tolerance)

    def coordinates(self, scaled: Array) -> Array:
        return np.concatenate([scaled[..., self.columns], scaled @ self.directions.T], axis=-1)

    def embed(self, coordinates: Array) -> Array:
        """The scaled vector that has these coordinates, and nothing outside."""
        scaled = coordinates[..., len(self.columns) :] @ self.directions
        scaled[..., self.columns] = coordinates[..., : len(self.columns)]
        return scaled

    def split(self, scaled: Array) -> tuple[Array, Array]:
        """The coordinates, and the part outside."""
        coordinates = self.coordinates(scaled)
        return coordinates, scaled - self.embed(coordinates)


def _cautious_curvatures(model: GLM, eta: Array) -> Array:
    """A row with little curvature here may have much nearby, so none counts for less than the average or the least.

    That also keeps each predictor's own left-out part small, on the scale over which its curvature changes.
    """
    curvatures = model.row_curvatures(eta)
    rates = np.broadcast_to(model.row_rates(eta) ** 2, eta.shape)
    if not rates.any():
        return curvatures
    return np.maximum(curvatures, rates * max(LEAST_CURVATURE, curvatures.sum() / rates.sum()))


def _find_directions(
    X: Array, scales: Array, weights: Array, tolerance: float, most: float
) -> tuple[Array, Array, Array] | None:
    """A randomized range finder on X diag(scales). Returns the directions, the design along them, and s_i²."""
    rows, rng = len(weights), np.random.default_rng(0)  # the seed changes the rank a little, and never the bound
    directions, design = np.empty((0, len(scales))), np.empty((rows, 0))
    left_out = weighted_squares(X, scales**2)
    bound = last_exact = weights @ left_out
    still_needed = 0.0
    # The margin covers the rounding by which this sum differs from the one over columns.
    while bound > tolerance * (1 + 1e-6):
        if len(directions) + still_needed >= most:
            return None
        count = min(max(BLOCK, len(directions) // 2), max(rows - len(directions), 8))
        block = _orthonormal((rng.standard_normal((count, rows)) * np.sqrt(weights)) @ X * scales, directions)
        along = X @ (block * scales).T
        directions, design = np.vstack([directions, block]), np.hstack([design, along])
        left_out = np.maximum(left_out - row_dot(along, along), 0.0)
        if weights @ left_out < RESOLVED * last_exact and RESOLVED * last_exact > tolerance / 100:
            left_out = _residual_squares(X, scales, design, directions)
            last_exact = weights @ left_out
        gain, bound = bound - weights @ left_out, weights @ left_out
        if not (len(block) and gain > 0):
            return None
        # Later directions gain no more than these did.
        still_needed = min(bound / gain * len(block), rows - len(directions))
    return directions, design, left_out


def _orthonormal(block: Array, earlier: Array) -> Array:
    """Rows that span what `block` adds to the `earlier` ones, less what is lost in rounding."""
    for least in (RESOLVED, 0.25):  # the second pass mends the rounding of the first
        block = block - block @ earlier.T @ earlier
        values, vectors = np.linalg.eigh(block @ block.T)
        kept = values > least * (values.max(initial=0.0) if least == RESOLVED else 1.0)
        block = (vectors[:, kept] / np.sqrt(values[kept])).T @ block
    return block


def weighted_squares(matrix: Array, weights: Array) -> Array:
    """Σ_j weights_j matrix_ij², with no copy of a dense matrix."""
    if sparse.issparse(matrix):
        return matrix**2 @ weights
    return np.einsum("ij,ij,j->i", matrix, matrix, weights)


def _residual_squares(X: Array, scales: Array, design: Array, directions: Array) -> Array:
    """s_i², with no difference of squares."""
    count = max(BLOCK, TILE_ENTRIES // len(scales))
    blocks = (slice(first, first + count) for first in range(0, len(design), count))
    residuals = (_dense(X[rows]) * scales - design[rows] @ directions for rows in blocks)
    return np.concatenate([row_dot(each, each) for each in residuals])


def _dense(matrix: Array) -> Array:
    return sparse.csr_array(matrix).toarray() if sparse.issparse(matrix) else matrix
