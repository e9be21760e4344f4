"""Any summary of a posterior, with its error, from the draws that measured its Laplace error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.distance.draws import PosteriorDraws

GROUPS = 32
WINDOW = 0.4  # of the mass in the nearer tail

# Maps values, and weights that sum to 1, to some summaries and a row for each: every point's part in its error.
type Summary = Callable[[Array, Array], tuple[Array, Array]]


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

    @property
    def worth(self) -> float:
        """As many points of equal weight would be as good."""
        return float(self.posterior.sum() ** 2 / (self.posterior @ self.posterior))

    def resample(self, count: int, rng: np.random.Generator) -> Array:
        """Points of equal weight, in random order. Systematic resampling repeats as few as it can."""
        order = rng.permutation(len(self.points))
        below = np.cumsum(self.posterior[order])
        chosen = np.searchsorted(below, (rng.uniform() + np.arange(count)) / count * below[-1])
        return self.points[rng.permutation(order[chosen])]

    def summarise(self, summary: Summary, values: Array, control: Array, exact: Array) -> tuple[Array, Array]:
        """Summaries of `values`, one for each point, under the posterior; and their standard errors.

        `control` is like `values`, and its summaries under the Gaussian are `exact`. That takes out the noise that they
        share.
        """
        found, errors = summary(values, self.posterior / self.posterior.sum())
        if self.gaussian is not None:
            noisy, noise = summary(control, self.gaussian / self.gaussian.sum())
            slopes = np.sum(errors * noise, axis=1) / np.maximum(np.sum(noise**2, axis=1), np.finfo(float).tiny)
            found, errors = found - slopes * (noisy - exact), errors - slopes[:, None] * noise
        by_group = np.array([np.bincount(self.groups, row) for row in errors])
        return found, by_group.std(axis=1, ddof=1) * np.sqrt(by_group.shape[1])


def weighted_mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum()


def mean(values: Array, weights: Array) -> tuple[Array, Array]:
    found = weights @ values
    return found[None], (weights * (values - found))[None]


def quantiles(values: Array, weights: Array, levels: Array) -> tuple[Array, Array]:
    """Each is averaged over a narrow window of levels.

    A plain quantile would turn a small change in the weights into the gap between two points, which is all noise.
    """
    order = np.argsort(values)
    ordered, below = values[order], np.cumsum(weights[order])
    found, errors = [], []
    for level in levels:
        width = WINDOW * min(level, 1 - level)
        low, high = level - width / 2, level + width / 2
        first, last = np.searchsorted(below, [low, high])
        inside = slice(first, last + 1)
        found.append(np.diff(np.clip(below[inside], low, high), prepend=low) @ ordered[inside] / width)
        clipped = np.clip(values, *np.interp([low, high], below, ordered))
        errors.append(weights * (clipped - weights @ clipped) / width)
    return np.array(found), np.array(errors)
