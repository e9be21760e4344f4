"""`maximize`: its options, and the one loop that drives both methods."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array, require, unit_rows
from theorycheck.errors import InputError
from theorycheck.optimizers.bounds import read_bounds
from theorycheck.optimizers.objective import InfiniteValueError, Objective, Prior
from theorycheck.optimizers.regression.folding import run_within_bounds
from theorycheck.optimizers.regression.method import regression_steps
from theorycheck.optimizers.result import EarlyEndError, Ending, Result, Status, Step, run_steps
from theorycheck.optimizers.scale import scale_from_start
from theorycheck.optimizers.schedules.options import weights_method
from theorycheck.optimizers.search import Gaussian, Method, Search

REGRESSION = Method(regression_steps, tolerance=0.01)
RUNAWAY_EXTENT = 1e12  # so far from x0 that x keeps few digits of a move as long as `scale`


def maximize(
    log_likelihood: Callable[[Array], Any],
    x0: ArrayLike,
    *,
    method: Literal["regression", "weights"] = "regression",
    prior: Prior | None = None,
    bounds: Sequence[tuple[float | None, float | None]] | Any = None,
    scale: ArrayLike | None = None,
    tolerance: float | None = None,
    max_evaluations: int | None = None,
    vectorized: bool = False,
    jobs: int = 1,
    callback: Callable[[Step], object] | None = None,
    draws: int | None = None,
    shrink: float | None = None,
    tempering: float | None = None,
    trim: float | None = None,
    rng: Seed = None,
) -> Result:
    """Find the mode and the covariance of a posterior from the values of its log-likelihood alone.

    Parameters
    ----------
    log_likelihood
        A function of a vector of length p. -inf, NaN and values beyond ±1e100 mean outside the domain.
    x0
        The start.
    method
        "regression", a quasi-Newton method; or "weights", the weighted means of Spokoiny (2020).
    prior
        A `GaussianPrior`, or any object with `penalty(points)`, which is subtracted.
    bounds
        A pair (lower, upper) for each coordinate, with None for no limit. They must contain `x0`, and the function is
        never called outside them.
    scale
        A rough distance from `x0` to the mode, for all coordinates or for each. By default it is the size of each
        coordinate of `x0`, which one value each puts to the test. One that is zero, or too small to matter, gets at
        least 1, and sizes that look accidental get their median. For plain "weights" the default is 1.
    tolerance
        The distance to the mode that may remain, in posterior sds: 0.01; for "weights" 0.1√p, or 0.5√p if plain.
        Under "regression" the last step must also be within `tolerance` times `scale`. The covariance's relative error
        is at most 0.01, or `tolerance` down to 1e-4; 1e-5 at 1e-6, and 1e-6 at 1e-8. Below 1e-3 it costs twice as much.
    max_evaluations
        Never exceeded. By default 3000 + 500p + 20p²; for "weights", 200 + 20p steps more, or 200 if plain.
    vectorized
        Whether the function takes an array with one point per row, and returns one value per row.
    jobs
        Workers for a slow function; -1 means all cores. A noisy one must not carry one seeded generator to them all.
    callback
        Is given each `Step`, and may raise StopIteration.
    draws
        For "weights": the points in each step. By default 100 + 4p, or 1000 if plain.
    shrink
        For "weights": a fixed factor on the prior's sd at each step, which chooses the plain procedure.
    tempering
        For "weights": the likelihood is raised to the largest power that keeps this share of the draws effective.
        Below 0.9; by default 0.3, or 0 if plain.
    trim
        For "weights": the share of the weight cut from each tail of each coordinate. Below 0.5; by default 0.
    rng
        A seed or a numpy generator.

    Returns
    -------
    Result
        Check its `success` or `status`: a failure raises no error.

    Examples
    --------
    >>> result = tc.maximize(lambda v: 12 * v[0] - 4 * np.exp(v[0]), [0.0], rng=0)
    >>> result.success, np.exp(result.x).round(3), result.covariance.round(3)
    (True, array([3.]), array([[0.083]]))
    """
    start, sd = _start_and_scale(x0, 1.0 if scale is None else scale)
    dimension = len(start)
    box = None if bounds is None else read_bounds(bounds, dimension)
    if box is not None:
        require((box.lower <= start) & (start <= box.upper), "x0", start, "within its bounds")
    options: dict[str, Any] = {"draws": draws, "shrink": shrink, "tempering": tempering, "trim": trim}
    options = {name: value for name, value in options.items() if value is not None}
    if method not in {"regression", "weights"}:
        raise InputError(f"method is {method!r}, but must be 'regression' or 'weights'")
    if method == "regression" and options:
        raise InputError(f"{next(iter(options))} is an option of method='weights' only")
    chosen = weights_method(dimension, **options) if method == "weights" else REGRESSION

    if tolerance is not None and not 0 < tolerance < np.inf:
        raise InputError(f"tolerance is {tolerance}, but must be positive and finite")
    if max_evaluations is not None and not max_evaluations >= 0:
        raise InputError(f"max_evaluations is {max_evaluations}, but must be at least 0")
    if prior is not None and not hasattr(prior, "penalty"):
        raise InputError(f"prior is {prior!r}, but must be a GaussianPrior or None")
    if jobs == 0 or (vectorized and jobs != 1):
        raise InputError(f"jobs is {jobs}, but must be 1 for a vectorized function, and never 0")
    if max_evaluations is None:
        max_evaluations = 3000 + 500 * dimension + 20 * dimension**2 + chosen.extra_evaluations
    objective = Objective(log_likelihood, prior, vectorized, jobs, max_evaluations, box)
    search = Search(objective, start, sd, tolerance or chosen.tolerance, np.random.default_rng(rng))
    return _drive(search, chosen, callback, find_scale=scale is None and chosen.can_widen)


def _start_and_scale(x0: ArrayLike, scale: ArrayLike) -> tuple[Array, Array]:
    start, sd = np.array(finite_array("x0", x0), ndmin=1), finite_array("scale", scale)
    require(sd > 0, "scale", sd, "positive")
    if start.ndim != 1 or start.size == 0:
        raise InputError(f"x0 has shape {start.shape}, but must be a vector with at least one entry")
    if sd.shape not in {(), start.shape}:
        raise InputError(f"scale has shape {sd.shape}, but must be a number or have the shape of x0, {start.shape}")
    return start, sd * np.ones_like(start)


def _drive(search: Search, method: Method, callback: Callable[[Step], object] | None, *, find_scale: bool) -> Result:
    """Record a method's steps until it returns its ending, or something else ends the run."""
    x, value, sample = search.start, np.nan, None
    history: list[Step] = []

    def record(step: Step) -> None:
        nonlocal x, value, sample
        x, value, sample = step.mean, step.value, step.sample
        history.append(replace(step, sample=None))
        if search.extent(x - search.start, search.start) > RUNAWAY_EXTENT:
            raise EarlyEndError(Status.UNBOUNDED, x - search.start)
        if callback is not None:
            _call_back(callback, history[-1])

    try:
        value = search.objective.at(x)
        if value == -np.inf:
            raise EarlyEndError(Status.NOT_FINITE)
        if find_scale:
            search = replace(search, scale=scale_from_start(search.objective, x, value))
        first = Gaussian(x, value, np.diag(search.scale))
        if method is REGRESSION and search.objective.bounds is not None:
            ending = run_within_bounds(search, first, search.objective.bounds, record)
        else:
            ending = run_steps(method.steps(search, first), record)
    except InfiniteValueError as error:
        move = error.point - search.start
        ending = Ending(Status.UNBOUNDED, direction=move) if move.any() else Ending(Status.NOT_FINITE)
    except EarlyEndError as error:
        ending = error.ending
    if ending.direction is not None:
        ending = replace(ending, direction=unit_rows(ending.direction))
    return Result(
        x=x, value=value, nfev=search.objective.evaluations, history=tuple(history), sample=sample, **vars(ending)
    )


def _call_back(callback: Callable[[Step], object], step: Step) -> None:
    try:
        callback(step)
    except StopIteration:
        raise EarlyEndError(Status.INTERRUPTED) from None
