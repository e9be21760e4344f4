"""How far to go along a Newton step."""

from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.search import Gaussian, Search

TRIALS = 25
SUFFICIENT_RISE = 0.05  # of the rise that the slope promises
SLACK = 0.35  # a relative error of length that is not worth another trial in one dimension
FIRST_EXTENT = 2.0  # a flat quadratic can ask for a step so long that the function overflows


@dataclass(frozen=True)
class Landing:
    """The best multiple of the step, or 0 if none rose, and the value there."""

    length: float
    value: float
    left_domain: bool


def line_search(search: Search, origin: Gaussian, move: Array, slope: float, shortest: float) -> Landing:
    """Go to the top of the parabola that has the origin's value and `slope` and passes through the last trial; repeat.

    The slope was measured over about `shortest` times the move, and says nothing about anything shorter.
    """
    # A trial costs one value and a gradient p of them, so a better length is worth more in high dimension.
    slack = SLACK / np.sqrt(search.dimension)
    length = min(1.0, FIRST_EXTENT / search.extent(move, origin.mean))
    best_length, best_value, left_domain = 0.0, origin.value, False
    for trial in range(TRIALS):
        value = search.objective.at(origin.mean + length * move)
        left_domain |= value == -np.inf
        bend = 2 * (origin.value + length * slope - value) / length**2
        if trial == 0 and -bend * shortest > slope:
            break  # the upward bend alone accounts for the measured slope: the origin is a saddle
        top = slope / bend if bend > 0 else np.inf
        if value > max(best_value, origin.value + SUFFICIENT_RISE * length * slope):
            best_length, best_value = length, value
            if abs(top / length - 1) < slack:
                break
        elif best_length > 0:
            break
        length = min(max(top, 0.1 * length), 10 * length)
        if length < shortest:
            break
    return Landing(best_length, best_value, left_domain)
