"""One step of Spokoiny (2020): draw from the prior, weight by exp L, move to the weighted mean."""

from collections.abc import Callable

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.result import Step, WeightedSample

BISECTIONS = 20


def weighted_step(
    function: Callable[[Array], Array],
    prior_mean: Array,
    prior_sd: Array,
    draws: int,
    rng: np.random.Generator,
    *,
    tempering: float = 0.0,
    trim: float = 0.0,
) -> Step:
    """Estimate the mean of the posterior ∝ exp L × prior. `effective_draws` is 0 if no weights can be formed.

    `tempering` scales L down until that share of the draws inside the domain is effective. `trim` cuts that share of
    the weight from each tail of each coordinate.
    """
    moves = prior_sd * rng.standard_normal((draws, len(prior_mean)))
    values = function(prior_mean + moves)
    if not np.isfinite(values.max()):
        return Step(prior_mean, prior_sd, prior_mean, 0.0)
    power = tempered_power(values, tempering) if tempering else 1.0
    return weigh(prior_mean, np.diag(prior_sd**2), moves, values, power=power, trim=trim)


def weigh(
    prior_mean: Array, prior_covariance: Array, moves: Array, values: Array, *, power: float, trim: float
) -> Step:
    """The step to the mean of the draws `prior_mean + moves`, weighted by exp(power × values)."""
    # The draws carry the prior already. The weights exp L_k of Spokoiny (2020) would count it twice.
    weights = np.exp(power * (values - values.max()))
    weights /= weights.sum()
    return Step(
        prior_mean=prior_mean,
        prior_sd=np.sqrt(np.diag(prior_covariance)),
        mean=prior_mean + (_trimmed_mean(moves, weights, trim) if trim else weights @ moves),
        effective_draws=_effective_draws(weights),
        power=power,
        sample=WeightedSample(
            draws=prior_mean + moves, weights=weights, prior_mean=prior_mean, prior_covariance=prior_covariance
        ),
    )


def tempered_power(values: Array, share: float, most: float = 1.0) -> float:
    """The largest power, up to `most`, that leaves this share of the draws inside the domain effective."""
    log_weights = values[np.isfinite(values)] - values.max()

    def is_even(log_power: float) -> bool:
        return _effective_draws(np.exp(np.exp(log_power) * log_weights)) >= share * len(log_weights)

    high = float(np.log(most))
    if is_even(high):
        return most
    low = float(np.log(0.1 / -log_weights.min()))  # weights within 10% of each other are even enough
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_even(middle) else (low, middle)
    return float(np.exp(low))


def _effective_draws(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _trimmed_mean(points: Array, weights: Array, trim: float) -> Array:
    """Each coordinate's weighted mean between its quantiles at `trim` and 1 - `trim`."""
    order = points.argsort(axis=0)
    kept = np.diff(np.clip(weights[order].cumsum(axis=0), trim, 1 - trim), axis=0, prepend=trim)
    return (kept * np.take_along_axis(points, order, axis=0)).sum(axis=0) / (1 - 2 * trim)
