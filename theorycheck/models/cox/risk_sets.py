"""Cox's partial likelihood, and its limit: L(v) = <S, v> - Σ_k d_k log Σ_i R_ki exp(x_i'v).

At time k there are d_k events, and R_ki says how far subject i is at risk. R is random, which is why (E) fails.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.densities import CurvatureBound, SmoothLogDensity
from theorycheck.models.glm.separation import separating_direction
from theorycheck.models.glm.sums import TILE_ENTRIES, gram

WIDEST_SPREAD = 600.0  # of predictors whose exponentials fit in a float together


class RiskSets(SmoothLogDensity):
    def __init__(self, X: Array, statistic: Array, events: Array) -> None:
        self.X, self.statistic, self.events = X, statistic, events

    @abstractmethod
    def _over_subjects(self, values: Array) -> Array:
        """Σ_i R_ki values_i, along the last axis."""

    @abstractmethod
    def _over_times(self, values: Array) -> Array:
        """Σ_k R_ki values_k."""

    def _risks(self, points: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For a few points at a time: the largest predictor, each subject's risk relative to it, each risk set's."""
        batch, count = np.atleast_2d(points), max(1, TILE_ENTRIES // len(self.X))
        for first in range(0, len(batch), count):
            eta = batch[first : first + count] @ self.X.T
            top = eta.max(axis=1)
            eta -= top[:, None]
            risks = np.exp(eta, out=eta) if eta.min() > -WIDEST_SPREAD else np.exp(eta, dtype=np.longdouble)
            totals = self._over_subjects(risks)
            yield top, risks, totals if totals.min() > 0 else np.where(totals > 0, totals, np.nan)

    def _shares(self, risks: Array, totals: Array) -> Array:
        """How many of the events each subject would be expected to have."""
        return np.asarray(risks * self._over_times(self.events / totals), dtype=float)

    def __call__(self, points: Array) -> Array:
        points = np.asarray(points, dtype=float)
        logs = [np.log(totals) @ self.events + top * self.events.sum() for top, _, totals in self._risks(points)]
        return points @ self.statistic - np.concatenate(logs, dtype=float).reshape(points.shape[:-1])

    def gradient(self, points: Array) -> Array:
        expected = [self._shares(risks, totals) @ self.X for _, risks, totals in self._risks(points)]
        return self.statistic - np.concatenate(expected).reshape(points.shape)

    def information(self, point: Array) -> Array:
        """The covariances of the risk sets, summed over the events."""
        ((_, risks, totals),) = self._risks(point)
        means = np.asarray(self._over_subjects(risks * self.X.T) / totals, dtype=float)
        return gram(self.X, self._shares(risks, totals)[0]) - gram(means.T, self.events)

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        value, gradient = self(point), self.gradient(point)
        return lambda steps: self(point + steps) - value - steps @ gradient

    def curvature_bound(self, point: Array) -> CurvatureBound:
        return CurvatureBound.of_cumulants(self.X)


class PartialLikelihood(RiskSets):
    """Ties are Breslow's: whoever leaves at a time is still at risk then."""

    def __init__(self, X: Array, times: Array, observed: Array) -> None:
        order = np.argsort(-times)  # latest first, so that each risk set is a leading part
        ends = np.append(np.flatnonzero(np.diff(times[order])), len(times) - 1)  # of the runs of equal times
        events = np.diff(np.cumsum(observed[order])[ends], prepend=0)
        kept = np.flatnonzero(events) if events.any() else [0]  # with no event L is 0
        self._sizes, events = ends[kept] + 1, events[kept]
        order = order[: self._sizes[-1]]
        self._last_event = np.repeat(np.arange(len(events)), np.diff(self._sizes, prepend=0))
        self._had_event = observed[order]
        # L does not see a shift of X. This one spares the digits, and makes a column that never varies exactly 0.
        rows = X.take(order, axis=0) - X[order[0]]
        super().__init__(rows, self._had_event @ rows, events.astype(float))

    def _over_subjects(self, values: Array) -> Array:
        return np.cumsum(values, axis=-1).take(self._sizes - 1, axis=-1)

    def _over_times(self, values: Array) -> Array:
        return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1].take(self._last_event, axis=-1)

    def escape_direction(self, free_directions: Array) -> Array | None:
        """One along which each event has the largest predictor of its risk set. It is enough to compare neighbours."""
        rows, leaders = self.X @ free_directions, np.zeros(len(self._sizes), int)
        leaders[self._last_event[self._had_event]] = np.flatnonzero(self._had_event)
        gaps = np.vstack([rows[leaders[self._last_event]] - rows, np.diff(rows[leaders], axis=0)])
        direction = separating_direction(gaps, np.append(~self._had_event, np.ones(len(leaders) - 1)).astype(int))
        return None if direction is None else free_directions @ direction


class EfronLikelihood(PartialLikelihood):
    """Ties are Efron's: of d events at one time, the j-th sees those d subjects at risk by 1 - j/d, from j = 0."""

    def __init__(self, X: Array, times: Array, observed: Array) -> None:
        super().__init__(X, times, observed)
        counts = self.events.astype(int)
        self._firsts, self._time_of = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
        self._gone = (np.arange(counts.sum()) - self._firsts[self._time_of]) / counts[self._time_of]
        self.events = np.ones(counts.sum())

    def _over_subjects(self, values: Array) -> Array:
        tied = np.add.reduceat(values[..., self._had_event], self._firsts, axis=-1)
        return super()._over_subjects(values)[..., self._time_of] - self._gone * tied[..., self._time_of]

    def _over_times(self, values: Array) -> Array:
        whole, gone = (np.add.reduceat(each, self._firsts, axis=-1) for each in (values, self._gone * values))
        return super()._over_times(whole) - self._had_event * gone[..., self._last_event]


class LimitingLikelihood(RiskSets):
    """Each subject is at risk by its chance of being so. `hazards` are the expected events at each time and subject."""

    def __init__(self, X: Array, at_risk: Array, hazards: Array) -> None:
        super().__init__(X, hazards.sum(axis=0) @ X, hazards.sum(axis=1))
        self._at_risk = at_risk

    def _over_subjects(self, values: Array) -> Array:
        return values @ self._at_risk.T

    def _over_times(self, values: Array) -> Array:
        return values @ self._at_risk
