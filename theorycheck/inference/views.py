"""A low-rank fit and the law of its score in fewer coordinates, where conditions need no p × p matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.fit.subspace import weighted_squares
from theorycheck.metric import Metric
from theorycheck.models.glm.responses import RowTotals
from theorycheck.models.glm.sums import gram
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.priors import penalty_of
from theorycheck.models.scores import ScoreLaw


@dataclass(frozen=True, eq=False)
class View:
    """Any other fit is its own view. `coordinates` maps steps of the whole fit to those of this one."""

    fit: Fit
    law: ScoreLaw
    coordinates: Callable[[Array], Array] = np.asarray

    @classmethod
    def informed(cls, target: Fit, law: ScoreLaw) -> Self:
        """For the norm of D_G, in which a trace loses no more than the subspace leaves out."""
        if not (isinstance(target, LowRankFit) and isinstance(law, RowTotals)):
            return cls(target, law)
        subspace = target.subspace
        narrow = replace(law, design=subspace.design)
        return cls(target.informed, narrow, lambda steps: subspace.coordinates(steps / subspace.scales))

    @classmethod
    def spanned(cls, target: Fit, law: ScoreLaw) -> Self:
        """For the norms of D and V, where no prior hides a direction. They depend only on the span of the columns.

        So this view is exact, and has at most as many coordinates as the design has rows.
        """
        if not (isinstance(target, LowRankFit) and isinstance(law, RowTotals) and target.model.rows < len(target.mode)):
            return cls(target, law)
        X = target.model.X
        sizes = weighted_squares(X.T, np.ones(X.shape[0]))
        span = Metric.of_range(gram(X.T, 1 / np.where(sizes > 0, sizes, 1.0)))
        design, origin = np.ascontiguousarray(span.root.T), np.zeros(len(span.root))
        model = target.model.with_design(design, [""] * len(origin)).with_offset(target.predictors)
        expected, information = LinearLogLikelihood(model, model.cumulant_gradient(origin)), model.information(origin)
        fit = Fit(origin, information, information, expected, penalty_of(None, len(origin)))
        return cls(fit, replace(law, design=design), lambda steps: span.whiten_gradient(steps @ X.T))
