"""One block of replicates, in the theory's own terms. It is all that a claim sees of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.batch import Fits, fit_around
from theorycheck.inference.conditions import Conditions, deviation_radius
from theorycheck.inference.fitting import Fit, fit_from
from theorycheck.inference.laplace import LaplaceError, laplace_error
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Remainder

Columns: TypeAlias = dict[str, ArrayLike]
OK = "ok"


@dataclass(frozen=True, eq=False)
class Sample:
    """Data sets that share one design. What several claims need is computed once, on first use.

    Whitened points are D_G(v - v*_G). An array of them has one row per replicate, from the first on.
    """

    replicates: LinearLogLikelihood
    target: Fit  # to E L: its mode is v*_G, its precision D_G²
    conditions: Conditions
    skew_directions: Array  # whitened unit vectors with a large third derivative, best first
    x: float  # the theorems hold with probability 1 - e^-x
    draws: int  # for one posterior
    stream: Callable[[str], np.random.Generator]  # an independent generator for each purpose

    def __len__(self) -> int:
        return len(self.replicates.data)

    def rows(self, count: int | None = None, /, **measured: ArrayLike) -> Columns:
        """A claim's table for the first `count` replicates, or all, with each fit's status."""
        chosen = range(len(self))[:count]
        return {"replicate": chosen, "status": [self.fits.failures.get(i, OK) for i in chosen], **measured}

    @cached_property
    def fits(self) -> Fits:
        return fit_around(self.target, self.replicates)

    @cached_property
    def _scores(self) -> Array:
        return self.replicates.gradient(self.target.mode)

    @cached_property
    def _remainder(self) -> Remainder:
        return self.replicates.remainder(self.target.mode)

    @cached_property
    def whitened_score(self) -> Array:
        """ξ = D_G^-1 (S - E S)."""
        noise = self._scores - self.target.log_likelihood.gradient(self.target.mode)
        return self.target.metric.whiten_gradient(noise)

    @cached_property
    def squared_score(self) -> Array:
        """‖ξ‖²."""
        return row_dot(self.whitened_score, self.whitened_score)

    @cached_property
    def in_likely_set(self) -> Array:
        """Whether each data set lies in Ω(x), where ‖ξ‖ ≤ ν0 z(B, x)."""
        return np.sqrt(self.squared_score) <= self.score_radius

    @property
    def score_radius(self) -> float:
        """ν0 z(B, x)."""
        return self.conditions.nu0_high * deviation_radius(
            self.conditions.score_trace, self.conditions.score_norm, self.x
        )

    def whiten(self, points: Array) -> Array:
        return self.target.metric.whiten(points - self.target.mode)

    @cached_property
    def whitened_error(self) -> Array:
        """D_G(pMLE - v*_G); NaN where the fit failed."""
        return self.whiten(self.fits.modes)

    def excess(self, whitened: Array) -> Array:
        """2L_G(v) - 2L_G(v*_G). It is summed from Taylor terms: at large n the two values agree in most digits."""
        target, known = self.target, ~np.isnan(whitened[:, 0])
        steps = target.metric.unwhiten(np.nan_to_num(whitened))
        slopes = self._scores[: len(steps)] - target.penalty.gradient(target.mode)
        quadratic = row_dot(steps @ (target.information + target.penalty.precision), steps)
        return np.where(known, 2 * row_dot(slopes, steps) - quadratic + 2 * self._remainder(steps)[0], np.nan)

    def excess_gradient(self, whitened: Array) -> Array:
        """The gradient of `excess` in the whitened point."""
        points = self.target.mode + self.target.metric.unwhiten(whitened)
        gradients = self.replicates.statistic[: len(points)] - self.replicates.model.cumulant_gradient(points)
        return 2 * self.target.metric.whiten_gradient(gradients - self.target.penalty.gradient(points))

    def posterior(self, replicate: int, penalty: Penalty | None = None) -> Fit:
        """The fit to one replicate that did not fail, under the experiment's prior or another."""
        model, data = self.replicates.model, self.replicates.data[replicate]
        log_likelihood = LinearLogLikelihood(model, data)
        return fit_from(model, data, log_likelihood, penalty or self.target.penalty, self.fits.modes[replicate])

    @cached_property
    def first_posterior(self) -> Fit | None:
        """A posterior costs far more than a fit and varies far less, so each block measures one. None if it failed."""
        return self.posterior(0) if self.fits.converged[0] else None

    @cached_property
    def laplace(self) -> LaplaceError | None:
        fit = self.first_posterior
        return None if fit is None else laplace_error(fit, draws=self.draws, rng=self.stream("laplace"))

    def laplace_row(self, name: str) -> Columns:
        """The table of a claim about one estimate in `LaplaceError`."""
        if self.laplace is None:
            return self.rows(1)
        estimate = getattr(self.laplace, name)
        status = OK if self.laplace.reliable else "unreliable importance weights"
        return self.rows(1, status=status, **{name: estimate.value, "stderr": estimate.stderr})
