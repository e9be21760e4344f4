"""The talk's procedure: draw from the prior, weight by exp L, move to the weighted mean, shrink the prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.optimizers.diagnosis import end_if_no_maximum, is_noisy, measure_noise
from theorycheck.optimizers.regression.inspection import inspect
from theorycheck.optimizers.regression.method import regression_steps
from theorycheck.optimizers.regression.ridges import silently
from theorycheck.optimizers.regression.stencil import REDRAW_SHRINK, REDRAWS
from theorycheck.optimizers.result import Ending, Status, Step, Steps
from theorycheck.optimizers.search import Gaussian, Search

# With weights this even the prior outweighs L, and further steps hardly move the mean.
FINAL_EFFECTIVE_SHARE = 0.95
COVARIANCE_ACCURACY = 0.01
BISECTIONS = 20


@dataclass(frozen=True)
class Schedule:
    """The options of `method="weights"`. The defaults are the talk's plain procedure."""

    draws: int = 1000
    shrink: float = 0.7
    tempering: float = 0.0
    trim: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.draws, int | np.integer) or self.draws < 2:
            raise InputError(f"draws is {self.draws!r}, but must be a whole number, at least 2")
        if not 0 < self.shrink < 1:
            raise InputError(f"shrink is {self.shrink}, but must be between 0 and 1")
        for name, share, limit in ("tempering", self.tempering, 0.9), ("trim", self.trim, 0.5):
            if not 0 <= share < limit:
                raise InputError(f"{name} is {share}, but must be at least 0 and below {limit}")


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
    # The draws carry the prior already. The slide's weights exp L_k would count it twice.
    log_weights = values - values.max()
    power = _tempered_power(log_weights[np.isfinite(log_weights)], tempering) if tempering else 1.0
    weights = np.exp(power * log_weights)
    weights /= weights.sum()
    move = _trimmed_mean(moves, weights, trim) if trim else weights @ moves
    return Step(prior_mean, prior_sd, prior_mean + move, _effective_draws(weights), power=power)


def weighted_steps(search: Search, gaussian: Gaussian, schedule: Schedule) -> Steps:
    """Steps whose prior sd falls geometrically, until the weights are nearly equal."""
    mean, value, sd, redraws = gaussian.mean, gaussian.value, search.scale, 0
    while True:
        step = weighted_step(
            search.objective, mean, sd, schedule.draws, search.rng, tempering=schedule.tempering, trim=schedule.trim
        )
        landed = search.objective.at(step.mean) if step.effective_draws else -np.inf
        if landed == -np.inf:
            if redraws == REDRAWS:
                return Ending(Status.BOUNDARY)
            sd, redraws = REDRAW_SHRINK * sd, redraws + 1
            continue
        mean, value, redraws = step.mean, landed, 0
        yield replace(step, value=value, evaluations=search.objective.evaluations)
        # Noise keeps the weights uneven, however narrow the prior.
        if step.effective_draws >= FINAL_EFFECTIVE_SHARE * schedule.draws or search.extent(sd, mean) < 1e-14:
            return _inspect_end(search, Gaussian(mean, value, np.diag(sd)))
        sd = schedule.shrink * sd


def _inspect_end(search: Search, gaussian: Gaussian) -> Ending:
    """Even weights also occur in a stall far from the maximum. A Newton step tells the two apart."""
    gaussian = measure_noise(search, gaussian)
    if is_noisy(gaussian):
        return Ending(Status.NOISY)
    inspection = inspect(search, gaussian, COVARIANCE_ACCURACY)
    if inspection.is_quadratic:
        # A posterior wider than the first prior says little: every point within reach is near its mode, and the steps
        # cover only this share of the way there.
        share = min(1.0, 1 / np.linalg.norm(inspection.gaussian.axes / search.scale, ord=2) ** 2)
        if inspection.distance > share * search.tolerance:
            return inspection.ending(Status.STALLED)
        # Beside a curved ridge or an inflection the function is concave too. Only going on to the mode tells.
        at_the_mode = silently(regression_steps(replace(search, tolerance=COVARIANCE_ACCURACY), inspection.gaussian))
        has_a_mode = at_the_mode.status in {Status.CONVERGED, Status.IMPRECISE}
        return inspection.ending(Status.CONVERGED) if has_a_mode else replace(at_the_mode, covariance=None)
    end_if_no_maximum(search, inspection.gaussian)
    return Ending(Status.STALLED if inspection.curves_upward else Status.NOT_SMOOTH)


def _effective_draws(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _tempered_power(log_weights: Array, share: float) -> float:
    """The largest power, up to 1, that leaves this share of the draws effective. Their number falls with the power."""

    def is_even(log_power: float) -> bool:
        return _effective_draws(np.exp(np.exp(log_power) * log_weights)) >= share * len(log_weights)

    if is_even(0.0):
        return 1.0
    low, high = float(np.log(0.1 / -log_weights.min())), 0.0  # weights within 10% of each other are even enough
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_even(middle) else (low, middle)
    return float(np.exp(low))


def _trimmed_mean(points: Array, weights: Array, trim: float) -> Array:
    """Each coordinate's weighted mean between its quantiles at `trim` and 1 - `trim`."""
    order = points.argsort(axis=0)
    kept = np.diff(np.clip(weights[order].cumsum(axis=0), trim, 1 - trim), axis=0, prepend=trim)
    return (kept * np.take_along_axis(points, order, axis=0)).sum(axis=0) / (1 - 2 * trim)
