"""Statistics of a sample, each with the values that it takes when one block is left out.

Any function of several statistics can then be jackknifed, by applying it to those values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from theorycheck.arrays import Array

StatisticName: TypeAlias = Literal["mean", "rms", "median"]


@dataclass(frozen=True, eq=False)
class Statistic:
    value: float
    left_out: Array  # one value for each block
    degrees_of_freedom: float = np.inf  # if its error rests on fewer observations than there are blocks

    def mapped(self, function: Callable[[Array], Array]) -> "Statistic":
        return Statistic(float(function(np.asarray(self.value))), function(self.left_out), self.degrees_of_freedom)


def mean(values: Array, blocks: Array) -> Statistic:
    """`blocks` numbers the block of each value from 0. Values in one block may be dependent."""
    # Taken from the first value, a constant has no error, not even of rounding.
    value = values[0] + np.mean(values - values[0]) if np.isfinite(values[0]) else values.mean()
    return Statistic(value, _linearised(value, values - value, blocks))


def root_mean_square(values: Array, blocks: Array) -> Statistic:
    return mean(values**2, blocks).mapped(_root)


def variance(values: Array, blocks: Array) -> Statistic:
    return mean((values - values.mean()) ** 2 * len(values) / (len(values) - 1), blocks)


def standard_deviation(values: Array, blocks: Array) -> Statistic:
    return variance(values, blocks).mapped(_root)


def quantile(values: Array, blocks: Array, level: float = 0.5) -> Statistic:
    """The jackknife of a quantile is inconsistent, so that of its linear approximation stands in.

    The density at the quantile is read from the order statistics that bound a 99% interval.
    """
    if blocks.max() + 1 < len(values):  # but it serves where whole blocks are left out
        left_out = [np.quantile(values[blocks != block], level) for block in range(blocks.max() + 1)]
        return Statistic(float(np.quantile(values, level)), np.array(left_out))
    reach = special.ndtri(0.995) * np.sqrt(level * (1 - level) / len(values))
    levels = np.clip([level - reach, level, level + reach], 0, 1)
    low, middle, high = np.quantile(values, levels)
    influence = (high - low) / (levels[2] - levels[0]) * ((values > middle) + (values == middle) / 2)
    return Statistic(middle, _linearised(middle, influence - influence.mean(), blocks), np.sqrt(len(values)))


def _linearised(value: float, influence: Array, blocks: Array) -> Array:
    """The values without each block, of a statistic whose error is the mean of these centred terms."""
    return value - np.bincount(blocks, influence) / (len(blocks) - np.bincount(blocks))


def _root(squares: Array) -> Array:
    return np.sqrt(np.maximum(squares, 0))


STATISTICS: dict[str, Callable[..., Statistic]] = {
    "mean": mean,
    "rms": root_mean_square,
    "median": quantile,
    "var": variance,
    "sd": standard_deviation,
    "quantile": quantile,
}
