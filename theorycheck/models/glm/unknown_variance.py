"""Gaussian regression with its variance integrated out under the prior 1/σ². Under a flat prior it is Student's law."""

from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.models.densities import Remainder, SmoothLogDensity


@dataclass(frozen=True, eq=False)
class UnknownVariance(SmoothLogDensity):
    """L(v) = -(n/2) log RSS(v), up to a constant. RSS is the quadratic with this value and slope at `centre`."""

    single_peaked = True  # a prior could add a mode, but the estimate of the variance has looked for that

    sample_size: int
    gram: Array  # X'X
    centre: Array
    residual_sum: float
    residual_moments: Array  # X'(y - X centre)

    def _residuals(self, points: Array) -> tuple[Array, Array]:
        """RSS, and X'(y - Xv)."""
        steps = points - self.centre
        moments = self.residual_moments - steps @ self.gram
        return self.residual_sum - row_dot(steps, self.residual_moments + moments), moments

    def __call__(self, points: Array) -> Array:
        return -self.sample_size / 2 * np.log(self._residuals(points)[0])

    def gradient(self, points: Array) -> Array:
        total, moments = self._residuals(points)
        return self.sample_size * moments / total[..., None]

    def information(self, point: Array) -> Array:
        total, moments = self._residuals(point)
        return self.sample_size / total * (self.gram - 2 * np.outer(moments, moments) / total)

    def remainder(self, point: Array) -> Remainder:
        total, moments = self._residuals(point)

        def remainder(steps: Array) -> Array:
            linear = np.outer([-2, 2], steps @ moments) / total
            growth = linear + row_dot(steps @ self.gram, steps) / total
            return -self.sample_size / 2 * (np.log1p(growth) - growth + linear**2 / 2)

        return remainder
