"""Draws from around a fit, weighted for its Gaussian and for the posterior."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.distance.mixture import Mixture
from theorycheck.inference.distance.student import Student, StudentPoints
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.inference.fit.result import Fit
from theorycheck.stats.estimate import Estimate, with_influence

LARGEST_SHARE = 0.0025  # of all the weight, on one pair
LARGEST_WEIGHT = 3.0, 10.0  # times the mean: the limits within which that share applies


@dataclass(frozen=True, eq=False)
class PosteriorDraws:
    """Whitened points z, each standing for the pair ±z.

    A law is an array of weights with mean 1: one row for +z and one for -z, or a single row if it is symmetric. All
    laws are normalised on the same draws, so that their noise cancels as far as they agree.

    Around a low-rank fit the blocks and radii are on its informed subspace, and `complete` adds the other directions.
    """

    blocks: Iterable[tuple[slice, Array]]  # each after its place among the draws
    squared_radii: Array
    log_gaussian: Array  # the standard normal density over the proposal's
    log_ratio: Array  # h(±z)
    complete: Callable[[Array], Array] | None = None

    @classmethod
    def around(cls, fit: Fit, draws: int, rng: np.random.Generator, *, quick: bool = False) -> Self:
        """If `quick`, the log-ratios may be in single precision."""
        if isinstance(fit, LowRankFit):
            informed = cls.around(fit.informed, draws, rng, quick=quick)
            return replace(informed, complete=partial(fit.completed, seed=int(rng.integers(2**63))))
        compiled = fit.quick_log_ratio() if quick else None
        proposal, pairs, evaluate = Student(len(fit.mode), compiled is not None), draws // 2, compiled or fit.log_ratio
        blocks, squared_radii, log_ratio = StudentPoints(proposal, pairs, rng), np.empty(pairs), np.empty((2, pairs))
        for place, points in blocks:
            squared_radii[place], log_ratio[:, place] = row_dot(points, points), evaluate(points)
        return cls(blocks, squared_radii, proposal.log_gaussian_ratio(squared_radii), log_ratio)

    @classmethod
    def from_mixture(cls, fit: Fit, proposal: Mixture, draws: int, rng: np.random.Generator) -> Self:
        points = proposal.draw(draws // 2, rng)
        squared_radii = row_dot(points, points)
        with np.errstate(all="ignore"):
            log_ratio = np.fmax(fit.log_ratio(points), -np.inf)
        log_gaussian = -squared_radii / 2 - proposal.log_density(points)
        return cls([(slice(None), points)], squared_radii, log_gaussian, log_ratio)

    @cached_property
    def points(self) -> Array:
        """All at once, for a caller that can afford the memory."""
        drawn = np.concatenate([points for _, points in self.blocks])
        return self.complete(drawn) if self.complete else drawn

    def law(self, log_factor: Array) -> Array:
        """The Gaussian times exp(log_factor), normalised."""
        log_weights = np.atleast_2d(self.log_gaussian + log_factor)
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.mean()

    @cached_property
    def gaussian(self) -> Array:
        return self.law(np.zeros(1))

    @cached_property
    def posterior(self) -> Array:
        return self.law(self.log_ratio)

    @cached_property
    def symmetrised(self) -> Array:
        return _of_pairs(self.posterior)[None]

    def log_normaliser(self) -> tuple[float, Array]:
        """log E exp h under the Gaussian, and each pair's influence on it."""
        value = _log_mean_exp(self.log_gaussian + self.log_ratio) - _log_mean_exp(self.log_gaussian)
        return value, (self.symmetrised - self.gaussian)[0]


def _log_mean_exp(values: Array) -> float:
    largest = values.max()
    return largest + np.log(np.exp(values - largest).mean())


def is_covered(law: Array) -> bool:
    """Whether the draws reach all of a log-concave law's mass.

    Mass that they miss lies beyond the farthest draws, and shows as a large weight on those. Pareto's k̂ does not see
    this reliably: it passes posteriors with one long direction among many, whose mean is then a third too near.
    """
    pairs = _of_pairs(law)
    return bool(pairs.max() < np.clip(LARGEST_SHARE * len(pairs), *LARGEST_WEIGHT))


def total_variation(first: Array, second: Array) -> Estimate:
    return with_influence(*excess_mass(first, second))


def excess_mass(first: Array, second: Array) -> tuple[float, Array]:
    """The first law's excess, on the set where it has the larger density. Its weights bound the integrand."""
    in_set = second < first
    (first_mass, first_noise), (second_mass, second_noise) = expectation(first, in_set), expectation(second, in_set)
    return first_mass - second_mass, first_noise - second_noise


def expectation(law: Array, values: Array) -> tuple[float, Array]:
    """The mean of `values` under a law, and each pair's influence on it."""
    parts = _of_pairs(law * values)
    mean = parts.sum() / len(parts)
    return mean, parts - mean * _of_pairs(law)


def _of_pairs(values: Array) -> Array:
    """The mean of one row or two, at a fraction of the cost of `mean`."""
    return values[0] if len(values) == 1 else (values[0] + values[1]) / 2
