"""The ranges of a search, each as a map from [0, 1] to the values of an axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from theorycheck.engine.cells import Value
from theorycheck.engine.config.grid import Grid
from theorycheck.errors import InputError

WIDE = 10  # a positive range that spans this factor is searched in logarithms
BEYOND = 0.02  # of the way at each end stands for the end itself, where worst cases often lie
DIGITS = 4  # of the range's width, so that a cell reads well


@dataclass(frozen=True)
class Choices:
    values: Sequence[Value]

    def at(self, place: float) -> Value:
        return self.values[min(int(place * len(self.values)), len(self.values) - 1)]


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    whole: bool

    def at(self, place: float) -> Value:
        share = float(np.clip((place - BEYOND) / (1 - 2 * BEYOND), 0, 1))
        wide = 0 < WIDE * self.low <= self.high
        value = self.low * (self.high / self.low) ** share if wide else self.low + share * (self.high - self.low)
        if self.whole:
            return round(value)
        decimals = DIGITS - int(np.log10(value if wide else self.high - self.low) // 1) - 1
        return min(max(round(value, decimals), self.low), self.high)


Range = Choices | Interval


def ranges_of(given: Mapping[str, Any], grid: Grid) -> dict[str, Range]:
    """An axis that is given no range is searched among the values that the grid lists."""
    if not isinstance(given, Mapping) or not given:
        raise InputError("ranges must give the two ends of one or more axes, as in {'n': (30, 3000)}")
    ranges: dict[str, Range] = {axis: Choices(values) for axis, values in grid.listed.items() if len(values) > 1}
    for axis, ends in given.items():
        match ends:
            case [str(), *_] if all(isinstance(each, str) for each in ends):
                ranges[axis] = Choices(list(ends))
            case [Real() as low, Real() as high] if -np.inf < float(low) < float(high) < np.inf:
                ranges[axis] = Interval(float(low), float(high), all(isinstance(each, Integral) for each in ends))
            case _:
                raise InputError(f"the range of {axis} must be a lower and a higher number, or labels, not {ends!r}")
    return ranges
