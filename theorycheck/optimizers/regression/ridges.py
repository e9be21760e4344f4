"""A maximum that is a curved ridge, as in a product of two parameters. No straight line along it is level."""

from dataclasses import replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.regression.climbing import climb
from theorycheck.optimizers.result import EarlyEndError, Status, run_steps
from theorycheck.optimizers.search import Gaussian, Search

STEP_ASIDE = 0.3  # as an extent
TOLERANCE = 1e-5
REGAINED = 1e-4


def end_if_on_a_ridge(search: Search, gaussian: Gaussian, direction: Array) -> None:
    """Step aside along `direction` and climb again. End the run if that finds the same value somewhere else."""
    aside = gaussian.mean + STEP_ASIDE * direction / search.extent(direction, gaussian.mean)
    if (value := search.objective.at(aside)) == -np.inf:
        return
    restart = replace(gaussian, mean=aside, value=value, axes=np.diag(search.scale))
    again = run_steps(climb(replace(search, tolerance=TOLERANCE), restart, guessed=True))
    # Relative to the drop at the step aside, so that the function's scale does not matter.
    negligible = max(REGAINED * (gaussian.value - value), 100 * search.resolution(gaussian))
    moved = search.extent(again.mean - gaussian.mean, gaussian.mean) > STEP_ASIDE / 2
    if moved and abs(again.value - gaussian.value) <= negligible:
        raise EarlyEndError(Status.FLAT, direction)
