"""The Kolmogorov distance between a sample's law and a stated one, which may have atoms."""

from typing import Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, binomial_limits, current_error_rate, with_limits

GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly
KNOTS = 257
ROUNDING = 1e-9  # on a lattice of step 1


def band(count: int, among: int = 1) -> float:
    """How far an empirical distribution function strays from the true one, anywhere (Dvoretzky-Kiefer-Wolfowitz)."""
    return float(np.sqrt(np.log(2 * among / current_error_rate()) / (2 * count)))


def probabilities(law: Any, values: Array) -> tuple[Array, Array]:
    """P(X ≤ value) and P(X < value), under a law of scipy.stats. A value that misses an atom by rounding is on it."""
    centre = law.median() if hasattr(law, "pmf") and not hasattr(getattr(law, "dist", law), "xk") else None
    if centre is None or not np.any(np.fmax(law.pmf(centre), law.pmf(centre + ROUNDING)) > 0):
        nudge = 1e-13 * np.nan_to_num(np.abs(values), posinf=0) + 1e-300
        return law.cdf(values + nudge), law.cdf(values - nudge)

    # Between the points of their lattice, some of scipy's distribution functions interpolate or are not a number.
    def up_to(steps: Array) -> Array:
        return np.fmax(law.cdf(centre + steps), law.cdf(centre + steps + ROUNDING))

    reach = ROUNDING * np.maximum(1, 1e-4 * np.nan_to_num(np.abs(values), posinf=0))
    return up_to(np.floor(values - centre + reach)), up_to(np.ceil(values - centre - reach) - 1)


def distance(at: Array, below: Array, failed: int = 0) -> Estimate:
    """The sample's distance, with limits for the true one. For each value, the stated law gives P(X ≤ x) and P(X < x).

    Each value is spread over its atom, which makes them uniform under the stated law, even if its parameters differ
    between them. The lower limit must hold wherever the sample happened to stray. The upper one need hold only at the
    point where the true distance is attained, so there pointwise limits serve, which are tighter.
    """
    order, count = np.lexsort((at, below)), len(at)
    levels = np.sort(below[order] + (at - below)[order] * (np.arange(1, count + 1) * GOLDEN % 1))
    ranks = np.arange(count + 1)
    found = float(max(np.max(ranks[1:] / count - levels), np.max(levels - ranks[:-1] / count)))
    unknown = failed / (count + failed)

    def limits() -> tuple[float, float]:
        # The limits change smoothly with the rank, so a few hundred of them serve.
        knots = np.unique(np.rint(count * np.sin(np.linspace(0, np.pi / 2, KNOTS)) ** 2))
        low, high = (np.interp(ranks, knots, each) for each in binomial_limits(knots, count))
        upper = max(np.max(high - np.append(0, levels)), np.max(np.append(levels, 1) - low))
        return max((1 - unknown) * (found - band(count)) - unknown, 0.0), min((1 - unknown) * upper + unknown, 1.0)

    return with_limits(Estimate(found, 0.5 / np.sqrt(count)), limits)
