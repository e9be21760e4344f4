"""`maximize` as a method for `scipy.optimize.minimize`."""

import inspect
import warnings
from annotationlib import Format
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import OptimizeResult

from theorycheck.errors import InputError
from theorycheck.optimizers.bounds import read_bounds
from theorycheck.optimizers.maximization import maximize
from theorycheck.optimizers.objective import real_values
from theorycheck.optimizers.result import Status, Step

STATUS_CODES = {status: code for code, status in enumerate(Status)} | {Status.INTERRUPTED: 99}  # 99 is scipy's own
SCIPY_NAMES = {"tol": "tolerance", "maxfev": "max_evaluations"}
OPTIONS = set(inspect.signature(maximize).parameters) - {"log_likelihood", "x0", "bounds", "callback"}


def minimize_method(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    *,
    jac: object = None,
    hess: object = None,
    hessp: object = None,
    bounds: object = None,
    constraints: object = (),
    callback: Callable[..., object] | None = None,
    maxiter: int | None = None,
    disp: bool = False,
    **options: Any,
) -> Any:
    """`maximize` as a `method` of `scipy.optimize.minimize`.

    Parameters
    ----------
    fun
        Minus a log-likelihood.
    x0, args, callback, maxiter, disp
        As in scipy.
    bounds
        Pairs or a `Bounds`, to which `x0` is clipped. A minimum on a bound has `status` 7, and is no `success`.
    jac, hess, hessp
        Ignored, with a warning.
    constraints
        Refused.
    **options
        Those of `maximize`. scipy's `tol` is its `tolerance`, and `maxfev` its `max_evaluations`.

    Returns
    -------
    OptimizeResult
        With the covariance as `hess_inv`, and also `mode_error`, `covariance_error` and `direction`.

    Examples
    --------
    >>> from scipy.optimize import minimize, rosen
    >>> minimize(rosen, [-1.2, 1.0], method=tc.minimize_method, options={"rng": 0}).x.round(3)
    array([1., 1.])
    """
    if constraints:
        raise InputError(
            "this method takes bounds, but no constraints: reparametrise, or return inf outside the domain"
        )
    if bounds is not None:
        box = read_bounds(bounds, np.size(x0))
        x0 = np.clip(x0, box.lower, box.upper)  # as scipy's own methods do
    if any(derivative is not None for derivative in (jac, hess, hessp)):
        warnings.warn("this method uses values only, and ignores jac, hess and hessp", RuntimeWarning, stacklevel=3)
    if maxiter is not None and maxiter < 1:
        raise InputError(f"maxiter is {maxiter}, but must be at least 1")
    # As in scipy, the name of a callback's parameter decides what it is given.
    wants_result = callback is not None and _parameters(callback) == {"intermediate_result"}
    iterations, out_of_iterations = 0, False

    def after_step(step: Step) -> None:
        nonlocal iterations, out_of_iterations
        iterations += 1
        if callback is not None and wants_result:
            callback(intermediate_result=OptimizeResult(x=step.mean.copy(), fun=-step.value, nit=iterations))
        elif callback is not None:
            callback(step.mean.copy())
        if out_of_iterations := iterations == maxiter:
            raise StopIteration

    result = maximize(
        lambda x: -real_values(fun(x, *args)), x0, bounds=bounds, callback=after_step, **_own_options(options)
    )
    message = "the steps ran out: raise maxiter" if out_of_iterations else result.message
    if disp:
        print(f"{message} ({iterations} steps, {result.nfev} evaluations)")
    return OptimizeResult(
        x=result.x,
        fun=-result.value,
        hess_inv=result.covariance,
        success=result.success,
        status=STATUS_CODES[Status.BUDGET if out_of_iterations else result.status],
        message=message,
        nfev=result.nfev,
        nit=iterations,
        mode_error=result.mode_error,
        covariance_error=result.covariance_error,
        direction=result.direction,
    )


def _own_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options under the names that `maximize` has for them."""
    for scipy_name, name in SCIPY_NAMES.items():
        if scipy_name in options and name in options:
            raise InputError(f"give {scipy_name} or {name}, not both")
    renamed = {SCIPY_NAMES.get(name, name): value for name, value in options.items()}
    if unknown := renamed.keys() - OPTIONS:
        raise InputError(f"unknown option {min(unknown)!r}; the options are {', '.join(sorted(OPTIONS))}")
    return renamed


def _parameters(function: Callable[..., Any]) -> set[str]:
    try:
        return set(inspect.signature(function, annotation_format=Format.STRING).parameters)
    except ValueError:  # some built-in methods, such as deque.append, have no signature
        return set()
