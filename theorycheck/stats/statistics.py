"""Statistics of a sample, with intervals that allow for skew, rare events, heavy tails and failed replicates.

Each comes with the values that it takes when one block is left out, so that any function of several can be jackknifed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from theorycheck.arrays import Array
from theorycheck.stats.estimate import (
    Estimate,
    Limits,
    Weakness,
    binomial_interval,
    current_error_rate,
    skew_corrected,
    with_limits,
)
from theorycheck.stats.tails import has_few_events, unseen_share

type StatisticName = Literal["mean", "rms", "median"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Observations:
    values: Array
    blocks: Array  # numbered from 0. The values in one block may be dependent
    failed: int = 0  # further replicates, whose values may be anywhere in the range
    range: Limits = (-np.inf, np.inf)
    event: float = 1.0  # the value of an event that was never seen, if all are 0
    is_exact: bool = False  # values that all agree hide no rare event
    inflation: float = 1.0  # of the standard error, for what all blocks share


@dataclass(frozen=True, eq=False)
class Statistic:
    estimate: Estimate
    left_out: Array  # one value for each block
    extremes: Limits  # the least and the greatest value that the failed replicates could have given it
    has_both_signs: bool = False  # its values have, so that it may truly be near 0

    def root(self) -> Statistic:
        def root(squares: Array | float | Limits) -> Array:
            return np.sqrt(np.maximum(squares, 0))

        def limits() -> Limits:
            return tuple(root(self.estimate.interval()))

        left_out = root(self.left_out)
        estimate = skew_corrected(float(root(self.estimate.value)), left_out)
        return Statistic(with_limits(estimate, limits, self.estimate.weakness), left_out, tuple(root(self.extremes)))


def mean(observed: Observations) -> Statistic:
    """A column of two values has exact binomial limits. Any other has the wider of Student's and Hall's."""
    values, count = observed.values, len(observed.values)
    value = value_of("mean", values)
    left_out = _linearised(value, values - value, observed)
    smooth, (least, most) = skew_corrected(value, left_out, terms=values), (values.min(), values.max())
    is_indicator = bool(np.all((values == 0) | (values == 1))) and not observed.is_exact
    low, high = observed.range

    weakness, unseen, pair = None, [0.0, 0.0], _two_values(observed, is_indicator)
    if pair is None and least < most and np.isfinite(value):
        for side, (signed, end) in enumerate(((-values, low), (values, high))):
            is_rare = has_few_events(signed)
            unseen[side] = np.inf if is_rare else 0.0 if np.isfinite(end) else unseen_share(signed)
            if np.isinf(unseen[side]):
                weakness = Weakness.RARE_EVENTS if is_rare else Weakness.HEAVY_TAIL

    def of_the_measured() -> Limits:
        if np.isinf(value):
            return value, value
        if pair is None:
            return smooth.low - unseen[0], smooth.high + unseen[1]
        if least == most and not is_indicator:  # an event that was never seen might lie on either side
            reach = (pair[1] - pair[0]) * binomial_interval(0, count)[1]
            return value - reach, value + reach
        shares = binomial_interval(int(np.sum(values == pair[1])), count)
        exact = tuple(sorted(pair[0] + (pair[1] - pair[0]) * each for each in shares))
        return _widest(exact, smooth.interval()) if _is_clustered(observed) else exact

    def with_failed(limits: Limits) -> Limits:
        share = observed.failed / (count + observed.failed)
        ends = zip(np.clip(limits, low, high), (low, high), strict=True)
        return tuple((1 - share) * limit + share * end if share else limit for limit, end in ends)

    weakness = Weakness.RARE_EVENTS if pair is not None and least == most else weakness
    estimate = with_limits(smooth, lambda: with_failed(of_the_measured()), weakness)
    return Statistic(estimate, left_out, with_failed((value, value)), bool(least < 0 < most))


def _two_values(observed: Observations, is_indicator: bool) -> Limits | None:
    """Those of a column that seems to have no others. A constant is taken to hide an event of its own size."""
    values, least, most = observed.values, observed.values.min(), observed.values.max()
    if is_indicator:
        return 0.0, 1.0 if most else observed.event
    if least == most:
        return None if observed.is_exact or np.isinf(least) else (0.0, abs(least))
    counts = np.sum(values == least), np.sum(values == most)
    return (least, most) if sum(counts) == len(values) and min(counts) > 1 and np.isfinite(most - least) else None


def root_mean_square(observed: Observations) -> Statistic:
    squares = replace(observed, values=observed.values**2, event=observed.event**2)
    return mean(replace(squares, range=(0, max(np.square(observed.range))))).root()


def variance(observed: Observations) -> Statistic:
    values, (low, high) = observed.values, observed.range
    squares = (values - value_of("mean", values)) ** 2 * len(values) / max(len(values) - 1, 1)
    return mean(replace(observed, values=squares, event=observed.event**2, range=(0, (high - low) ** 2)))


def standard_deviation(observed: Observations) -> Statistic:
    return variance(observed).root()


def quantile(observed: Observations, level: float = 0.5) -> Statistic:
    """Its limits are order statistics. Its jackknife is inconsistent, so that of its linear approximation stands in."""
    values, failed = observed.values, observed.failed
    reach = special.ndtri(0.995) * np.sqrt(level * (1 - level) / len(values))
    levels = np.clip([level - reach, level, level + reach], 0, 1)
    low, middle, high = (_quantile(values, each) for each in levels)
    influence = (high - low) / (levels[2] - levels[0]) * ((values > middle) + (values == middle) / 2)
    left_out = _linearised(middle, influence - influence.mean(), observed)
    smooth = skew_corrected(middle, left_out)
    smooth = Estimate(middle, smooth.stderr, min(smooth.degrees_of_freedom, np.sqrt(len(values))))
    ordered, total = np.concatenate([observed.range[:1], np.sort(values), observed.range[1:]]), len(values) + failed

    def between(first: int, last: int) -> Limits:
        """These order statistics of all replicates, from 1, with the failed ones first below and then above."""
        return ordered[np.clip(first - failed, 0, len(values) + 1)], ordered[np.clip(last, 0, len(values) + 1)]

    def limits() -> Limits:
        if observed.is_exact and values.min() == values.max():
            return middle, middle
        tail = current_error_rate() / 2
        exact = between(_binomial_quantile(tail, total, level), total + 1 - _binomial_quantile(tail, total, 1 - level))
        return _widest(exact, smooth.interval()) if _is_clustered(observed) else exact

    is_far = max(level, 1 - level) ** total > current_error_rate() / 2
    extremes = between(int(level * total), int(level * total) + 1) if failed else (middle, middle)
    return Statistic(
        with_limits(smooth, limits, Weakness.FAR_QUANTILE if is_far else None),
        left_out,
        extremes,
        bool(values.min() < 0 < values.max()),
    )


def value_of(name: str, values: Array, level: float = 0.5) -> float:
    """A statistic without its error."""
    match name:
        case "mean":  # taken from the first value, a constant has no error, not even of rounding
            return float(values[0] + np.mean(values - values[0]) if np.isfinite(values[0]) else values.mean())
        case "rms":
            return float(np.sqrt(value_of("mean", values**2)))
        case "var":
            return value_of("mean", (values - value_of("mean", values)) ** 2) * len(values) / max(len(values) - 1, 1)
        case "sd":
            return float(np.sqrt(value_of("var", values)))
    return _quantile(values, level)


def _quantile(values: Array, level: float) -> float:
    """Nothing can be interpolated next to an infinite value."""
    return float(np.quantile(values, level, method="linear" if np.isfinite(values).all() else "inverted_cdf"))


def _binomial_quantile(tail: float, trials: int, chance: float) -> int:
    """The largest k such that fewer than k successes have a probability of at most `tail`."""
    return 0 if (1 - chance) ** trials > tail else int(special.bdtrik(tail, trials, chance) + 1e-9) + 1


def _linearised(value: float, influence: Array, observed: Observations) -> Array:
    """The values without each block, of a statistic whose error is the mean of these centred terms."""
    blocks = observed.blocks
    return value - observed.inflation * np.bincount(blocks, influence) / (len(blocks) - np.bincount(blocks))


def _is_clustered(observed: Observations) -> bool:
    """Exact limits take the values to be independent."""
    return observed.blocks.max() + 1 < len(observed.blocks) or observed.inflation > 1


def _widest(first: Limits, second: Limits) -> Limits:
    return np.fmin(first[0], second[0]), np.fmax(first[1], second[1])


STATISTICS: dict[str, Callable[..., Statistic]] = {
    "mean": mean,
    "rms": root_mean_square,
    "median": quantile,
    "var": variance,
    "sd": standard_deviation,
    "quantile": quantile,
}
