"""Less noise from the same draws, by functions of them whose Gaussian means are known.

The leading term of the log-ratio is T[z, z, z]/6. Its projection on linear functions is m'z, where m = <T, I>/2 is the
leading term of the mean shift, and in a regression that is most of it. So the errors depend on a draw mainly through
its coordinate s along m, and through its radius. A poor guess of m gains less, but biases nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.distance.draws import PosteriorDraws
from theorycheck.inference.fit.result import Fit
from theorycheck.stats.estimate import Estimate, with_influence

LEAST_PAIRS = 500  # with fewer, fitting the coefficients makes the standard errors too small
LEAST_PAIRS_PER_DIMENSION = 10  # to repay the 2p gradients that find m
MEAN_LENGTH = np.sqrt(2 / np.pi)  # E |s|
MEAN_SQUARE_GAP = 2 * MEAN_LENGTH * np.exp(-1 / 2)  # E |s² - 1|


@dataclass(frozen=True, eq=False)
class ControlVariates:
    draws: PosteriorDraws
    direction: Array | None  # of m. Without it, every estimate is left as it is.

    @classmethod
    def of(cls, fit: Fit, draws: PosteriorDraws) -> Self:
        if len(draws.squared_radii) < max(LEAST_PAIRS, LEAST_PAIRS_PER_DIMENSION * len(fit.mode)):
            return cls.none(draws)
        with np.errstate(all="ignore"):
            shift = _rough_mean_shift(fit)
            direction = shift / np.linalg.norm(shift)
        # Any direction will do where m vanishes, or where the domain ends too near the mode to find it.
        return cls(draws, direction if np.isfinite(direction).all() else np.eye(1, len(shift))[0])

    @classmethod
    def none(cls, draws: PosteriorDraws) -> Self:
        return cls(draws, None)

    def estimate(self, value: float, influence: Array) -> Estimate:
        """Take from `value` the part of its error that regression on the controls explains."""
        if self.direction is None:
            return with_influence(value, influence)
        controls, means, inverse = self._regression
        coefficients = inverse @ (controls @ influence)
        return with_influence(value - coefficients @ means, influence - coefficients @ controls)

    def split(self, odd_weights: Array) -> tuple[Array, Array]:
        """Take the best multiple of s from an odd function. Returns what is left, and the shift E z s of that part."""
        if self.direction is None:
            return odd_weights, np.zeros(1)
        linear = self.draws.gaussian[0] * self._coordinates
        slope = (odd_weights @ self._coordinates) / (linear @ self._coordinates)
        return odd_weights - slope * linear, slope * self.direction

    @cached_property
    def _coordinates(self) -> Array:
        return np.concatenate([points @ self.direction for _, points in self.draws.blocks])

    @cached_property
    def _regression(self) -> tuple[Array, Array, Array]:
        """The controls, centred; their means over the draws, which are noise; and the inverse of their Gram matrix."""
        assert self.direction is not None
        length, square_gap = np.abs(self._coordinates), self._coordinates**2 - 1
        radial_gap = self.draws.squared_radii / len(self.direction) - 1
        controls = np.array([length - MEAN_LENGTH, square_gap, np.abs(square_gap) - MEAN_SQUARE_GAP, radial_gap])
        controls *= self.draws.gaussian
        means = controls.mean(axis=1)
        controls -= means[:, None]
        values, vectors = np.linalg.eigh(np.einsum("ik,jk->ij", controls, controls))
        kept = values > 1e-10 * values[-1]  # in one dimension two controls are the same
        return controls, means, vectors[:, kept] / values[kept] @ vectors[:, kept].T


def _rough_mean_shift(fit: Fit) -> Array:
    """The mean gradient of the log-ratio under the Gaussian, by a rule that is exact up to the quartic term."""
    axes = np.eye(len(fit.mode))
    gradients = fit.whitened_gradient(np.vstack([np.zeros(len(axes)), axes, -axes]))
    return gradients[0] + (gradients[1:] - gradients[0]).sum(axis=0) / 2
