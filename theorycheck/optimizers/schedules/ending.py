"""The status of the point where weighted steps ended. The point is judged, and never moved."""

from collections.abc import Callable
from dataclasses import replace

from theorycheck.optimizers.diagnosis import end_if_no_maximum, is_noisy, measure_noise
from theorycheck.optimizers.regression.inspection import Inspection, inspect
from theorycheck.optimizers.regression.method import local_steps
from theorycheck.optimizers.result import Ending, Status, run_steps
from theorycheck.optimizers.search import Gaussian, Search

COVARIANCE_ACCURACY = 0.01
HARMLESS_NOISE = 1e-10
NARROWEST_EXTENT = 1e-14  # of a prior whose draws still differ


def inspect_end(search: Search, gaussian: Gaussian, is_near: Callable[[Search, Inspection], bool]) -> Ending:
    """Weighted steps can also come to rest far from the maximum. A Newton step tells the two apart."""
    gaussian = measure_noise(search, gaussian)
    if is_noisy(gaussian):
        return Ending(Status.NOISY)
    # A smooth term can hide rounding from its measurement. This check needs few digits, so it allows for more.
    least_noise = min(HARMLESS_NOISE, search.tolerance**2 / 10) * search.unit(gaussian)
    gaussian = replace(gaussian, noise=max(gaussian.noise, least_noise))
    inspection = inspect(search, gaussian, COVARIANCE_ACCURACY)
    if inspection.is_quadratic:
        if not is_near(search, inspection):
            return inspection.ending(Status.STALLED)
        # Beside a curved ridge or an inflection the function is concave too. Only going on to the mode tells.
        rough = replace(search, tolerance=COVARIANCE_ACCURACY)
        at_the_mode = run_steps(local_steps(rough, inspection.gaussian, least_noise))
        has_a_mode = at_the_mode.status in {Status.CONVERGED, Status.IMPRECISE}
        return inspection.ending(Status.CONVERGED) if has_a_mode else replace(at_the_mode, covariance=None)
    end_if_no_maximum(search, inspection.gaussian)
    return Ending(Status.STALLED if inspection.curves_upward else Status.NOT_SMOOTH)
