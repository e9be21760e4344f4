"""The default method: fit the quadratic to the draws, and take its Gaussian as the next prior.

It climbs as if the function were smooth and exact, then inspects the point that it reached. Only if that shows noise
or kinks does it turn to wide draws and averaging, which cost far more.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from theorycheck.optimizers.diagnosis import end_if_no_maximum, is_noisy, measure_noise
from theorycheck.optimizers.regression.climbing import climb
from theorycheck.optimizers.regression.inspection import Inspection, check_quadratic, inspect, land
from theorycheck.optimizers.regression.ridges import end_if_on_a_ridge
from theorycheck.optimizers.regression.smoothing import smoothed_steps
from theorycheck.optimizers.result import Ending, Status, Step, Steps
from theorycheck.optimizers.search import Gaussian, Search

CLIMBS = 8


def covariance_tolerance(tolerance: float) -> float:
    """Equal to `tolerance` from 1e-2 to 1e-4, and looser below: second differences lose more digits than first."""
    return min(0.01, max(tolerance, float(np.sqrt(tolerance)) / 100))


def regression_steps(search: Search, gaussian: Gaussian) -> Steps:
    guessed, failed_at = True, -np.inf
    for _ in range(CLIMBS):
        gaussian = measure_noise(search, (yield from climb(search, gaussian, guessed=guessed)))
        if is_noisy(gaussian):
            return (yield from smoothed_steps(search, gaussian))

        inspection = inspect(search, gaussian, covariance_tolerance(search.tolerance), follow=True)
        gaussian, guessed = inspection.gaussian, False
        if inspection.is_quadratic:
            gaussian, ending = yield from _newton_steps(search, inspection)
            if ending is not None:
                return ending
        elif not inspection.curves_upward:
            end_if_no_maximum(search, gaussian)
            if gaussian.value < failed_at + search.unit(gaussian):
                end_if_on_a_ridge(search, gaussian, search.widest_axis(gaussian))
                return (yield from smoothed_steps(search, gaussian))
            # Axes learnt on a steep wall can be to blame. Forget them, for as long as that leads higher.
            gaussian, guessed, failed_at = replace(gaussian, axes=np.diag(search.scale)), True, gaussian.value
    end_if_no_maximum(search, gaussian)
    return Ending(Status.STALLED)


def _newton_steps(search: Search, inspection: Inspection) -> Generator[Step, None, tuple[Gaussian, Ending | None]]:
    """Finish with the measured covariance. There is no ending if the covariance goes stale on the way."""
    accuracy = covariance_tolerance(search.tolerance)
    stale = accuracy if inspection.covariance_error <= accuracy else 2 * inspection.covariance_error
    while True:
        gaussian = land(search, inspection)
        yield search.step(inspection.gaussian, gaussian, 4 * search.dimension)
        if search.is_near(inspection.distance, inspection.move, inspection.floor):
            precise = inspection.floor <= search.tolerance and inspection.covariance_error <= accuracy
            return gaussian, inspection.ending(Status.CONVERGED if precise else Status.IMPRECISE)
        last, inspection = inspection, check_quadratic(search, gaussian, inspection.width)
        if inspection.covariance_error > stale or inspection.distance > last.distance / 2:
            return gaussian, None
