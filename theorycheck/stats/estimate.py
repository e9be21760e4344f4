"""Monte Carlo estimates, each with its error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorycheck.arrays import Array

_ERROR_RATE = ContextVar("error_rate", default=0.05)
MOST_GROUPS = 128  # that a jackknife leaves out in turn
SKEW_BIAS, MOST_SKEW_BIAS = 4, 1 / 8  # m values understate the skew of a χ² law by more than the share 4/m

type Limits = tuple[Any, ...]  # a lower and an upper one


class Weakness(Enum):
    """Why an interval may be far wider than the standard error suggests."""

    RARE_EVENTS = auto()
    HEAVY_TAIL = auto()
    FAR_QUANTILE = auto()


@contextmanager
def error_rate(alpha: float) -> Iterator[None]:
    """Within this context intervals miss with probability `alpha`. Elsewhere they are two-sided at 95%."""
    token = _ERROR_RATE.set(alpha)
    try:
        yield
    finally:
        _ERROR_RATE.reset(token)


def current_error_rate() -> float:
    return _ERROR_RATE.get()


@dataclass(frozen=True)
class Estimate:
    """A value and its Monte Carlo error. Student's 95% interval runs from `low` to `high`.

    Parameters
    ----------
    value, stderr
        The estimate and its standard error.
    degrees_of_freedom
        Of that error.

    Examples
    --------
    >>> estimate = tc.Estimate(0.5123, 0.02)
    >>> print(estimate, round(estimate.low, 3))
    0.512 ± 0.02 0.473
    """

    value: float
    stderr: float
    degrees_of_freedom: float = field(default=np.inf, repr=False)

    def interval(self, among: int = 1) -> tuple[float, float]:
        """One of `among` intervals that hold together, by Bonferroni's inequality."""
        half_width = -float(special.stdtrit(self.degrees_of_freedom, _ERROR_RATE.get() / among / 2)) * self.stderr
        return self.value - half_width, self.value + half_width

    @property
    def weakness(self) -> Weakness | None:
        return None

    @property
    def low(self) -> float:
        return self.interval()[0]

    @property
    def high(self) -> float:
        return self.interval()[1]

    def scaled(self, factor: float) -> Estimate:
        return Estimate(float(factor * self.value), float(abs(factor) * self.stderr), self.degrees_of_freedom)

    def shifted(self, amount: float) -> Self:
        return replace(self, value=float(self.value + amount))

    def __str__(self) -> str:
        """With the digits that the error leaves meaningful."""
        known = 0 < self.stderr < np.inf and 0 < abs(self.value) < np.inf
        digits = np.floor(np.log10(abs(self.value))) - np.floor(np.log10(self.stderr)) + 2 if known else 4
        return f"{self.value:.{int(np.clip(digits, 1, 9))}g} ± {self.stderr:.2g}"


@dataclass(frozen=True)
class AsymmetricEstimate(Estimate):
    """An estimate whose interval is not Student's.

    `offsets(alpha)` gives the limits less the value, for an interval that misses with probability `alpha`.
    """

    offsets: Callable[[float], tuple[float, float]] = field(kw_only=True, repr=False, compare=False)
    cause: Weakness | None = field(default=None, kw_only=True, repr=False)

    @property
    def weakness(self) -> Weakness | None:
        return self.cause

    def interval(self, among: int = 1) -> tuple[float, float]:
        below, above = self.offsets(_ERROR_RATE.get() / among)
        return self.value + below, self.value + above

    def scaled(self, factor: float) -> AsymmetricEstimate:
        def offsets(alpha: float) -> tuple[float, float]:
            below, above = (factor * each for each in self.offsets(alpha)[:: 1 if factor >= 0 else -1])
            return below, above

        return replace(self, value=float(factor * self.value), stderr=float(abs(factor) * self.stderr), offsets=offsets)


def with_limits(
    estimate: Estimate, limits: Callable[[], Limits], weakness: Weakness | None = None
) -> AsymmetricEstimate:
    """The estimate with the interval that `limits` gives, at whatever error rate is in force when it is called."""

    @cache
    def offsets(alpha: float) -> tuple[float, float]:
        with error_rate(alpha), np.errstate(all="ignore"):
            low, high = limits()
            return (
                (0.0, 0.0)
                if low == high == estimate.value
                else (float(low - estimate.value), float(high - estimate.value))
            )

    return AsymmetricEstimate(
        estimate.value, estimate.stderr, estimate.degrees_of_freedom, offsets=offsets, cause=weakness
    )


def proportion(outcomes: ArrayLike, failed: int = 0) -> Estimate:
    """The share of these that are true, with its exact binomial interval. `failed` more may have gone either way."""
    successes, trials = int(np.count_nonzero(outcomes)), np.size(outcomes)
    share = successes / trials
    estimate = Estimate(share, float(np.sqrt(share * (1 - share) / trials)))
    return with_limits(
        estimate,
        lambda: (
            binomial_interval(successes, trials + failed)[0],
            binomial_interval(successes + failed, trials + failed)[1],
        ),
    )


def with_influence(value: float, influence: Array) -> Estimate:
    """The delta method: an estimate whose error is, to first order, the mean of independent `influence` terms."""
    return Estimate(float(value), float(influence.std(ddof=1) / np.sqrt(len(influence))), len(influence) - 1)


def combination(weights: Array, estimates: Sequence[Estimate], constant: float = 0.0) -> Estimate:
    """constant + Σ weight × estimate, for independent estimates, with Satterthwaite's degrees of freedom."""
    values, errors, freedoms = np.array([(each.value, each.stderr, each.degrees_of_freedom) for each in estimates]).T
    parts = (weights * errors) ** 2
    scatter = np.sum(parts**2 / freedoms)
    freedom = parts.sum() ** 2 / scatter if scatter > 0 else np.inf
    return Estimate(float(constant + weights @ values), float(np.sqrt(parts.sum())), float(freedom))


def square_root(square: Estimate) -> Estimate:
    """The root of an unbiased square, which may be negative. Unlike the delta method, the error stays finite at 0."""
    floored = max(square.value, 0.0)
    stderr = (np.sqrt(floored + 2 * square.stderr) - np.sqrt(floored)) / 2
    return Estimate(float(np.sqrt(floored)), float(stderr), square.degrees_of_freedom)


def jackknife(statistic: Callable[..., float], *columns: Array, blocks: Array, inflation: float = 1.0) -> Estimate:
    """`statistic(*columns)`, with an error from leaving out one block at a time, times `inflation`.

    Rows of one block may be dependent, as replicates on one random design are. Many blocks are pooled into groups,
    which keeps the cost linear in the rows.
    """
    blocks = np.unique(blocks, return_inverse=True)[1] % MOST_GROUPS
    labels = np.unique(blocks)
    if len(labels) < 2:
        return Estimate(float(statistic(*columns)) if len(labels) else np.nan, np.nan)
    left_out = np.array([statistic(*(column[blocks != label] for column in columns)) for label in labels])
    return skew_corrected(statistic(*columns), inflation * left_out)


def skew_corrected(value: float, left_out: Array, freedom: float = np.inf, terms: Array | None = None) -> Estimate:
    """The jackknife's estimate, from the values that a statistic takes without each block in turn.

    Each limit is the wider of Student's and Hall's, whose cubic transformation removes the skew of Student's statistic.
    A few blocks show the skew badly. So if the statistic is the mean of these `terms`, it is taken from them.
    """
    with np.errstate(all="ignore"):  # an infinite statistic has no error
        deviations = left_out[0] - left_out
        spread, skew = _spread_and_skew(deviations)
        stderr = spread * np.sqrt(len(deviations) - 1) if len(deviations) > 1 else np.nan
        size = float(len(deviations))
        if terms is not None and len(terms) > size:
            spread, skew = _spread_and_skew(terms)
            size = np.clip((spread / stderr) ** 2, size, len(terms))  # as many independent terms have this error
        skew *= (1 + min(SKEW_BIAS / size, MOST_SKEW_BIAS)) / np.sqrt(size)
    student = Estimate(float(value), float(stderr), min(len(left_out) - 1, freedom))
    if not abs(skew) > 1e-6:
        return student

    def limits() -> Limits:
        quantiles = np.array(Estimate(0.0, 1.0, student.degrees_of_freedom).interval()[::-1])
        low, high = value - stderr * 3 / skew * (np.cbrt(1 + skew * (quantiles - skew / 6)) - 1)
        return min(low, student.low), max(high, student.high)

    return with_limits(student, limits)


def _spread_and_skew(values: Array) -> tuple[float, float]:
    centred = values - values.mean()
    scale = np.abs(centred).max()  # their squares may overflow or underflow
    units = centred / scale if scale else centred
    return scale * np.sqrt(np.mean(units**2)), np.mean(units**3) / np.mean(units**2) ** 1.5


def ratio_of_means(numerator: Array, denominator: Array) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return numerator.mean() / denominator.mean()


def root_mean(squares: Array) -> float:
    return np.sqrt(squares.mean())


def binomial_interval(successes: int, trials: int, among: int = 1) -> tuple[float, float]:
    """The exact (Clopper-Pearson) interval for a probability."""
    low, high = binomial_limits(np.asarray(successes), trials, among)
    return float(low), float(high)


def binomial_limits(successes: Array, trials: int, among: int = 1) -> tuple[Array, Array]:
    tail = _ERROR_RATE.get() / among / 2
    low = special.betaincinv(np.maximum(successes, 1), trials - successes + 1, tail)
    high = special.betaincinv(successes + 1, np.maximum(trials - successes, 1), 1 - tail)
    return np.where(successes > 0, low, 0.0), np.where(successes < trials, high, 1.0)
