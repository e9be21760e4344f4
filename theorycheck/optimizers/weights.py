"""The talk's procedure: draw from the prior, weight by exp L, move to the weighted mean, shrink the prior."""

from collections.abc import Callable, Iterator

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.result import Step

# With weights this even the prior outweighs L, and further steps hardly move the mean.
FINAL_EFFECTIVE_SHARE = 0.95


def weighted_step(
    function: Callable[[Array], Array], prior_mean: Array, prior_sd: Array, draws: int, rng: np.random.Generator
) -> Step:
    """Estimate the mean of the posterior ∝ exp L × prior. `effective_draws` is 0 if no weights can be formed."""
    moves = prior_sd * rng.standard_normal((draws, len(prior_mean)))
    values = function(prior_mean + moves)
    if not np.isfinite(values.max()):
        return Step(prior_mean, prior_sd, prior_mean, 0.0)
    # The draws carry the prior already. The slide's weights exp L_k would count it twice.
    weights = np.exp(values - values.max())
    weights /= weights.sum()
    return Step(prior_mean, prior_sd, prior_mean + weights @ moves, float(1 / (weights @ weights)))


def weighted_steps(
    function: Callable[[Array], Array], start: Array, scale: Array, draws: int, shrink: float, rng: np.random.Generator
) -> Iterator[Step]:
    """Steps whose prior sd falls geometrically, until the weights are nearly equal or cannot be formed."""
    while True:
        step = weighted_step(function, start, scale, draws, rng)
        yield step
        if not 0 < step.effective_draws < FINAL_EFFECTIVE_SHARE * draws:
            return
        start, scale = step.mean, shrink * scale
