"""log E exp f(g) for a standard normal vector g, where exp f may be far too peaked for plain averaging."""

from collections.abc import Callable

import numpy as np
from scipy import special

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, with_influence

ISLANDS = 64
LEAST_EFFECTIVE_SHARE = 0.5
MOVES_PER_STAGE = 10
MAX_STAGES = 100
SLOWEST_RISE = 0.02


def log_mean_exp(function: Callable[[Array], Array], dimension: int, draws: int, rng: np.random.Generator) -> Estimate:
    """Sequential Monte Carlo through the powers of exp f. With even weights it is one plain average.

    The particles live on islands that never mix, and the spread between the islands gives the error.
    """
    particles = rng.standard_normal((ISLANDS, max(draws // ISLANDS, 2), dimension))

    def evaluate(points: Array) -> Array:
        return function(points.reshape(-1, dimension)).reshape(points.shape[:2])

    values, log_totals, power, stride = evaluate(particles), np.zeros(ISLANDS), 0.0, 0.5
    for _ in range(MAX_STAGES):
        if not np.isfinite(values.max(axis=1)).all():
            break
        increment = _largest_increment(values, 1 - power)
        log_totals += special.logsumexp(increment * values, axis=1) - np.log(values.shape[1])
        if increment == 1 - power:
            totals = np.exp(log_totals - log_totals.max())
            return with_influence(log_totals.max() + np.log(totals.mean()), totals / totals.mean())
        if increment < SLOWEST_RISE * power:
            break  # the islands are stuck on peaks of very different heights
        power += increment
        survivors = np.arange(ISLANDS)[:, None], _resample(increment * values, rng)
        particles, values = particles[survivors], values[survivors]
        for _ in range(MOVES_PER_STAGE):
            # This proposal keeps the normal law, so only f decides on it.
            proposed = np.sqrt(1 - stride**2) * particles + stride * rng.standard_normal(particles.shape)
            proposed_values = evaluate(proposed)
            accepted = power * (proposed_values - values) > -rng.standard_exponential(values.shape)
            particles[accepted], values[accepted] = proposed[accepted], proposed_values[accepted]
            stride = min(1.0, stride * np.exp(accepted.mean() - 0.3))
    return Estimate(np.nan, np.inf)


def _largest_increment(values: Array, increment: float) -> float:
    possible = values[np.isfinite(values)]
    while 1 / np.sum(special.softmax(increment * possible) ** 2) < LEAST_EFFECTIVE_SHARE * len(possible):
        increment *= 0.7
    return increment


def _resample(log_weights: Array, rng: np.random.Generator) -> Array:
    """Systematic resampling, within each row."""
    count = log_weights.shape[1]
    edges = np.cumsum(special.softmax(log_weights, axis=1), axis=1)
    return np.array([np.searchsorted(row[:-1], (rng.random() + np.arange(count)) / count) for row in edges])
