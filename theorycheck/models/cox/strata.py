"""Cox's partial likelihood with a baseline hazard for each stratum, and an offset."""

from collections.abc import Callable

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.cox.risk_sets import PartialLikelihood
from theorycheck.models.densities import SmoothLogDensity


class StratifiedLikelihood(SmoothLogDensity):
    """`ties` makes the likelihood of one stratum. The offset is a last column, whose coefficient is 1."""

    single_peaked = True

    def __init__(
        self,
        ties: Callable[[Array, Array, Array], PartialLikelihood],
        X: Array,
        times: Array,
        observed: Array,
        *,
        strata: Array,
        offset: Array,
    ) -> None:
        design, order = np.column_stack([X, offset]), np.argsort(strata, kind="stable")
        members = np.split(order, np.unique(strata[order], return_index=True)[1][1:])
        self._parts = [ties(design[rows], times[rows], observed[rows]) for rows in members if observed[rows].any()]

    def __call__(self, points: Array) -> Array:
        extended = _extended(points)
        return sum((part(extended) for part in self._parts), np.zeros(extended.shape[:-1]))

    def gradient(self, points: Array) -> Array:
        extended = _extended(points)
        return sum((part.gradient(extended) for part in self._parts), np.zeros(extended.shape))[..., :-1]

    def information(self, point: Array) -> Array:
        extended = _extended(point)
        return sum((part.information(extended) for part in self._parts), np.zeros(2 * extended.shape))[:-1, :-1]


def _extended(points: Array) -> Array:
    return np.concatenate([points, np.ones((*np.shape(points)[:-1], 1))], axis=-1)
