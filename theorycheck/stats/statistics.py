"""Statistics of a sample, each with its linear approximation, from which the error of any combination follows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate

StatisticName: TypeAlias = Literal["mean", "rms", "median"]


@dataclass(frozen=True, eq=False)
class Statistic:
    """To first order, its error is the mean of the `influence` of the observations."""

    value: float
    influence: Array
    degrees_of_freedom: float = np.inf  # if the influence is itself estimated from fewer observations

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.influence - other.influence, self.degrees_of_freedom)

    def __truediv__(self, other: "Statistic") -> "Statistic":
        ratio = float(np.divide(self.value, other.value))
        return Statistic(ratio, (self.influence - ratio * other.influence) / other.value, self.degrees_of_freedom)

    def estimate(self, clusters: Array) -> Estimate:
        """Observations with the same label in `clusters` may be dependent."""
        totals = np.bincount(np.unique(clusters, return_inverse=True)[1], self.influence - self.influence.mean())
        stderr = np.sqrt(totals.var(ddof=1) * len(totals)) / len(clusters)
        return Estimate(float(self.value), float(stderr), min(len(totals) - 1, self.degrees_of_freedom))


def mean(values: Array) -> Statistic:
    return Statistic(values.mean(), values - values[0])  # a constant has no error, not even of rounding


def root_mean_square(values: Array) -> Statistic:
    root = np.sqrt(np.mean(values**2))
    return Statistic(root, (values**2 - values[0] ** 2) / (2 * root or 1))


def quantile(values: Array, level: float = 0.5) -> Statistic:
    """The density there is read from the order statistics that bound a 99% interval."""
    reach = special.ndtri(0.995) * np.sqrt(level * (1 - level) / len(values))
    levels = np.clip([level - reach, level, level + reach], 0, 1)
    low, middle, high = np.quantile(values, levels, method="averaged_inverted_cdf")
    sparsity = (high - low) / (levels[2] - levels[0])
    return Statistic(middle, sparsity * ((values > middle) + (values == middle) / 2), np.sqrt(len(values)))


STATISTICS: dict[StatisticName, Callable[[Array], Statistic]] = {
    "mean": mean,
    "rms": root_mean_square,
    "median": quantile,
}
