"""Damped Newton ascent to a local maximum of a log-posterior, which need be concave only there."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array
from theorycheck.metric import Metric, scaled_spectrum
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import Penalty

TOLERANCE = 1e-6  # on ‖D_G step‖. That step is still taken, and convergence is quadratic.
ROUNDING, LOOSEST_TOLERANCE = 100 * np.finfo(float).eps, 1e-2  # for a mode that is very many sds from 0
MAX_STEPS = 200
MAX_HALVINGS = 200
SAFE_CURVATURE_CHANGE = 0.1
LEAST_CURVATURE = 1e-10  # over the largest, once the diagonal is scaled to 1: anything less may be rounding

type Landing = tuple[Array, Array]  # where a step ends, and the gradient there


@dataclass(frozen=True, eq=False)
class Ascent:
    point: Array
    information: Array
    converged: bool


@dataclass(frozen=True, eq=False)
class _LogPosterior:
    log_likelihood: SmoothLogDensity
    penalty: Penalty

    def __call__(self, point: Array) -> Array:
        return self.log_likelihood(point) - self.penalty(point)

    def gradient(self, point: Array) -> Array:
        return self.log_likelihood.gradient(point) - self.penalty.gradient(point)


def newton_ascent(log_likelihood: SmoothLogDensity, penalty: Penalty, start: Array, information: Array) -> Ascent:
    """Climb from `start`, where minus the Hessian of the log-likelihood is `information`.

    It has converged only where the exact Hessian is negative definite, and so never at a saddle.
    """
    posterior = _LogPosterior(log_likelihood, penalty)
    point, gradient = start, posterior.gradient(start)
    for _ in range(MAX_STEPS):
        precision = information + penalty.precision
        try:
            metric = Metric.of(precision)
        except np.linalg.LinAlgError:
            escape, short = _step_where_not_concave(precision, gradient), False
            landing = None if escape is None else _search_by_values(posterior, point, gradient, escape)
        else:
            step = metric.unwhiten(metric.whiten_gradient(gradient))
            short = _is_short(step, gradient, float(np.linalg.norm(np.abs(metric.root) @ np.abs(point))))
            landing = (point + step, gradient) if short else _search_by_slopes(posterior, point, gradient, step)
        if landing is None:
            break
        point, gradient = landing
        previous, information = information, log_likelihood.information(point)
        if short:
            # Steps also grow short on a plateau, but there the curvature keeps falling.
            if np.linalg.norm(metric.whiten_form(information - previous)) < SAFE_CURVATURE_CHANGE:
                return Ascent(point, information, converged=True)
            gradient = posterior.gradient(point)
    return Ascent(point, information, converged=False)


def concave_ascent(
    log_likelihood: SmoothLogDensity,
    penalty: Penalty,
    start: Array,
    newton_step: Callable[[Array, Array], tuple[Array, float]],
) -> Array | None:
    """The same with no matrix, from near a maximum that is known to exist. None if it does not converge.

    `newton_step(point, gradient)` also returns the point's whitened size, which sets its rounding error.
    """
    posterior = _LogPosterior(log_likelihood, penalty)
    landing: Landing | None = start, posterior.gradient(start)
    for _ in range(MAX_STEPS):
        if landing is None:
            break
        point, gradient = landing
        step, size = newton_step(point, gradient)
        if _is_short(step, gradient, size):
            return point + step
        landing = _search_by_slopes(posterior, point, gradient, step)
    return None


def _is_short(step: Array, gradient: Array, size: float) -> bool:
    return bool(step @ gradient < max(TOLERANCE, min(ROUNDING * size, LOOSEST_TOLERANCE)) ** 2)


def _step_where_not_concave(precision: Array, gradient: Array) -> Array | None:
    """Newton's step with the sign of each upward curvature reversed. None if the precision is merely singular."""
    if not np.isfinite(precision).all():
        return None
    curvatures, directions, scales = scaled_spectrum(precision, np.abs(np.diag(precision)))
    floor = LEAST_CURVATURE * np.abs(curvatures).max()
    if curvatures[0] >= -floor:
        return None
    axes = directions.T / scales / np.sqrt(np.maximum(np.abs(curvatures), floor))[:, None]
    whitened = axes @ gradient
    # At a saddle the gradient is zero, so the step along the most upward curvature has a least length.
    whitened[0] = np.copysign(max(abs(whitened[0]), 1.0), whitened[0])
    return whitened @ axes


def _search_by_slopes(posterior: _LogPosterior, point: Array, gradient: Array, step: Array) -> Landing | None:
    """Halve `step` until it gains enough.

    At large n a difference of values would be all rounding. Where the line is concave, the slopes halfway and at the
    end of the step bound the gain from below.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        end = posterior.gradient(point + step)
        for _ in range(MAX_HALVINGS):
            halfway = posterior.gradient(point + step / 2)
            first, middle, last = gradient @ step, halfway @ step, end @ step
            if (middle + last) / 2 > first / 8:
                # Slopes that rise may have crossed a valley. A step within one sd cannot lose enough to matter.
                if first < 1 or first >= middle >= last:
                    return point + step, end
                return _search_by_values(posterior, point, gradient, step)
            step, end = step / 2, halfway
    return None


def _search_by_values(posterior: _LogPosterior, point: Array, gradient: Array, step: Array) -> Landing | None:
    """The same by Armijo's rule, for long steps over ground that is not concave."""
    value = posterior(point)
    with np.errstate(invalid="ignore", over="ignore"):
        for _ in range(MAX_HALVINGS):
            if posterior(point + step) - value > gradient @ step / 8:
                return point + step, posterior.gradient(point + step)
            step = step / 2
    return None
