"""The default method: fit the quadratic to the draws, and take its Gaussian as the next prior.

It climbs as if the function were smooth and exact, then inspects the point that it reached. Only if that shows noise
or kinks does it turn to wide draws and averaging, which cost far more.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from theorycheck.optimizers.diagnosis import HigherPointError, end_if_no_maximum, has_a_kink, is_noisy, measure_noise
from theorycheck.optimizers.regression.climbing import climb
from theorycheck.optimizers.regression.inspection import Inspection, check_quadratic, inspect, land
from theorycheck.optimizers.regression.ridges import end_if_on_a_ridge, leave_if_trapped
from theorycheck.optimizers.regression.smoothing import smoothed_steps
from theorycheck.optimizers.result import EarlyEndError, Ending, Status, Step, Steps
from theorycheck.optimizers.search import Gaussian, Search

IDLE_CLIMBS = 8
CAUTION = 1e-4  # on the tolerance of a climb
LAST_STEP = 0.1  # in sds, per unit of the covariance's relative error
LEAST_ADVANCE = 1e-3  # as an extent


def covariance_tolerance(tolerance: float) -> float:
    """Equal to `tolerance` from 1e-2 to 1e-4, and looser below: second differences lose more digits than first."""
    return min(0.01, max(tolerance, float(np.sqrt(tolerance)) / 100))


def regression_steps(search: Search, gaussian: Gaussian) -> Steps:
    """Local steps, begun anew wherever the diagnosis of a failure comes upon a higher point."""
    while True:
        try:
            return (yield from local_steps(search, gaussian))
        except HigherPointError as error:
            yield search.step(error.lower, error.higher, 0)
            gaussian = error.higher


def local_steps(search: Search, gaussian: Gaussian, least_noise: float = 0.0) -> Steps:
    climbing, guessed, failed_at, idle_climbs = search, True, -np.inf, 0
    try:
        while idle_climbs < IDLE_CLIMBS:
            origin = gaussian
            gaussian = measure_noise(search, (yield from climb(climbing, gaussian, guessed=guessed)))
            gaussian = replace(gaussian, noise=max(gaussian.noise, least_noise))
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
                    return (yield from _steps_without_a_quadratic(search, gaussian))
                # Axes learnt on a steep wall can be to blame. Forget them, for as long as that leads higher.
                gaussian, guessed, failed_at = replace(gaussian, axes=np.diag(search.scale)), True, gaussian.value
            if not guessed:  # that climb ended too soon, so its idea of the distance is not to be trusted
                climbing = replace(search, tolerance=CAUTION * search.tolerance)
            idle_climbs += not _has_advanced(search, origin, gaussian)
        end_if_no_maximum(search, gaussian)
    except EarlyEndError as error:
        if error.ending.status in {Status.FLAT, Status.UNBOUNDED}:
            leave_if_trapped(search, gaussian)
        raise
    return Ending(Status.STALLED)


def _steps_without_a_quadratic(search: Search, gaussian: Gaussian) -> Steps:
    """Smoothing is the last resort, since a smooth function can lack a quadratic too."""
    end_if_on_a_ridge(search, gaussian, search.widest_axis(gaussian))
    if not has_a_kink(search, gaussian):
        leave_if_trapped(search, gaussian)
    return (yield from smoothed_steps(search, gaussian))


def _has_advanced(search: Search, origin: Gaussian, gaussian: Gaussian) -> bool:
    """Along a curved valley each climb ends early, and yet all is well."""
    moved = search.extent(gaussian.mean - origin.mean, origin.mean) > LEAST_ADVANCE
    return moved and gaussian.value > origin.value + 100 * search.resolution(gaussian)


def _newton_steps(search: Search, inspection: Inspection) -> Generator[Step, None, tuple[Gaussian, Ending | None]]:
    """Finish with the measured covariance. There is no ending if the covariance goes stale on the way."""
    accuracy = covariance_tolerance(search.tolerance)
    stale = accuracy if inspection.covariance_error <= accuracy else 2 * inspection.covariance_error
    while True:
        gaussian = land(search, inspection)
        yield search.step(inspection.gaussian, gaussian, 4 * search.dimension)
        # The curvature changes along a step, so after a longer one the covariance is checked again.
        is_short = inspection.distance <= max(inspection.floor, LAST_STEP * accuracy)
        if is_short and search.is_near(inspection.distance, inspection.move, inspection.floor):
            precise = inspection.floor <= search.tolerance and inspection.covariance_error <= accuracy
            return gaussian, inspection.ending(Status.CONVERGED if precise else Status.IMPRECISE)
        last, inspection = inspection, check_quadratic(search, gaussian, inspection.width)
        if inspection.covariance_error > stale or inspection.distance > last.distance / 2:
            return gaussian, None
