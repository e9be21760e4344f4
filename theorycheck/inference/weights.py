"""Whether importance weights can be trusted."""

import numpy as np

from theorycheck.arrays import Array

LEAST_EFFECTIVE_DRAWS = 50
HEAVIEST_TAIL = 0.7  # Pareto k̂
HARMLESS_WEIGHT = 10.0  # times the mean weight


def effective_draws(log_weights: Array) -> float:
    """Kish's effective sample size."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / np.sum(weights**2))


def pareto_k(log_weights: Array) -> float:
    """The shape of the weights' upper tail; infinite if it cannot be fitted."""
    from arviz_stats.base import array_stats  # slow to import, and needed only for uneven weights

    try:
        with np.errstate(all="ignore"):
            shape = float(array_stats.psislw(-log_weights)[1])  # it negates its argument
    except ValueError:
        return np.inf
    return shape if np.isfinite(shape) else np.inf


def are_reliable(log_weights: Array) -> bool:
    """k̂ is blind to scale and to underflow, so the size of the weights is checked first."""
    if not np.isfinite(log_weights.max()) or effective_draws(log_weights) < LEAST_EFFECTIVE_DRAWS:
        return False
    largest_over_mean = 1 / np.exp(log_weights - log_weights.max()).mean()
    return bool(largest_over_mean < HARMLESS_WEIGHT or pareto_k(log_weights) < HEAVIEST_TAIL)
