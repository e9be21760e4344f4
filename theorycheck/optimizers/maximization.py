"""`maximize`: the loop, the budget and the final check."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array, require
from theorycheck.errors import InputError
from theorycheck.optimizers.objective import BudgetExhaustedError, Objective
from theorycheck.optimizers.result import Result, Status, Step
from theorycheck.optimizers.stencil import local_quadratic
from theorycheck.optimizers.weights import weighted_steps

DEFAULT_STEPS = 200
STENCIL_WIDTH = 0.1  # of the last prior's sd
CONVERGED_DISTANCE = 0.5  # posterior sds per coordinate: the steps aim at a posterior mean, not at the mode


def maximize(
    log_likelihood: Callable[[Array], Any],
    x0: ArrayLike,
    *,
    method: Literal["weights"] = "weights",
    scale: ArrayLike = 1.0,
    draws: int = 1000,
    shrink: float = 0.7,
    max_evaluations: int | None = None,
    vectorized: bool = False,
    rng: Seed = None,
) -> Result:
    """Maximize a log-density from its values alone.

    The first prior is N(x0, scale²), and should reach the maximum. Each step evaluates `draws` points, and multiplies
    the prior's sd by `shrink`. A `vectorized` function takes an array of points, one per row.
    """
    start, sd = np.atleast_1d(finite_array("x0", x0)), finite_array("scale", scale)
    require(sd > 0, "scale", sd, "positive")
    if method != "weights":
        raise InputError(f"method is {method!r}, but must be 'weights'")
    if start.ndim != 1 or sd.shape not in {(), start.shape}:
        raise InputError("x0 must be a vector, and scale a number or a vector of the same length")
    if draws < 2 or not 0 < shrink < 1:
        raise InputError("draws must be at least 2, and shrink between 0 and 1")

    budget = DEFAULT_STEPS * draws + len(start) ** 2 if max_evaluations is None else max_evaluations
    objective = Objective(log_likelihood, vectorized, budget)
    history: list[Step] = []
    try:
        for step in weighted_steps(
            objective, start, sd * np.ones_like(start), draws, shrink, np.random.default_rng(rng)
        ):
            history.append(step)
        covariance, status = _inspect_end(objective, history[-1])
    except BudgetExhaustedError:
        covariance, status = None, Status.BUDGET
    return Result(history[-1].mean if history else start, covariance, objective.evaluations, status, tuple(history))


def _inspect_end(objective: Objective, last: Step) -> tuple[Array | None, Status]:
    """Even weights also occur in a stall far from the maximum. A Newton step tells the two apart."""
    if last.effective_draws == 0:
        return None, Status.NOT_FINITE
    widths = STENCIL_WIDTH * last.prior_sd
    gradient, curvature = local_quadratic(objective, last.mean, np.diag(widths))
    if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature)[0] <= 0:
        return None, Status.NO_CURVATURE
    newton_step = np.linalg.solve(curvature, gradient)
    near = gradient @ newton_step <= CONVERGED_DISTANCE**2 * len(widths)
    return np.linalg.inv(curvature) * np.outer(widths, widths), Status.CONVERGED if near else Status.STALLED
