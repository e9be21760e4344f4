"""Whether a slope lasts, or dies away as a quantity nears a plateau.

A stray logarithm also has falling slopes, but they fall only as 1/log n. So each local slope is multiplied by the log
of the size at the middle of its step. That product stays level under a logarithm, and falls towards a plateau.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, error_rate
from theorycheck.stats.exponents import PowerLaw

STEP = np.log(4)  # shorter steps are joined, where the grid is long enough
LEAST_STEP = np.log(1.4)
LEVELLING = 0.85  # the last product over the one before. On exact curves plateaus gave up to 0.77, logarithms from 0.92
LEAST_POWER = 0.5  # of a stray logarithm, which is also its product
STEEPEST = 0.95  # a factor 1 + c/n has slopes below 1, and near 1 it is a power law for all that can be seen
CLEARLY, SOMEWHAT = 1.645, 1.0  # standard errors
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Trend:
    """The last two steps along an axis. Each slope is given by its weights on the cells of `law`."""

    law: PowerLaw
    previous: Array
    last: Array
    middles: tuple[float, float]  # the logarithm of the size, at the middle of each step
    lengths: tuple[float, float]  # of the steps, in the units of the slopes

    @classmethod
    def of(cls, law: PowerLaw, direction: Mapping[str, float], axis: str, cells: Array | None = None) -> Self | None:
        """Of the slope in `direction`, on these cells or on all. None unless they have two steps in `axis`."""
        logs = np.sign(direction[axis]) * np.log(law.sizes[axis])
        cells = np.full(law.count, True) if cells is None else cells
        if (knots := _knots(np.unique(logs[cells]))) is None:
            return None
        first, middle, last = knots
        steps = [cells & (start <= logs) & (logs <= end) for start, end in ((first, middle), (middle, last))]
        before, after = (law.weights(direction, step) for step in steps)
        if before is None or after is None:
            return None
        # Where a size is below 2 its logarithm depends on the units, so the first is then taken to be 2.
        shift = max(0.0, np.log(2) - first)
        middles = (first + middle) / 2 + shift, (middle + last) / 2 + shift
        lengths = (middle - first) / abs(direction[axis]), (last - middle) / abs(direction[axis])
        return cls(law=law, previous=before, last=after, middles=middles, lengths=lengths)

    def is_levelling_off(self, sign: int, margin: float) -> bool:
        """Whether the slope, which has this sign on the whole, may end within the margin of 0.

        The lower the error rate in force, the more readily that is granted, since it withholds a violation.
        """
        with error_rate(0.05):
            usual = Estimate(0.0, 1.0).high
        caution = max(Estimate(0.0, 1.0).high - usual, 0)
        last, fall = (self.law.combined(sign * each) for each in (self.last, self.previous - self.last))
        if not _exceeds(last, SOMEWHAT + caution, level=margin):
            return True
        if not _exceeds(fall, CLEARLY - caution):
            return False
        previous = self.law.combined(sign * self.previous).value
        if previous < STEEPEST and not _exceeds(self._beyond_a_correction(sign), CLEARLY + caution):
            return True
        # Noise may hide which way the product goes. Then its size tells: is it that of a logarithm at all?
        is_slight = not _exceeds(last.scaled(self.middles[1]), CLEARLY + caution, level=LEAST_POWER)
        return _exceeds(self.shortfall(sign), SOMEWHAT - caution) or (is_slight and not self.is_persistent(sign))

    def is_persistent(self, sign: int) -> bool:
        """Whether the slope is seen to fall no faster than a logarithm's."""
        return _exceeds(self.shortfall(sign).scaled(-1), CLEARLY)

    def _beyond_a_correction(self, sign: int) -> Estimate:
        """The last slope, less the one that a factor 1 + c/n would have there, with c fitted to the step before."""
        first, second = self.lengths

        def continued(slope: float) -> float:
            gain = np.exp(max(slope, 0) * first)
            share = (gain - 1) / np.expm1(first)  # of c/n in the factor, between the steps
            return float(-np.log1p(share * np.expm1(-second)) / second)

        slope, step = self.law.combined(sign * self.previous).value, 1e-6
        gradient = (continued(slope + step) - continued(slope - step)) / (2 * step)
        return self.law.combined(sign * (self.last - gradient * self.previous)).shifted(
            gradient * slope - continued(slope)
        )

    def shortfall(self, sign: int) -> Estimate:
        """How far the last product is below `LEVELLING` times the one before."""
        return self.law.combined(sign * (LEVELLING * self.middles[0] * self.previous - self.middles[1] * self.last))


def _exceeds(estimate: Estimate, errors: float, level: float = 0) -> bool:
    return estimate.value > level + errors * estimate.stderr + ROUNDING


def _knots(logs: Array) -> tuple[float, float, float] | None:
    """The ends of the last two steps."""
    if len(logs) < 3:
        return None
    middle = logs[logs <= logs[-1] - STEP + ROUNDING].max(initial=logs[0])
    if middle - logs[0] < LEAST_STEP:
        middle = logs[1:-1][np.argmin(np.abs(logs[1:-1] - (logs[0] + logs[-1]) / 2))]
    first = logs[logs <= middle - STEP + ROUNDING].max(initial=logs[0])
    return (first, middle, logs[-1]) if min(middle - first, logs[-1] - middle) >= LEAST_STEP else None
