"""The procedure as Spokoiny (2020) states it: the prior's sd falls by a fixed factor at each step."""

from dataclasses import replace

import numpy as np

from theorycheck.optimizers.regression.inspection import Inspection
from theorycheck.optimizers.regression.stencil import REDRAW_SHRINK, REDRAWS
from theorycheck.optimizers.result import Ending, Status, Steps
from theorycheck.optimizers.schedules.ending import NARROWEST_EXTENT, inspect_end
from theorycheck.optimizers.search import Gaussian, Search
from theorycheck.optimizers.weights import weighted_step

# With weights this even the prior outweighs L, and further steps hardly move the mean.
FINAL_EFFECTIVE_SHARE = 0.95


def plain_steps(
    search: Search, gaussian: Gaussian, *, draws: int, shrink: float, tempering: float, trim: float
) -> Steps:
    """Step until the weights are nearly equal."""
    mean, value, sd, redraws = gaussian.mean, gaussian.value, search.scale, 0
    while True:
        step = weighted_step(search.objective, mean, sd, draws, search.rng, tempering=tempering, trim=trim)
        landed = search.objective.at(step.mean) if step.effective_draws else -np.inf
        if landed == -np.inf:
            if redraws == REDRAWS:
                return Ending(Status.BOUNDARY)
            sd, redraws = REDRAW_SHRINK * sd, redraws + 1
            continue
        mean, value, redraws = step.mean, landed, 0
        yield replace(step, value=value, evaluations=search.objective.evaluations)
        # Noise keeps the weights uneven, however narrow the prior.
        if step.effective_draws >= FINAL_EFFECTIVE_SHARE * draws or search.extent(sd, mean) < NARROWEST_EXTENT:
            return inspect_end(search, Gaussian(mean, value, np.diag(sd)), _is_near)
        sd = shrink * sd


def _is_near(search: Search, inspection: Inspection) -> bool:
    # A posterior wider than the first prior says little: every point within reach is near its mode, and the steps
    # cover only this share of the way there.
    share = min(1.0, 1 / np.linalg.norm(inspection.gaussian.axes / search.scale, ord=2) ** 2)
    return bool(inspection.distance <= share * search.tolerance)
