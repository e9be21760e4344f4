"""The law of the score under a truth, as far as (ED0) and (V|G) need it."""

from collections.abc import Iterator

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.errors import InputError

RESAMPLES = 32


class ScoreLaw:
    """The law of grad L - E grad L at one point; under (E) that is S - E S. Here only its variance is known.

    Parameters
    ----------
    variance
        The matrix V².
    accuracy
        Its relative error.

    Examples
    --------
    >>> tc.ScoreLaw(4 * np.eye(2)).variance.shape
    (2, 2)
    """

    accuracy = 0.0  # the relative error of that variance

    def __init__(self, variance: Array, *, accuracy: float = 0.0) -> None:
        self._variance, self.accuracy = variance, accuracy

    @property
    def variance(self) -> Array:
        return self._variance

    def resampled_variances(self) -> Iterator[Array]:
        """If V² is an estimate: others, which lie around it as it lies around the true one."""
        return iter(())

    def cumulant(self, directions: Array) -> Array:
        """log E exp <u, score> for each row u; NaN where it is not known."""
        return np.full(len(directions), np.nan)

    def variance_ratio_bound(self, axes: Array) -> float:
        """An upper bound on 2 cumulant(u) / ‖Vu‖² over the ellipsoid u = z @ axes, ‖z‖ ≤ 1."""
        return np.inf

    def exact_tail(self, deviation: float) -> float:
        """P(|score| > deviation), for a scalar score."""
        raise InputError("this model has no exact tail")


class SimulatedScore(ScoreLaw):
    """Known from the `gradients` of L on simulated data sets, one in each row."""

    def __init__(self, gradients: Array) -> None:
        super().__init__(np.atleast_2d(np.cov(gradients.T)))
        self._gradients = gradients

    def resampled_variances(self) -> Iterator[Array]:
        rng = np.random.default_rng(0)
        for _ in range(RESAMPLES):
            yield SimulatedScore(rng.choice(self._gradients, len(self._gradients))).variance


class NormalScore(ScoreLaw):
    def cumulant(self, directions: Array) -> Array:
        return row_dot(directions @ self.variance, directions) / 2

    def variance_ratio_bound(self, axes: Array) -> float:
        return 1.0
