"""Damped Newton ascent on a concave log-posterior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array
from theorycheck.metric import Metric
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import SmoothLogDensity

TOLERANCE = 1e-6  # on ‖D_G step‖. That step is still taken, and convergence is quadratic.
MAX_STEPS = 200
MAX_HALVINGS = 200
SAFE_CURVATURE_CHANGE = 0.1


@dataclass(frozen=True, eq=False)
class Ascent:
    point: Array
    information: Array
    converged: bool


def newton_ascent(log_likelihood: SmoothLogDensity, penalty: Penalty, start: Array, information: Array) -> Ascent:
    """Climb from `start`, where minus the Hessian of the log-likelihood is `information`."""

    def gradients(points: Array) -> Array:
        return log_likelihood.gradient(points) - penalty.gradient(points)

    point, gradient = start, gradients(start)
    for _ in range(MAX_STEPS):
        try:
            metric = Metric.of(information + penalty.precision)
        except np.linalg.LinAlgError:
            break
        step = metric.unwhiten(metric.whiten_gradient(gradient))
        short = step @ gradient < TOLERANCE**2
        landing = (point + step, gradient) if short else _line_search(gradients, point, gradient, step)
        if landing is None:
            break
        point, gradient = landing
        previous, information = information, log_likelihood.information(point)
        if short:
            # Steps also grow short on a plateau, but there the curvature keeps falling.
            if np.linalg.norm(metric.whiten_form(information - previous)) < SAFE_CURVATURE_CHANGE:
                return Ascent(point, information, converged=True)
            gradient = gradients(point)
    return Ascent(point, information, converged=False)


def _line_search(
    gradients: Callable[[Array], Array], point: Array, gradient: Array, step: Array
) -> tuple[Array, Array] | None:
    """Halve `step` until it gains enough. Returns where it lands, and the gradient there.

    At large n a difference of values would be all rounding. By concavity, the slopes halfway and at the end of the step
    bound the gain from below.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        end = gradients(point + step)
        for _ in range(MAX_HALVINGS):
            halfway = gradients(point + step / 2)
            if (halfway + end) @ step / 2 > gradient @ step / 8:
                return point + step, end
            step, end = step / 2, halfway
    return None
