"""K(v) = Σ w_i b(x_i'v + offset_i), for a convex function b of one variable, and its derivatives."""

from collections.abc import Callable

import numpy as np

from theorycheck.arrays import Array
from theorycheck.metric import Metric
from theorycheck.models.densities import Contraction, CurvatureBound, Remainder
from theorycheck.models.glm.families import RowFunction
from theorycheck.models.glm.sums import glm_remainder, gram, row_blocks, tile_slopes, tiles


class RowSum:
    """The methods are those that `StochasticallyLinear` asks of K."""

    def __init__(self, function: RowFunction, X: Array, offset: Array, weights: Array) -> None:
        self.function, self.X, self.offset, self.weights = function, X, offset, weights

    def _row_weights(self, point: Array, order: int) -> Array:
        return self.weights * self.function.derivative(self.X @ point + self.offset, order)

    def cumulant(self, points: Array) -> Array:
        batch = np.atleast_2d(points)
        total = np.zeros(len(batch))
        with np.errstate(over="ignore"):
            for some, rows, eta in tiles(batch, self.X):
                total[some] += self.function.derivative(eta + self.offset[rows], 0) @ self.weights[rows]
        return total.reshape(points.shape[:-1])

    def cumulant_gradient(self, points: Array) -> Array:
        if points.ndim == 1:
            return self._row_weights(points, 1) @ self.X
        total, has_offset, has_weights = np.zeros(points.shape), self.offset.any(), (self.weights != 1).any()
        for some, rows, eta in tiles(points, self.X):
            if has_offset:
                eta += self.offset[rows]
            means = tile_slopes(self.function, eta)
            if has_weights:
                means *= self.weights[rows]
            total[some] += means @ self.X[rows]
        return total

    def rough_gradient_rise(self, point: Array, metric: Metric) -> Callable[[Array], Array]:
        """Maps whitened steps to the whitened rise of the gradient, in single precision.

        The design is whitened first, so that the units of its columns cost no digits.
        """
        # The last column holds the predictors, which spares a pass to add them.
        design = np.empty((len(self.X), len(point) + 1), dtype=np.float32)
        for rows in row_blocks(self.X):
            design[rows, :-1] = metric.whiten_gradient(self.X[rows])
        design[:, -1] = self.X @ point + self.offset
        weighted = design[:, :-1] * self.weights[:, None].astype(np.float32)
        means = self.function.derivative(design[:, -1], 1)

        def rise(steps: Array) -> Array:
            total, extended = np.zeros(steps.shape), np.ones((len(steps), len(point) + 1), dtype=np.float32)
            extended[:, :-1] = steps
            for some, rows, eta in tiles(extended, design):
                rises = tile_slopes(self.function, eta)
                rises -= means[rows]
                total[some] += rises @ weighted[rows]
            return total

        return rise

    def information(self, point: Array) -> Array:
        return gram(self.X, self._row_weights(point, 2))

    def remainder(self, point: Array) -> Remainder:
        return glm_remainder(self.function, *self.function.rescaled(self.X, self.X @ point + self.offset), self.weights)

    def cumulant_derivative(self, point: Array, order: int) -> Contraction:
        row_weights = self._row_weights(point, order)

        def contract(steps: Array) -> Array:
            total = np.zeros(steps.shape)
            for some, rows, t in tiles(steps, self.X):
                terms = row_weights[rows] * t
                for _ in range(order - 2):
                    terms *= t
                total[some] += terms @ self.X[rows]
            return total

        return contract

    def curvature_bound(self, point: Array) -> CurvatureBound:
        return self.function.curvature_bound(self.X, self.X @ point + self.offset)
