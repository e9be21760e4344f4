"""Proportional hazards with right censoring.

The partial likelihood's score has mean 0 at the truth for every n, so v* is exact. E L and V² have no closed
form, and their limits stand in for them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, require
from theorycheck.errors import FitError, InputError
from theorycheck.models.cox.limit import ExpectedRiskSets
from theorycheck.models.cox.risk_sets import LimitingLikelihood, PartialLikelihood
from theorycheck.models.designs import checked_design, checked_names
from theorycheck.models.protocols import Model, Truth
from theorycheck.models.scores import ScoreLaw

WIDEST_LOG_HAZARDS = 100


class Cox(Model):
    """Proportional hazards, by the partial likelihood with Breslow's ties.

    A data set has a row for each subject: its time, and 1 for an event or 0 if it was censored.

    Parameters
    ----------
    X
        A row of covariates for each subject, with no intercept. In simulations the hazard is exp((x - mean x)'v).
    censoring
        The rate at which simulated subjects drop out.
    follow_up
        The time at which the rest are censored.
    names
        Of the columns, for messages.

    Examples
    --------
    >>> model = tc.Cox([[1.0], [0.0], [1.0], [0.0]])
    >>> tc.fit(model, [[1, 1], [2, 1], [3, 1], [4, 0]]).mode.round(2)
    array([0.94])
    """

    data_axes = 2

    def __init__(
        self, X: ArrayLike, *, censoring: float = 0.5, follow_up: float = 1.0, names: Sequence[str] | None = None
    ) -> None:
        if not (0 <= censoring < np.inf and 0 < follow_up < np.inf):
            raise InputError("censoring must be 0 or more and follow_up positive, and both finite")
        self.X, self.censoring, self.follow_up = checked_design(X), censoring, follow_up
        self.sample_size, self.dimension = self.X.shape
        self._names = checked_names(names, self.dimension)
        self._centred = np.where(np.ptp(self.X, axis=0) > 0, self.X - self.X.mean(axis=0), 0.0)

    @property
    def names(self) -> Sequence[str]:
        return self._names

    def checked(self, data: ArrayLike) -> Array:
        rows = super().checked(data)
        if rows.shape[-2:] != (self.sample_size, 2):
            raise InputError(
                f"y has shape {rows.shape}, but must hold a time and a status for each of {len(self.X)} rows"
            )
        require(rows[..., 0] >= 0, "time", rows[..., 0], "0 or more")
        require(np.isin(rows[..., 1], (0, 1)), "status", rows[..., 1], "1 for an event or 0 if censored")
        return rows

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        self.check_truth(truth)
        hazards, generator = self._hazards(truth), np.random.default_rng(rng)
        rates, shape = hazards + self.censoring, (replicates, self.sample_size)
        times = generator.standard_exponential(shape) / rates
        observed = (generator.random(shape) < hazards / rates) & (times < self.follow_up)
        return np.stack([np.minimum(times, self.follow_up), observed], axis=-1)

    def log_likelihood(self, data: ArrayLike) -> PartialLikelihood:
        if (rows := self.checked(data)).ndim != 2:
            raise InputError(f"y has shape {rows.shape}, but must be one data set; fit_many takes several")
        return PartialLikelihood(self.X, rows[:, 0], rows[:, 1] == 1)

    def initial_guess(self, data: Array) -> Array:
        if not data[:, 1].any():
            raise FitError("every subject is censored, so the partial likelihood says nothing")
        return super().initial_guess(data)

    def _hazards(self, truth: Truth) -> Array:
        return np.exp(self._centred @ self._parameter_of(truth))

    def check_truth(self, truth: Truth) -> None:
        super().check_truth(truth)
        if np.ptp(self._centred @ truth.parameter) > WIDEST_LOG_HAZARDS:
            raise InputError(f"the hazards differ by more than a factor exp({WIDEST_LOG_HAZARDS})")

    def _limit(self, truth: Truth) -> ExpectedRiskSets:
        return ExpectedRiskSets(self._centred, self._hazards(truth), self.censoring, self.follow_up)

    def expected_log_likelihood(self, truth: Truth) -> LimitingLikelihood:
        return self._limit(truth).log_likelihood()

    def score_law(self, truth: Truth, point: Array) -> ScoreLaw:
        limit = self._limit(truth)
        return ScoreLaw(limit.score_variance(point), accuracy=limit.accuracy)
