"""Climbs from other points, which tell a curved ridge, or a trap, from a maximum without a Hessian."""

from dataclasses import replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.diagnosis import HigherPointError, has_a_kink
from theorycheck.optimizers.regression.climbing import climb
from theorycheck.optimizers.result import EarlyEndError, Status, run_steps
from theorycheck.optimizers.search import Gaussian, Search

STEP_ASIDE = 0.3  # as an extent
TOLERANCE = 1e-5
REGAINED = 1e-4
RESTART_SCALES = 0.1, 0.01


def end_if_on_a_ridge(search: Search, gaussian: Gaussian, direction: Array) -> None:
    """Step aside along `direction` and climb again. End the run if that finds the same value somewhere else.

    A product of two parameters has such a ridge, along which no straight line is level.
    """
    aside = gaussian.mean + STEP_ASIDE * direction / search.extent(direction, gaussian.mean)
    if (value := search.objective.at(aside)) == -np.inf:
        return
    again = _climb_from(search, replace(gaussian, mean=aside, value=value, axes=np.diag(search.scale)))
    if (gaussian.mean != search.start).any():  # a start on a saddle is reported, since either way up is arbitrary
        _leave_if_higher(search, gaussian, again, value)
    # Relative to the drop at the step aside, so that the function's scale does not matter.
    negligible = max(REGAINED * (gaussian.value - value), 100 * search.resolution(gaussian))
    moved = search.extent(again.mean - gaussian.mean, gaussian.mean) > STEP_ASIDE / 2
    if moved and abs(again.value - gaussian.value) <= negligible:
        raise EarlyEndError(Status.FLAT, direction)


def leave_if_trapped(search: Search, gaussian: Gaussian) -> None:
    """Climb from the start again, by shorter first steps. A long one can merge two rates, or lose a peak."""
    try:
        value = search.objective.at(search.start)
        for share in RESTART_SCALES:
            again = _climb_from(search, Gaussian(search.start, value, np.diag(share * search.scale)))
            _leave_if_higher(search, gaussian, again, value)
    except HigherPointError:
        raise
    except EarlyEndError:
        return  # the failure that led here says more than that of this attempt


def _climb_from(search: Search, origin: Gaussian) -> Gaussian:
    return run_steps(climb(replace(search, tolerance=TOLERANCE), origin, guessed=True))


def _leave_if_higher(search: Search, gaussian: Gaussian, other: Gaussian, climbed_from: float) -> None:
    """Leave for the `other` point, if it is higher by more than two climbs to the same ridge would differ."""
    gain = min(1.0, abs(gaussian.value)) * 1e-3 + min(1.0, abs(other.value - climbed_from)) * 1e-8
    # Among kinks every climb jams, at a height that is down to chance.
    if other.value > gaussian.value + gain + 100 * search.resolution(gaussian) and not has_a_kink(search, gaussian):
        raise HigherPointError(gaussian, replace(other, axes=np.diag(search.scale)))
