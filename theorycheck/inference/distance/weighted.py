"""Any summary of a posterior, with its error, from the draws that measured its Laplace error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.distance.draws import PosteriorDraws

GROUPS = 16
WINDOW = 0.012


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """Whitened points. Different `groups` are independent. The Gaussian's weights are there if it shares the points."""

    points: Array
    groups: Array
    posterior: Array
    gaussian: Array | None

    @classmethod
    def of_draws(cls, draws: PosteriorDraws) -> Self:
        groups = np.tile(np.arange(len(draws.points)) % GROUPS, 2)
        return cls(
            np.concatenate([draws.points, -draws.points]),
            groups,
            draws.posterior.ravel(),
            np.tile(draws.gaussian[0], 2),
        )

    @classmethod
    def of_chains(cls, points: Array) -> Self:
        moves, chains, dimension = points.shape
        return cls(
            points.reshape(-1, dimension), np.tile(np.arange(chains) % GROUPS, moves), np.ones(moves * chains), None
        )

    def summarise(
        self, summary: Callable[[Array, Array], Array], values: Array, gaussian_value: Array
    ) -> tuple[Array, Array]:
        """`summary(values, weights)` under the posterior, and its standard error. `values` has a row per point.

        The summary's exact `gaussian_value` takes out the noise that both laws share.
        """

        def on(chosen: Array) -> Array:
            found = summary(values[chosen], self.posterior[chosen])
            if self.gaussian is None:
                return found
            return found - summary(values[chosen], self.gaussian[chosen]) + gaussian_value

        by_group = np.array([on(self.groups == group) for group in np.unique(self.groups)])
        return on(self.groups >= 0), by_group.std(axis=0, ddof=1) / np.sqrt(len(by_group))


def weighted_mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum()


def weighted_quantiles(values: Array, weights: Array, levels: Array) -> Array:
    """One row per level, each averaged over a narrow window of levels.

    A plain quantile would turn a small change in the weights into the gap between two points, which is all noise.
    """
    low, high = levels[:, None] - WINDOW / 2, levels[:, None] + WINDOW / 2

    def of(column: Array) -> Array:
        order = np.argsort(column)
        below = np.cumsum(weights[order]) / weights.sum()
        return np.diff(np.clip(below, low, high), prepend=low) @ column[order] / WINDOW

    return np.column_stack([of(column) for column in values.T])
