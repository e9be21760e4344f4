"""Proportional hazards with right censoring.

The partial likelihood's score has mean 0 at the truth for every n, so v* is exact. E L itself has no closed form. In
its place stands its limit, in which each risk set is replaced by its mean; that errs by a relative O(1/n).
"""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, require
from theorycheck.errors import FitError, InputError
from theorycheck.models.designs import checked_design, checked_names
from theorycheck.models.protocols import Model, Truth
from theorycheck.models.risk_sets import LimitingLikelihood, PartialLikelihood
from theorycheck.models.scores import ScoreLaw

NODES_PER_PANEL, PANEL_RATIO = 12, 4.0


class Cox(Model):
    """A data set has a row for each subject: its time, and 1 for an event or 0 if it was censored.

    X has no intercept. In simulations the hazard is exp(x'v), subjects drop out at the rate `censoring`, and the rest
    are censored at the time `follow_up`. Any other baseline hazard would only relabel the times.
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
        # L does not see a column's mean, but rounding would.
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
        require(np.isin(rows[..., 1], (0, 1)), "status", rows[..., 1], "1 for an event or 0 if censored")
        return rows

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        self.check_truth(truth)
        hazards, generator = np.exp(self.X @ truth.parameter), np.random.default_rng(rng)
        rates, shape = hazards + self.censoring, (replicates, self.sample_size)
        times = generator.standard_exponential(shape) / rates
        observed = (generator.random(shape) < hazards / rates) & (times < self.follow_up)
        return np.stack([np.minimum(times, self.follow_up), observed], axis=-1)

    def log_likelihood(self, data: ArrayLike) -> PartialLikelihood:
        if (rows := self.checked(data)).ndim != 2:
            raise InputError(f"y has shape {rows.shape}, but must be one data set; fit_many takes several")
        if not rows[:, 1].any():
            raise FitError("every subject is censored, so the partial likelihood says nothing")
        return PartialLikelihood(self._centred, rows[:, 0], rows[:, 1] == 1)

    def expected_log_likelihood(self, truth: Truth) -> LimitingLikelihood:
        hazards = np.exp(self.X @ self._parameter_of(truth))
        rates = hazards + self.censoring
        times, weights = _quadrature(min(self.follow_up, 40 / rates.min()), rates.max())
        at_risk = np.exp(-np.outer(times, rates))
        return LimitingLikelihood(self._centred, at_risk, weights[:, None] * at_risk * hazards)

    def score_law(self, truth: Truth, point: Array) -> ScoreLaw:
        """By the information identity at the truth. At `point` it errs by the order of their distance."""
        return ScoreLaw(self.expected_log_likelihood(truth).information(self._parameter_of(truth)))


def _quadrature(end: float, fastest_rate: float) -> tuple[Array, Array]:
    """Gauss's rule on panels that shrink towards time 0, until they resolve the fastest decay."""
    panels = 1 + max(0, int(np.ceil(np.log(end * fastest_rate) / np.log(PANEL_RATIO))))
    edges = np.append(0, end * PANEL_RATIO ** np.arange(1.0 - panels, 1))
    nodes, weights = leggauss(NODES_PER_PANEL)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()
