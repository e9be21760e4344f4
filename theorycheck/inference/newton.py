"""Damped Newton ascent on a concave log-posterior."""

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
    point = start
    for _ in range(MAX_STEPS):
        try:
            metric = Metric.of(information + penalty.precision)
        except np.linalg.LinAlgError:
            break
        whitened_step = metric.whiten_gradient(log_likelihood.gradient(point) - penalty.gradient(point))
        decrement, step = float(whitened_step @ whitened_step), metric.unwhiten(whitened_step)
        short = decrement < TOLERANCE**2
        length = 1.0 if short else _step_length(log_likelihood, point, step, decrement)
        if not length:
            break
        point = point + length * step
        previous, information = information, log_likelihood.information(point)
        # Steps also grow short on a plateau, but there the curvature keeps falling.
        if short and np.linalg.norm(metric.whiten_form(information - previous)) < SAFE_CURVATURE_CHANGE:
            return Ascent(point, information, converged=True)
    return Ascent(point, information, converged=False)


def _step_length(log_likelihood: SmoothLogDensity, point: Array, step: Array, decrement: float) -> float:
    """Armijo's rule. The gain comes from the remainder: at large n a difference of values would be all rounding."""
    remainder = log_likelihood.remainder(point)
    for length in 0.5 ** np.arange(MAX_HALVINGS):
        with np.errstate(invalid="ignore", over="ignore"):
            gain = decrement * (length - length**2 / 2) + remainder(length * step[None])[0, 0]
        if gain > decrement * length / 4:
            return length
    return 0.0
