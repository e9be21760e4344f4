"""A JAX log-density for a single data set, where compiling takes longer than all the arithmetic."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.autodiff.compiled import Compiled
from theorycheck.models.densities import SmoothLogDensity

DIFFERENCE_STEP = 1e-4  # in sds of one coordinate, with the others held
LEAST_STEP, MOST_STEP = 1e-12, 1e3  # relative to the coordinate
MOST_PASSES = 4
MANY_POINTS = 5000  # in one batch: these repay a second program, of values alone


class OneProgramDensity(SmoothLogDensity):
    """Compiles a batch of values with their gradients. The Hessian is from differences of those gradients."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._compiled = Compiled(jax.value_and_grad(function))
        self._values = Compiled(function)
        self._last = np.empty(0), np.empty(0), np.empty(0)  # values and gradients are often asked for in turn

    def __call__(self, points: Array) -> Array:
        if points.size < MANY_POINTS * points.shape[-1]:
            return self._both(points)[0].copy()
        values = self._values.at(points)
        return np.where(np.isfinite(values), values, -np.inf)

    def gradient(self, points: Array) -> Array:
        return self._both(points)[1].copy()

    def _both(self, points: Array) -> tuple[Array, Array]:
        last = self._last
        if not np.array_equal(points, last[0]):
            points = np.array(points, dtype=float)
            values, gradients = self._compiled.each(points.reshape(-1, points.shape[-1]))
            outside = ~np.isfinite(values)
            values[outside], gradients[outside] = -np.inf, np.nan
            self._last = last = points, values.reshape(points.shape[:-1]), gradients.reshape(points.shape)
        return last[1:]

    def information(self, point: Array) -> Array:
        """Each coordinate's step is fitted to its curvature, so that its units do not matter."""
        sizes, rows = np.abs(point), np.arange(len(point))
        steps, hessian = DIFFERENCE_STEP * (0.1 + 0.01 * sizes), np.empty((len(point), len(point)))
        with np.errstate(all="ignore"):
            for _ in range(MOST_PASSES):
                moves = (point + np.diag(steps)[rows]) - point  # as rounded
                forward, backward = self.gradient(np.array([point + moves, point - moves]))
                hessian[rows] = (forward - backward) / (2 * moves.sum(axis=1, keepdims=True))
                wanted = np.nan_to_num(DIFFERENCE_STEP / np.sqrt(np.abs(np.diag(hessian))), nan=0.0)
                wanted = np.clip(wanted, np.maximum(LEAST_STEP * sizes, steps / 1e4), MOST_STEP * (1 + sizes))
                if not len(rows := np.flatnonzero(np.abs(np.log10(wanted / steps)) > 1.5)):
                    break
                steps[rows] = wanted[rows]
            return -(hessian + hessian.T) / 2
