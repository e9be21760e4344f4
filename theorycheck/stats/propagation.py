"""The estimate of a function of several statistics of one sample."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from theorycheck.stats.estimate import Estimate, Limits, skew_corrected, with_limits
from theorycheck.stats.statistics import Statistic

type Function = Callable[[dict[str, Any]], Any]  # of the statistics by name, as numbers or arrays
STEPS = np.linspace(0, 1, 33)  # across an interval, on which a function need not be monotone
POLE = 1e100  # a function has one where it passes this


def propagate(function: Function, statistics: Mapping[str, Statistic]) -> Estimate:
    """A function of one statistic inherits its interval. That of several has the jackknife's, with Hall's correction.

    The jackknife cannot see a tail, a failure or an event that never came, so what each statistic's own interval has
    beyond its jackknife's is added.
    """
    value = float(function({key: each.estimate.value for key, each in statistics.items()}))
    left_out = np.asarray(function({key: each.left_out for key, each in statistics.items()}), dtype=float)
    freedom = min(each.estimate.degrees_of_freedom for each in statistics.values())
    smooth = skew_corrected(value, left_out, freedom)

    def beyond_the_jackknife(own: Statistic) -> Limits:
        plain, (low, high) = skew_corrected(own.estimate.value, own.left_out), own.estimate.interval()
        return plain.value + np.fmin(low - plain.low, 0), plain.value + np.fmax(high - plain.high, 0)

    def across_zero(own: Statistic) -> Limits:
        """No linear error shows a denominator that may be 0."""
        low, high = own.estimate.interval()
        return (low, high) if own.has_both_signs and low < 0 < high else (own.estimate.value,) * 2

    def limits() -> Limits:
        if len(statistics) == 1:
            return span(function, statistics, lambda own: own.estimate.interval())
        low, high = span(function, statistics, beyond_the_jackknife)
        least, most = span(function, statistics, across_zero)
        return (
            -np.inf if least < -POLE else smooth.low + low - value,
            np.inf if most > POLE else smooth.high + high - value,
        )

    weakness = next(filter(None, (each.estimate.weakness for each in statistics.values())), None)
    return with_limits(smooth, limits, weakness)


def span(function: Function, statistics: Mapping[str, Statistic], ends: Callable[[Statistic], Limits]) -> Limits:
    """The least and the greatest value of the function, to first order, as each statistic moves between its ends."""
    values = {key: each.estimate.value for key, each in statistics.items()}
    low = high = centre = float(function(values))
    for key, each in statistics.items():
        first, last = ends(each)
        if np.isnan([first, last]).any():
            return np.nan, np.nan
        if first == last == values[key]:
            continue
        # Many functions turn or have a pole at 0.
        tried = [first, last, values[key], *[-1e-300, 1e-300] * bool(first < 0 < last)]
        inner = first + STEPS * (last - first) if np.isfinite(last - first) else []
        found = np.asarray(function(values | {key: np.array([*tried, *inner])}), dtype=float)
        low, high = low + np.fmin.reduce(found) - centre, high + np.fmax.reduce(found) - centre
    return (centre, centre) if np.isinf(centre) else (low, high)
