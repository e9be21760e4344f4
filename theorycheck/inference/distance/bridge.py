"""A posterior against its Gaussian, when each has its own sample: the Gaussian weighted draws, the posterior chains."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.distance.chains import State
from theorycheck.inference.distance.draws import PosteriorDraws, expectation
from theorycheck.stats.estimate import Estimate, with_influence

LEAST_OVERLAP = 10  # draws from the chains that could as well have come from the Gaussian
MOST_UNVISITED = 0.005  # of the mass, as the weighted draws see it


@dataclass(frozen=True, eq=False)
class Bridge:
    draws: PosteriorDraws
    chains: State

    @cached_property
    def log_normaliser(self) -> Estimate:
        """Bennett's: at the true value the two overlaps are equal, and either is also their difference's slope."""
        drawn, visited = self.draws.log_ratio, self.chains.log_ratio[..., 0]
        low, high = min(visited.min(), 0.0) - 50, max(visited.max(), 0.0) + 50
        for _ in range(60):
            level = (low + high) / 2
            imbalance = self._difference(special.expit(drawn - level), self._overlap(level))
            low, high = (level, high) if imbalance.value > 0 else (low, level)
        slope = max(float(self._overlap(level).mean()), 1e-16)
        return replace(imbalance, value=float(level), stderr=imbalance.stderr / slope)

    @property
    def tv(self) -> Estimate:
        return self._distance(self.draws.log_ratio, self.chains.log_ratio[..., 0])

    @property
    def tv_symmetric(self) -> Estimate:
        drawn, visited = np.logaddexp(*self.draws.log_ratio), np.logaddexp.reduce(self.chains.log_ratio, axis=-1)
        return self._distance(drawn[None] - np.log(2), visited - np.log(2))

    @property
    def chain_means(self) -> Array:
        """Each chain's estimate of the whitened mean.

        The score has mean zero, and near a Gaussian it cancels most of the points' own noise. That fails if the density
        ends abruptly at the edge of its domain.
        """
        points, scores = self.chains.points, self.chains.scores
        pull = points.shape[-1] / row_dot(scores, scores).mean() if np.isfinite(self.draws.log_ratio).all() else 0.0
        return (points + pull * scores).mean(axis=0)

    @cached_property
    def overlaps(self) -> bool:
        return bool(self._overlap(self.log_normaliser.value).sum() >= LEAST_OVERLAP)

    @property
    def reaches_the_draws(self) -> bool:
        """Chains can agree with each other, and all miss mass that lies farther out."""
        beyond = self.draws.squared_radii > row_dot(self.chains.points, self.chains.points).max()
        # Draws that miss the bulk of the mass give their heaviest far too large a share.
        found = np.exp(min(self.draws.log_normaliser()[0] - self.log_normaliser.value, 0.0))
        return bool(found * expectation(self.draws.posterior, beyond)[0] < MOST_UNVISITED)

    def _overlap(self, log_normaliser: float) -> Array:
        return special.expit(log_normaliser - self.chains.log_ratio[..., 0])

    def _distance(self, drawn: Array, visited: Array) -> Estimate:
        """The mean of |1 - w|/(1 + w) over an even mixture of the two laws, from the log-ratios on each sample."""

        def at(level: float) -> Estimate:
            return self._difference(np.tanh(np.abs(drawn - level) / 2) / 2, -np.tanh(np.abs(visited - level) / 2) / 2)

        found, moved = at(self.log_normaliser.value), at(self.log_normaliser.value + self.log_normaliser.stderr)
        return replace(found, stderr=float(np.hypot(found.stderr, moved.value - found.value)))

    def _difference(self, on_draws: Array, on_chains: Array) -> Estimate:
        """The Gaussian mean of one function less the posterior mean of another."""
        gaussian = with_influence(*expectation(self.draws.gaussian, on_draws))
        posterior = with_influence(on_chains.mean(), on_chains.mean(axis=0))
        stderr = float(np.hypot(gaussian.stderr, posterior.stderr))
        return Estimate(gaussian.value - posterior.value, stderr, posterior.degrees_of_freedom)
