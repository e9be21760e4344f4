"""Steps for a function with noise or kinks: wide antithetic draws, and the average of where they lead.

The odd part of each pair of values gives a slope, and the even part a curvature. Both belong to the function smoothed
over the radius of the draws, so the average has a bias that more steps do not remove.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theorycheck.arrays import Array, unit_rows
from theorycheck.optimizers.diagnosis import RAY_EXTENTS, end_if_level
from theorycheck.optimizers.regression.curvature import CurvatureFit
from theorycheck.optimizers.regression.line_search import TRIALS, line_search
from theorycheck.optimizers.regression.stencil import REDRAWS, draw_frame
from theorycheck.optimizers.result import Ending, Status, Step, Steps
from theorycheck.optimizers.search import EPSILON, Gaussian, Search

FIRST_REPEATS = 8
LEAST_STEPS = 10  # fewer give no standard error worth the name
NOISE_RADIUS = 2.5  # wider draws give a better covariance, and a more biased mode
SLIGHT_NOISE = 0.02  # with less, narrower draws would gain nothing: on a log-density their bias is slight already
KINK_RADIUS = 2.0
NARROWING = 0.93
STEEPEST_START = 1000.0  # times the drop that the radius is meant to see


def smoothed_steps(search: Search, origin: Gaussian) -> Steps:
    """Step until the average meets the tolerance or the budget is spent; with exact values, until the fit is full."""
    dimension = search.dimension
    values = search.objective(np.tile(origin.mean, (FIRST_REPEATS, 1)))
    is_random = np.isfinite(values).all() and values.std() > 100 * EPSILON * abs(origin.value)
    repeats = 2 + dimension // 5 if is_random else 1
    if is_random:
        origin = replace(origin, value=float(values.mean()), noise=float(values.std(ddof=1)))
    gaussian = _first_gaussian(search, origin, repeats)
    frames = 2 * dimension + 60
    fit, means, best = CurvatureFit(dimension, frames), [gaussian.mean], gaussian

    average, error = gaussian.mean, np.inf
    while search.objective.remaining > 2 * dimension + repeats + TRIALS and (is_random or len(means) <= frames):
        prior, gaussian = gaussian, _update(search, gaussian, fit, repeats)
        means.append(gaussian.mean)
        best = max(best, gaussian, key=lambda visited: visited.value)
        yield search.step(prior, gaussian, 2 * dimension)
        if search.extent(gaussian.sd, search.start) > RAY_EXTENTS[-1]:
            end_if_level(search, gaussian, search.widest_axis(gaussian))
        if len(means) > LEAST_STEPS:
            average, error = _settled_average(np.array(means), gaussian)
        # The covariance needs about p frames, however soon the mean settles.
        if len(means) > LEAST_STEPS + dimension and error <= search.tolerance * np.sqrt(search.unit(gaussian)):
            break

    if error == np.inf:
        return Ending(Status.BUDGET)
    final = replace(gaussian, mean=average, value=search.objective.at(average))
    if is_random:
        yield search.step(gaussian, final, 0)
        return Ending(Status.NOISY, gaussian.covariance, mode_error=error)
    yield from _narrowing_steps(search, max(final, replace(best, axes=gaussian.axes), key=lambda end: end.value))
    return Ending(Status.NOT_SMOOTH, gaussian.covariance)


def _narrowing_steps(search: Search, gaussian: Gaussian) -> Iterator[Step]:
    """Shed the bias of smoothing where values are exact: walk up the slope as the radius shrinks, and keep the best.

    The walk must be free to go down, or it would stop on the first ridge that it meets.
    """
    best, unit = gaussian, np.sqrt(search.unit(gaussian))
    yield search.step(gaussian, best, 0)
    radius = unit
    while radius > search.tolerance * unit / 2 and search.objective.remaining > 2 * search.dimension:
        frame, (forward, backward), radius = draw_frame(search, gaussian, radius, [1, -1])
        mean = gaussian.mean + radius / 2 * unit_rows((forward - backward) @ frame) @ gaussian.axes
        if (value := search.objective.at(mean)) > -np.inf:
            gaussian = replace(gaussian, mean=mean, value=value)
        if value > best.value:
            yield search.step(best, gaussian, 2 * search.dimension)
            best = gaussian
        radius *= NARROWING


def _radius(search: Search, gaussian: Gaussian, repeats: int) -> float:
    """In sds: wide enough for a second difference to stand clear of the noise or, with none, to span many kinks."""
    unit = search.unit(gaussian)
    noise = max(gaussian.noise, SLIGHT_NOISE) if unit == 1 else gaussian.noise
    clear_of_noise = NOISE_RADIUS * (search.dimension / 2) ** 0.25 * np.sqrt(noise)
    return float(max(clear_of_noise, KINK_RADIUS * np.sqrt(unit) if repeats == 1 else 0))


def _first_gaussian(search: Search, origin: Gaussian, repeats: int) -> Gaussian:
    """Start again from `scale`, shrunk to the average curvature: what the climb learnt of it was noise."""
    gaussian, width = replace(origin, axes=np.diag(search.scale)), 1.0
    wanted = _radius(search, gaussian, repeats) ** 2
    for _ in range(REDRAWS):
        _, rises, width = draw_frame(search, gaussian, width, [1, -1])
        drop = -rises.sum(axis=0).mean()
        if drop < STEEPEST_START * wanted:
            break
        width /= 10
    return replace(gaussian, axes=gaussian.axes * width / np.sqrt(max(drop, wanted)))


def _update(search: Search, prior: Gaussian, fit: CurvatureFit, repeats: int) -> Gaussian:
    """Draw one frame of pairs, refit the covariance, and take the Newton step."""
    frame, (forward, backward), radius = draw_frame(search, prior, _radius(search, prior, repeats), [1, -1])
    fit.add(radius * frame, -(forward + backward))
    whitening = fit.rewhiten((2 + 4 / repeats) * prior.noise**2)
    gradient = whitening @ ((forward - backward) / (2 * radius) @ frame)
    gaussian = replace(prior, axes=whitening @ prior.axes)

    move, distance = gradient @ gaussian.axes, float(np.linalg.norm(gradient))
    # A step within the radius changes the value too little for a comparison to mean anything.
    length = 1.0
    if distance >= radius:
        length = line_search(search, gaussian, move, distance**2, shortest=0.01 * radius / distance).length
    values = search.objective(np.tile(gaussian.mean + length * move, (repeats, 1)))
    if not np.isfinite(values).all():
        return gaussian
    fit.recentre(length * gradient)
    # The noise may differ from place to place, so its estimate forgets.
    noise = prior.noise if repeats == 1 else float(np.sqrt(0.9 * prior.noise**2 + 0.1 * values.var(ddof=1)))
    return Gaussian(gaussian.mean + length * move, float(values.mean()), gaussian.axes, noise)


def _settled_average(means: Array, gaussian: Gaussian) -> tuple[Array, float]:
    """The average of the last means, and its standard error in sds. It takes as many as make that error least.

    After a full Newton step each mean is a nearly independent estimate of the mode.
    """
    # Along a ridge the axes can be parallel to within rounding.
    whitened = (means[::-1] - gaussian.mean) / gaussian.sd @ np.linalg.pinv(gaussian.axes / gaussian.sd)
    counts = np.arange(1, len(means) + 1)
    scatter = np.cumsum(whitened**2, axis=0).sum(axis=1) - (np.cumsum(whitened, axis=0) ** 2).sum(axis=1) / counts
    least = max(LEAST_STEPS, len(means) // 4)
    variances = scatter[least - 1 :] / (counts * (counts - 1))[least - 1 :]
    return means[-(least + int(variances.argmin())) :].mean(axis=0), float(np.sqrt(max(variances.min(), 0)))
