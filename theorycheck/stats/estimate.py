"""Monte Carlo estimates, each with its error."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from theorycheck.arrays import Array

ALPHA = 0.05  # every interval is two-sided, at the 95% level


@dataclass(frozen=True)
class Estimate:
    """A value and its standard error. The interval is Student's."""

    value: float
    stderr: float
    degrees_of_freedom: float = field(default=np.inf, repr=False)

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        half_width = float(special.stdtrit(self.degrees_of_freedom, 1 - alpha / 2)) * self.stderr
        return self.value - half_width, self.value + half_width

    @property
    def low(self) -> float:
        return self.interval()[0]

    @property
    def high(self) -> float:
        return self.interval()[1]

    def __str__(self) -> str:
        return f"{self.value:.4g} ± {self.stderr:.2g}"


def with_influence(value: float, influence: Array) -> Estimate:
    """The delta method: an estimate whose error is, to first order, the mean of independent `influence` terms."""
    return Estimate(float(value), float(influence.std(ddof=1) / np.sqrt(len(influence))), len(influence) - 1)


def square_root(square: Estimate) -> Estimate:
    """The root of an unbiased square, which may be negative. Unlike the delta method, the error stays finite at 0."""
    floored = max(square.value, 0.0)
    stderr = (np.sqrt(floored + 2 * square.stderr) - np.sqrt(floored)) / 2
    return Estimate(float(np.sqrt(floored)), float(stderr), square.degrees_of_freedom)


def jackknife(statistic: Callable[..., float], *columns: Array, blocks: Array) -> Estimate:
    """`statistic(*columns)`, with an error from leaving out one block at a time.

    Rows of one block may be dependent, as replicates on one random design are.
    """
    labels = np.unique(blocks)
    if len(labels) < 2:
        return Estimate(float(statistic(*columns)) if len(labels) else np.nan, np.nan)
    left_out = np.array([statistic(*(column[blocks != label] for column in columns)) for label in labels])
    return Estimate(float(statistic(*columns)), float(left_out.std() * np.sqrt(len(labels) - 1)), len(labels) - 1)


def ratio_of_means(numerator: Array, denominator: Array) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return numerator.mean() / denominator.mean()


def binomial_interval(successes: int, trials: int, alpha: float = ALPHA) -> tuple[float, float]:
    """The exact (Clopper-Pearson) interval for a probability."""
    low = special.betaincinv(successes, trials - successes + 1, alpha / 2) if successes else 0.0
    high = special.betaincinv(successes + 1, trials - successes, 1 - alpha / 2) if successes < trials else 1.0
    return float(low), float(high)
