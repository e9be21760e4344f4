"""Measure the quadratic where the steps ended, and test it on points that it was not fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.diagnosis import COARSE_ROUNDING, end_if_level, end_if_still_rising
from theorycheck.optimizers.regression.line_search import line_search
from theorycheck.optimizers.regression.ridges import end_if_on_a_ridge
from theorycheck.optimizers.regression.stencil import Quadratic, draw_frame, draw_inside, fit_quadratic
from theorycheck.optimizers.result import EarlyEndError, Ending, Status
from theorycheck.optimizers.search import Gaussian, Search

FITS = 10
ROUNDING_SHARE = 0.1  # of the accuracy; the rest is for the function's departure from a quadratic
ONE_SIDED_ACCURACY = 1e-3  # the best to expect of the cheaper stencil
USABLE_ERROR = 0.1
CHECKED_DIRECTIONS = 16
NOISE_ALLOWANCE = 5.0  # a second difference has √6 times the noise, which can hide an error by luck
WIDENING = 30  # of the squared width


@dataclass(frozen=True)
class Inspection:
    """The Gaussian with its measured covariance, and the Newton `move` from its mean, `distance` sds long.

    `floor` is the error of that distance. `covariance_error` is infinite if the function is not strictly concave.
    """

    gaussian: Gaussian
    move: Array
    distance: float
    width: float
    floor: float
    covariance_error: float
    curves_upward: bool = False
    too_narrow: bool = False  # the closer points fitted worse, so rounding was the larger error

    @property
    def is_quadratic(self) -> bool:
        return self.covariance_error <= USABLE_ERROR

    def ending(self, status: Status) -> Ending:
        return Ending(status, self.gaussian.covariance, self.distance + self.floor, self.covariance_error)


def check_quadratic(search: Search, gaussian: Gaussian, width: float) -> Inspection:
    """Test the covariance along a fresh random frame, at two widths: a kink can fit at one, but not at both."""
    frame, rises, width = draw_frame(search, gaussian, width, [1, -1, 2, -2])
    near, far = (rises[0] - rises[1]) / (2 * width), (rises[2] - rises[3]) / (4 * width)
    gradient = (4 * near - far) / 3 @ frame  # Richardson's extrapolation cancels the cubic term
    narrow, wide = _misfits(rises[:2], width), _misfits(rises[2:], 2 * width)
    errors = [_spectral_error(misfits, search.dimension) for misfits in (narrow, wide)]
    too_narrow = errors[0] > 1.3 * errors[1]
    allowance = 0.0
    if gaussian.noise > COARSE_ROUNDING:
        # Points this far apart see a quartic term. It can cancel an error at both widths, but not at the width zero.
        errors.append(_spectral_error((4 * narrow - wide) / 3, search.dimension))
        # The error is then often close to the promised one, so an estimate that is right on average is not enough.
        allowance = float(max(errors) / 2 + NOISE_ALLOWANCE * gaussian.noise / width**2)

    # In low dimension a frame has so few directions that an error can hide between them.
    first, second = np.triu_indices(search.dimension, 1)
    spare = slice(max(0, CHECKED_DIRECTIONS - search.dimension))
    between = (frame[first[spare]] + frame[second[spare]]) / np.sqrt(2)
    if len(between):
        _, rises, span = draw_inside(search, gaussian, 2 * width, lambda: np.vstack([between, -between]))
        errors.append(_spectral_error(np.append(wide, _misfits(rises.reshape(2, -1), span)), search.dimension))
    return replace(_inspection(search, gaussian, gradient, width, max(errors) + allowance), too_narrow=too_narrow)


def _misfits(pairs: Array, width: float) -> Array:
    """How far the curvature between each antithetic pair of rises is from 1."""
    return -pairs.sum(axis=0) / width**2 - 1


def _spectral_error(misfits: Array, dimension: int) -> float:
    """Over random directions an error E of the precision shows with mean tr(E)/p, and an sd near √2/p times the
    Frobenius norm of its traceless part. This takes twice that norm, since the sd rests on few directions."""
    return float(abs(misfits.mean()) + np.sqrt(2) * dimension * misfits.std())


def inspect(search: Search, gaussian: Gaussian, accuracy: float, *, follow: bool = False) -> Inspection:
    """Fit and check until the covariance is within `accuracy`, or stops improving. Ends a run at a ridge or a saddle.

    Each fit is made along the axes that the last one found, which resolves ever smaller curvatures. With `follow`, a
    fit near the mode is checked at its own maximum. That exposes a curvature that vanishes there, as in -x⁴.
    """
    mirrored, rounding = accuracy < ONE_SIDED_ACCURACY, ROUNDING_SHARE * accuracy
    best = Inspection(gaussian, np.zeros(search.dimension), np.inf, np.nan, np.nan, np.inf)
    widening = False
    for _ in range(FITS):
        quadratic = fit_quadratic(search, gaussian, rounding, mirrored=mirrored)
        gaussian = replace(gaussian, axes=quadratic.whitening @ gaussian.axes)
        if quadratic.curvatures[0] <= quadratic.floor:
            if upward := _inspect_weakest_axis(search, gaussian, quadratic):
                return upward
            continue
        fitted = _inspection(search, gaussian, quadratic.whitening @ quadratic.gradient, quadratic.width, np.inf)
        if follow and search.is_near(fitted.distance, fitted.move, fitted.floor):
            gaussian = land(search, fitted)
        latest = check_quadratic(search, gaussian, quadratic.width)
        if latest.covariance_error <= accuracy:
            return latest
        stagnant = mirrored and latest.covariance_error > best.covariance_error / 2
        best = min(best, latest, key=lambda inspection: inspection.covariance_error)
        if stagnant:
            if widening or not best.is_quadratic or latest.width > 1.5 * best.width:
                break
            # Closer points did no better, so the values hold more rounding than their scatter showed.
            widening, rounding = True, rounding * (latest.width / best.width) ** 2 / WIDENING
            continue
        if quadratic.curvatures[0] < 0.25 or quadratic.curvatures[-1] > 4:
            continue  # the axes were to blame
        if latest.too_narrow or widening:
            rounding /= WIDENING
        elif mirrored:
            rounding = min(10 * rounding, 0.01)
        else:
            mirrored = True
    return best


def land(search: Search, inspection: Inspection) -> Gaussian:
    """Where the Newton step leads. A rise too small to show in the values is taken on trust."""
    origin, slope = inspection.gaussian, inspection.distance**2
    invisible = 100 * search.resolution(origin)
    if slope > invisible:
        landing = line_search(search, origin, inspection.move, slope, shortest=invisible / slope)
        return replace(origin, mean=origin.mean + landing.length * inspection.move, value=landing.value)
    mean = origin.mean + inspection.move
    value = search.objective.at(mean)
    return replace(origin, mean=mean, value=value) if value > origin.value - invisible else origin


def _inspect_weakest_axis(search: Search, gaussian: Gaussian, quadratic: Quadratic) -> Inspection | None:
    """The fit saw no downward curve along the first axis. Look along it directly; None means fit again."""
    gradient, axis = quadratic.whitening @ quadratic.gradient, gaussian.axes[0]
    if quadratic.curvatures[0] < -quadratic.floor:
        pair = np.outer([1, -1], np.eye(search.dimension)[0])
        _, rises, width = draw_inside(search, gaussian, quadratic.width, lambda: pair)
        if rises.sum() > max(width**2 / 2, 10 * search.resolution(gaussian)):
            upward = replace(_inspection(search, gaussian, gradient, width, np.inf), curves_upward=True)
            if search.is_near(upward.distance, upward.move, upward.floor):
                end_if_still_rising(search, gaussian)  # far out on an asymptote, rounding looks like a saddle
                end_if_on_a_ridge(search, gaussian, axis)  # so does a point just off a curved ridge
                raise EarlyEndError(Status.SADDLE, axis)
            return upward
    end_if_level(search, gaussian, axis)
    return None


def _inspection(search: Search, gaussian: Gaussian, gradient: Array, width: float, error: float) -> Inspection:
    floor = 2 * np.sqrt(search.dimension) * search.resolution(gaussian) / width
    return Inspection(gaussian, gradient @ gaussian.axes, float(np.linalg.norm(gradient)), width, float(floor), error)
