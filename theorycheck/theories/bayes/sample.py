"""One block of replicates, in the theory's own terms. It is all that a claim sees of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, row_dot
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.simulator import Batch
from theorycheck.inference.conditions import Conditions, deviation_radius, tested_nu0
from theorycheck.inference.distance.draws import PosteriorDraws, is_covered
from theorycheck.inference.distance.laplace import LaplaceError, error_from
from theorycheck.inference.distance.weighted import WeightedPoints
from theorycheck.inference.fit.estimators import Estimator
from theorycheck.inference.fit.result import Fit
from theorycheck.models.protocols import Replicates, Truth
from theorycheck.models.scores import ScoreLaw

UNRELIABLE = "the posterior could not be sampled reliably"


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(Batch):
    """Data sets that share one design. What several claims need is computed once, on first use.

    Whitened points are D_G(v - v*_G). An array of them has one row per replicate, from the first on.
    """

    n: int
    p: int  # the model's own dimension
    replicates: Replicates
    estimator: Estimator
    truth: Truth
    target: Fit  # to E L: its mode is v*_G, its precision D_G²
    conditions: Conditions
    skew_directions: Array  # whitened unit vectors with a large third derivative, best first
    x: float  # the theorems hold with probability 1 - e^-x

    def rows(self, count: int | None = None, /, **measured: ArrayLike) -> Columns:
        """A claim's table for the first `count` replicates, or all, with each fit's status."""
        chosen = range(self.count)[:count]
        return {"replicate": chosen, "status": [self.estimator.failure(i) or OK for i in chosen], **measured}

    # The score

    @property
    def score_law(self) -> ScoreLaw:
        return self.replicates.model.score_law(self.truth, self.target.mode)

    @cached_property
    def _scores(self) -> Array:
        return self.replicates.gradient(self.target.mode)

    @cached_property
    def whitened_score(self) -> Array:
        """ξ = D_G^-1 grad(L - E L) at v*_G, which under (E) is D_G^-1 (S - E S)."""
        return self.target.metric.whiten_gradient(self._scores - self.target.log_likelihood.gradient(self.target.mode))

    @cached_property
    def squared_score(self) -> Array:
        """‖ξ‖²."""
        return row_dot(self.whitened_score, self.whitened_score)

    @property
    def score_radius(self) -> float:
        """ν0 z(B, x)."""
        conditions = self.conditions
        nu0 = tested_nu0(conditions.nu0_low, conditions.nu0_high)
        return nu0 * deviation_radius(conditions.score_trace, conditions.score_norm, self.x)

    @cached_property
    def in_likely_set(self) -> Array:
        """Whether each data set lies in Ω(x), where ‖ξ‖ ≤ ν0 z(B, x)."""
        return np.sqrt(self.squared_score) <= self.score_radius

    # The estimate

    def whiten(self, points: Array) -> Array:
        return self.target.metric.whiten(points - self.target.mode)

    @cached_property
    def whitened_error(self) -> Array:
        """D_G(pMLE - v*_G); NaN where the fit failed."""
        return self.whiten(self.estimator.modes)

    @cached_property
    def _tangent_gap(self) -> Callable[[Array], Array]:
        return self.replicates.tangent_gap(self.target.mode)

    def excess(self, whitened: Array) -> Array:
        """2L_G(v) - 2L_G(v*_G), without the cancellation of two values."""
        target, known = self.target, ~np.isnan(whitened[:, 0])
        steps = target.metric.unwhiten(np.nan_to_num(whitened))
        slopes = self._scores[: len(steps)] - target.penalty.gradient(target.mode) - target.penalty.times(steps) / 2
        return np.where(known, 2 * (row_dot(slopes, steps) + self._tangent_gap(steps)), np.nan)

    def excess_gradient(self, whitened: Array) -> Array:
        """The gradient of `excess` in the whitened point."""
        points = self.target.mode + self.target.metric.unwhiten(whitened)
        gradients = self.replicates.gradient(points, slice(len(points)))
        return 2 * self.target.metric.whiten_gradient(gradients - self.target.penalty.gradient(points))

    def fisher_remainder(self, whitened: Array | None = None) -> Array:
        """‖u - ξ‖², for the pMLE or for other whitened estimates u."""
        return np.sum(((self.whitened_error if whitened is None else whitened) - self.whitened_score) ** 2, axis=1)

    def wilks_remainder(self, whitened: Array | None = None) -> Array:
        """The excess less ‖ξ‖², likewise."""
        return self.excess(self.whitened_error if whitened is None else whitened) - self.squared_score

    # The posterior

    def each_posterior(self, measure: Callable[[Fit], list[dict[str, object]]], count: int | None = None) -> Columns:
        """A claim's table, from the rows that `measure` makes of each fit. A failed fit gets one empty row."""
        rows: list[dict[str, object]] = []
        for replicate in range(self.count)[:count]:
            failure = self.estimator.failure(replicate)
            found = [{}] if failure else measure(self.estimator.posterior(replicate))
            rows += [{"replicate": replicate, "status": failure or OK, **row} for row in found]
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}

    @cached_property
    def first(self) -> MeasuredPosterior | None:
        """A posterior costs far more than a fit and varies far less, so each block measures one. None if it failed."""
        if self.estimator.failure(0):
            return None
        return MeasuredPosterior(self.estimator.posterior(0), self.draws, self.stream("laplace"))

    def of_first(self, measure: Callable[[MeasuredPosterior], Columns], count: int | None = 1) -> Columns:
        """The table of a claim that needs the first posterior. If that fit failed, so have all `count` rows."""
        if self.first is None:
            return self.rows(count, status=self.estimator.failure(0) or OK)
        return self.rows(count, **measure(self.first))


class MeasuredPosterior:
    def __init__(self, fit: Fit, draws: int, rng: np.random.Generator) -> None:
        self.fit, self._count, self._rng = fit, draws, rng

    @cached_property
    def draws(self) -> PosteriorDraws:
        return PosteriorDraws.around(self.fit, self._count, self._rng)

    @cached_property
    def error(self) -> LaplaceError:
        return error_from(self.fit, self.draws, self._rng)

    @property
    def weighted(self) -> WeightedPoints:
        return WeightedPoints.of_draws(self.draws) if is_covered(self.draws.posterior) else self.error.sample

    @property
    def status(self) -> str:
        return OK if is_covered(self.draws.posterior) or self.error.reliable else UNRELIABLE

    @property
    def draws_status(self) -> str:
        """For a claim that weights the draws itself, with no MCMC to fall back on."""
        return OK if is_covered(self.draws.posterior) else UNRELIABLE
