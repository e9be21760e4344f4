"""K(v) = Σ w_i b(x_i'v + offset_i), for a convex function b of one variable, and its derivatives."""

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.densities import Contraction, CurvatureBound, Remainder
from theorycheck.models.families import RowFunction
from theorycheck.models.row_sums import glm_remainder, gram, tiles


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
        batch = np.atleast_2d(points)
        total = np.zeros(batch.shape)
        for some, rows, eta in tiles(batch, self.X):
            eta += self.offset[rows]
            means = self.function.derivative(eta, 1)
            means *= self.weights[rows]
            total[some] += means @ self.X[rows]
        return total.reshape(points.shape)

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
