"""The Laplace approximation of any log-density."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.newton import newton_ascent
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric
from theorycheck.models.black_box import BlackBox
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import GaussianPrior, Penalty, penalty_of
from theorycheck.optimizers.maximization import maximize
from theorycheck.optimizers.result import Status

TOLERANCE = 1e-6
USABLE_ERROR = 1e-2  # in the mode and the covariance, where rounding keeps the optimizer from its tolerance
CHECK_STEPS = 0.1, 0.01, 0.001  # posterior sds


def fit_density(
    log_density: Callable[[Array], Any],
    x0: ArrayLike,
    *,
    gradient: Callable[[Array], Any] | None = None,
    hessian: Callable[[Array], Any] | None = None,
    prior: GaussianPrior | None = None,
    scale: ArrayLike = 1.0,
    rng: Seed = 0,
) -> Fit:
    """Fit a Gaussian at the mode of any log-density.

    Parameters
    ----------
    log_density
        Takes one point, computes in double precision, and returns -inf or NaN outside its domain.
    x0
        The start.
    gradient, hessian
        Functions of one point. They are refused if they disagree with the values.
    prior
        Multiplies the density; flat by default.
    scale, rng
        For `maximize`, which finds the mode and Hessian where there are no derivatives. `scale` is a rough distance
        from the start to the mode.

    Returns
    -------
    Fit
        For `laplace_error` and `audit`.

    Raises
    ------
    FitError
        With the direction, if the density is flat along one, or has a saddle that the optimizer does not slide off.

    Examples
    --------
    >>> np.exp(tc.fit_density(lambda x: 9 * x[0] - np.exp(x[0]), [1.0]).mode).round(3)
    array([9.])
    """
    start = np.atleast_1d(finite_array("x0", x0))
    penalty, density = penalty_of(prior, len(start)), BlackBox(log_density, gradient, hessian, np.eye(len(start)))
    sd = finite_array("scale", scale)
    if sd.shape not in {(), start.shape} or not (sd > 0).all():
        raise InputError("scale must be one positive number, or one for each entry of x0")
    try:
        fit = _fit(density, penalty, start, sd, rng)
    except InputError:
        if _is_single_precision(replace(density, forgiving=True), start):
            raise InputError(
                "log_density computes in single precision (float32), which is too coarse to find and check its mode; "
                "use float64, in JAX by jax.config.update('jax_enable_x64', True)"
            ) from None
        raise
    return fit.relabelled(start=GaussianPrior(sd=sd, mean=start).sized(len(start)))


def _fit(density: BlackBox, penalty: Penalty, start: Array, scale: Array, rng: Seed) -> Fit:
    gradient, hessian = density.given_gradient, density.given_hessian
    if gradient is not None and hessian is not None and (fit := by_newton(density, penalty, start)):
        return _checked(fit)

    result = maximize(
        lambda points: density(points) - penalty(points),
        start,
        scale=scale,
        tolerance=TOLERANCE,
        vectorized=True,
        rng=rng,
    )
    nearly = result.status is Status.IMPRECISE and max(result.mode_error, result.covariance_error) < USABLE_ERROR
    if result.covariance is None or not (result.success or nearly):
        where = "" if result.direction is None else f" (direction {np.round(result.direction, 3).tolist()})"
        reason = result.message.removeprefix("no Laplace approximation here: ")
        raise FitError(f"no Laplace approximation here: {reason}{where}")
    precision = np.linalg.inv(result.covariance)
    density = replace(density, axes=Metric.of(precision).axes)
    if gradient is None and hessian is None:
        return Fit(result.x, precision, precision - penalty.precision, density, penalty)
    return _checked(by_newton(density, penalty, result.x))


def _is_single_precision(density: BlackBox, point: Array) -> bool:
    """Judged by the values, since float() hides their type. A double is a float32 once in 500 million times."""
    values = density(point + 1e-3 * (1 + np.abs(point)) * np.random.default_rng(0).standard_normal((16, len(point))))
    values = np.unique(values[np.abs(values) < np.finfo(np.float32).max])
    return len(values) > 2 and bool((values.astype(np.float32) == values).all() and (values % 1).any())


def by_newton(density: SmoothLogDensity, penalty: Penalty, start: Array) -> Fit | None:
    if not np.isfinite(density(start)):
        return None
    ascent = newton_ascent(density, penalty, start, density.information(start))
    if not ascent.converged:
        return None
    return Fit.at_end_of(ascent, density, penalty)


def _checked(fit: Fit | None) -> Fit:
    """Wrong derivatives would give a wrong Gaussian, whose error would then be blamed on the posterior."""
    if fit is None or not is_quadratic_nearby(fit):
        raise InputError("the derivatives given disagree with the values of log_density near its maximum")
    return fit


def is_quadratic_nearby(fit: Fit) -> bool:
    """Whether the values around the mode bear out the Gaussian, as they do not at a kink."""
    directions = np.vstack([np.eye(len(fit.mode)), np.full(len(fit.mode), len(fit.mode) ** -0.5)])
    # A wide step mistakes strong skew for an error, and a narrow one rounding. Right derivatives pass at one.
    for step in CHECK_STEPS:
        forward, backward = fit.log_ratio(step * directions)
        slope, curvature = np.abs(forward - backward).max() / (2 * step), np.abs(forward + backward).max() / step**2
        if max(slope, curvature) < USABLE_ERROR / 5:
            return True
    return False
