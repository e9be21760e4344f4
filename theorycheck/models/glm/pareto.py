"""Tail-index regression: P(y > t) = (t/threshold)^-α with α = x'v + offset, so that log(y/threshold) is exponential."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, require
from theorycheck.errors import InputError
from theorycheck.models.glm.model import GLM
from theorycheck.models.protocols import Truth

LEAST_INDEX = 0.05


class ParetoTail(GLM):
    """Tail-index regression: P(y > t) = (t/threshold)^-α, with α = x'v + offset.

    y[i] is a value above the threshold, or the geometric mean of `repeats[i]` of them.

    Parameters
    ----------
    X, repeats, offset, names
        As for `GLM`. The predictor must be positive in every row.
    threshold
        Where the tail starts.

    Examples
    --------
    With an intercept alone, the mode is Hill's estimate:

    >>> tc.fit(tc.ParetoTail(np.ones((2, 1)), threshold=10), 10 * np.exp([0.2, 0.8])).mode.round(3)
    array([2.])
    """

    def __init__(
        self,
        X: ArrayLike,
        *,
        threshold: float = 1.0,
        repeats: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        if not 0 < threshold < np.inf:
            raise InputError(f"threshold is {threshold}, but must be positive and finite")
        super().__init__(X, "gamma", repeats=repeats, offset=offset, names=names)
        self.threshold = threshold

    def _totals(self, data: Array) -> Array:
        return self.repeats * np.log(data / self.threshold)

    def checked(self, data: ArrayLike) -> Array:
        values = self._one_per_row(data)
        require(values > self.threshold, "y", values, f"above the threshold, {self.threshold:g}")
        return values

    def check_truth(self, truth: Truth) -> None:
        super().check_truth(truth)
        indices = self.predictor(self._parameter_of(truth))
        require(indices > LEAST_INDEX, "the tail index", indices, f"above {LEAST_INDEX}, or the values overflow")

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        self.check_truth(truth)
        return self.threshold * np.exp(super().simulate(truth, replicates, rng=rng) / self.repeats)

    def statistic(self, data: Array) -> Array:
        return super().statistic(self._totals(data))

    def log_base_measure(self, data: Array) -> Array:
        return super().log_base_measure(self._totals(data)) + np.log(self.repeats / data).sum(axis=-1)

    def rough_predictor(self, data: Array) -> Array:
        return super().rough_predictor(self._totals(data))

    def initial_guess(self, data: Array) -> Array:
        return super().initial_guess(self._totals(data))
