"""Weighted steps whose weights set the pace.

Each step raises the likelihood to the power that keeps a fixed share of the draws effective. The next prior takes its
shape from the weighted covariance, and its size from how far the weighted mean moved. The draws come in antithetic
pairs, so the Monte Carlo error of a move fades with the move itself.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.regression.inspection import Inspection
from theorycheck.optimizers.regression.stencil import REDRAW_SHRINK, REDRAWS
from theorycheck.optimizers.result import EarlyEndError, Status, Step, Steps
from theorycheck.optimizers.schedules.ending import NARROWEST_EXTENT, inspect_end
from theorycheck.optimizers.search import Gaussian, Search
from theorycheck.optimizers.weights import tempered_power, weigh

HIGHEST_POWER = 1e30
MOVE_SHARE = 0.5  # of the weights' unevenness that should come from the slope; the rest comes from the curvature
LARGEST_FACTOR = 2.0  # on the prior's sd, in one step
LEARNING_RATE = 0.5
AIM = 0.25  # of the tolerance: the draws underrate the distance while the prior's shape is not the posterior's
SAFETY = 0.8  # of the tolerance: a Newton step only estimates the distance
ATTEMPTS = 12
ROUNDING_MARGIN = 1e4  # values that are differences of large terms hold more rounding than their size shows


@dataclass(frozen=True)
class _Update:
    """A step, the standard normal draws and the values behind it, and its prior moved to the new mean."""

    step: Step
    normals: Array
    weights: Array
    rises: Array
    moved: Gaussian


def adaptive_steps(search: Search, gaussian: Gaussian, *, draws: int, tempering: float, trim: float) -> Steps:
    """Temper until the mode seems near, then close with an untempered step. If that ends too far off, aim closer."""
    margin = 1.0
    for _ in range(ATTEMPTS):
        goal = margin * AIM * search.tolerance
        gaussian, power = yield from _tempered_steps(search, gaussian, goal, draws, tempering, trim)
        # This prior is as wide as untempered weights bear. The wider it is, the further skew pulls its mean away.
        widened = replace(gaussian, axes=gaussian.axes * np.sqrt(margin * power if power < HIGHEST_POWER else 1.0))
        closing = _update(search, widened, draws, 0.0, trim)
        yield closing.step
        ending = inspect_end(search, closing.moved, _is_near)
        if ending.status is not Status.STALLED:
            break
        gaussian = replace(closing.moved, axes=gaussian.axes)
        margin *= min(0.2, search.tolerance / (2 * ending.mode_error))
    return ending


def _is_near(search: Search, inspection: Inspection) -> bool:
    return search.is_near(inspection.distance / SAFETY, inspection.move, floor=0.0)


def _tempered_steps(
    search: Search, gaussian: Gaussian, goal: float, draws: int, tempering: float, trim: float
) -> Generator[Step, None, tuple[Gaussian, float]]:
    """Step until the mode seems within `goal` sds. Returns the last prior, moved to its mean, and the last power."""
    while True:
        update = _update(search, gaussian, draws, tempering, trim)
        yield update.step
        fell, gaussian = update.moved.value < gaussian.value, update.moved
        unresolved = update.step.power == HIGHEST_POWER or search.extent(gaussian.sd, gaussian.mean) < NARROWEST_EXTENT
        unresolved |= fell and update.rises.min() > -ROUNDING_MARGIN * search.resolution(gaussian)
        if unresolved or _distance(update.rises, search.dimension) <= goal:
            return gaussian, update.step.power
        # A prior so wide that the function is far from quadratic can lead downhill, by long moves.
        factor = 1 / LARGEST_FACTOR if fell else _resizing(update, tempering)
        gaussian = replace(gaussian, axes=factor * _reshaping(update) @ gaussian.axes)


def _update(search: Search, prior: Gaussian, draws: int, tempering: float, trim: float) -> _Update:
    """One step. While it ends outside the function's domain, the prior shrinks and all is drawn again."""
    for _ in range(REDRAWS):
        half = search.rng.standard_normal((draws // 2, search.dimension))
        normals = np.vstack([half, -half])
        moves = normals @ prior.axes
        values = search.objective(prior.mean + moves)
        if np.isfinite(values).mean() > 0.25:
            power = tempered_power(values, tempering, HIGHEST_POWER) if tempering else 1.0
            step = weigh(prior.mean, prior.covariance, moves, values, power=power, trim=trim)
            if (value := search.objective.at(step.mean)) > -np.inf:
                assert step.sample is not None
                return _Update(
                    step=replace(step, value=value, evaluations=search.objective.evaluations),
                    normals=normals,
                    weights=step.sample.weights,
                    rises=values - prior.value,
                    moved=replace(prior, mean=step.mean, value=value),
                )
        prior = replace(prior, axes=REDRAW_SHRINK * prior.axes)
    raise EarlyEndError(Status.BOUNDARY)


def _distance(rises: Array, dimension: int) -> float:
    """From the prior's mean to the mode, in posterior sds, if the prior has the posterior's shape."""
    if not np.isfinite(rises).all():
        return np.inf
    forward, backward = rises.reshape(2, -1)
    curvature = -np.mean(forward + backward) / dimension
    return float(np.sqrt(np.mean((forward - backward) ** 2) / (4 * curvature))) if curvature > 0 else np.inf


def _resizing(update: _Update, tempering: float) -> float:
    """The factor on the prior's sd. A move of m prior sds by itself leaves a share exp(-m²) of the draws effective."""
    move = update.weights @ update.normals
    return float(np.clip((move @ move / (MOVE_SHARE * -np.log(tempering))) ** 0.5, 1 / LARGEST_FACTOR, LARGEST_FACTOR))


def _reshaping(update: _Update) -> Array:
    """The change of axes, at constant volume, that goes part of the way to the weighted covariance."""
    draws, dimension = update.normals.shape
    # Subtracting the unweighted moments cancels most of the noise. What is left grows with p, and limits the rate.
    excess = update.normals.T * (update.weights - 1 / draws) @ update.normals
    rate = min(1.0, LEARNING_RATE * update.step.effective_draws / dimension**1.5)
    values, vectors = np.linalg.eigh(excess)
    return vectors * np.exp(rate * (values - values.mean()) / 2) @ vectors.T
