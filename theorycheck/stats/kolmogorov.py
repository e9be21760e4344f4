"""The Kolmogorov distance between a sample's law and a stated one, which may have atoms."""

import numpy as np

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, binomial_limits, current_error_rate, with_limits


def band(count: int, among: int = 1) -> float:
    """How far an empirical distribution function strays from the true one, anywhere (Dvoretzky-Kiefer-Wolfowitz)."""
    return float(np.sqrt(np.log(2 * among / current_error_rate()) / (2 * count)))


def distance(values: Array, at: Array, below: Array) -> Estimate:
    """The sample's distance, and limits for the true one. The stated law gives P(X ≤ value) and P(X < value).

    The lower limit must hold wherever the sample happened to stray. The upper one need hold only at the point where the
    true distance is attained, so there pointwise limits serve, which are tighter.
    """
    ordered = np.sort(values)
    up_to, short_of = (np.searchsorted(ordered, values, side) for side in ("right", "left"))
    found = float(max(np.max(up_to / len(values) - at), np.max(below - short_of / len(values))))

    def limits() -> tuple[float, float]:
        excess = binomial_limits(np.append(up_to, 0), len(values))[1] - np.append(at, 0)
        deficit = np.append(below, 1) - binomial_limits(np.append(short_of, len(values)), len(values))[0]
        return max(found - band(len(values)), 0.0), float(max(excess.max(), deficit.max()))

    return with_limits(Estimate(found, 0.5 / np.sqrt(len(values))), limits)
