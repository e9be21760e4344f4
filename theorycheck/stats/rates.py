"""Judging a bound (p_G^k/n)^s, whose constant is unknown, from a statistic measured on a grid.

The bound speaks of the region p_G^k ≤ n. It holds if statistic/bound grows along neither edge of that region. With
statistic ∝ n^a p_G^b, the growth is a + s where p_G is fixed, and b + k a where n = p_G^k.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import PowerLaw
from theorycheck.stats.verdict import Verdict, at_most, jointly

# Room for curvature: no finite grid is exactly a power law.
SIZE_MARGIN = 0.05
DIMENSION_MARGIN = 0.2
LEAST_SPREAD = 0.05  # of log p_G at fixed n, for its exponent to be fitted


@dataclass(frozen=True)
class PowerBound:
    dimension_power: float  # k
    exponent: float  # s

    def __call__(self, n: Array, effective_dimension: Array) -> Array:
        return (effective_dimension**self.dimension_power / n) ** self.exponent


@dataclass(frozen=True)
class Edge:
    """The exponent with which statistic/bound grows along one edge."""

    growth: Estimate
    margin: float

    @classmethod
    def below(cls, exponent: Estimate, bound: float, margin: float = SIZE_MARGIN) -> Self:
        """For a statistic with one exponent, claimed to be at most `bound`."""
        return cls(replace(exponent, value=exponent.value - bound), margin)

    @property
    def verdict(self) -> Verdict:
        return at_most(self.growth.interval(), self.margin)

    @property
    def sharpness(self) -> str:
        if self.verdict is Verdict.VIOLATED:
            return "too strong"
        if self.growth.high < -self.margin:
            return "loose"
        return "sharp" if -self.margin <= self.growth.low and self.verdict is Verdict.HOLDS else "unresolved"


@dataclass(frozen=True)
class Rate:
    exponents: dict[str, Estimate]
    size_edge: Edge
    dimension_edge: Edge | None  # None if the grid does not vary p_G apart from n
    drift: float = 0.0  # if it does not: the exponent with which p_G follows n

    @property
    def verdict(self) -> Verdict:
        return jointly(edge.verdict for edge in (self.size_edge, self.dimension_edge) if edge)


def varied_sizes(n: Array, effective_dimension: Array) -> dict[str, Array]:
    """n if it varies, and p_G if it varies at a fixed n."""
    spread = np.mean([np.std(np.log(effective_dimension[n == value])) for value in np.unique(n)])
    return ({"n": n} if np.ptp(n) else {}) | ({"p_G": effective_dimension} if spread >= LEAST_SPREAD else {})


def judge_rate(bound: PowerBound, n: Array, effective_dimension: Array, estimates: Sequence[Estimate]) -> Rate:
    """Fit the exponents of one statistic, given in each cell of a grid with at least two values of n."""
    law = PowerLaw(varied_sizes(n, effective_dimension), estimates)
    if "p_G" not in law.exponents:
        # Under a smoothness prior p_G still drifts with n, and the bound drifts with it.
        drift = float(np.polyfit(np.log(n), np.log(effective_dimension), 1)[0])
        growth = law.contrast({"n": 1}, bound.exponent * (1 - bound.dimension_power * drift))
        return Rate(law.exponents, Edge(growth, SIZE_MARGIN), None, drift)
    return Rate(
        law.exponents,
        Edge(law.contrast({"n": 1}, bound.exponent), SIZE_MARGIN),
        Edge(law.contrast({"p_G": 1, "n": bound.dimension_power}), DIMENSION_MARGIN),
    )
