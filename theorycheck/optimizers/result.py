"""What an optimizer returns."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from theorycheck.arrays import Array


class Status(Enum):
    """Why the optimizer stopped. The value says what to try."""

    CONVERGED = "converged"
    BUDGET = "the budget ran out: raise max_evaluations"
    STALLED = "the steps ended short of the maximum: restart from x; with weights, drop shrink or raise draws"
    NOT_FINITE = "the function is not finite at x0: start inside its domain"
    UNBOUNDED = "no finite maximum: the function keeps rising along `direction`; add a prior"
    FLAT = "no Laplace approximation here: the function is flat along `direction`; drop a parameter or add a prior"
    SADDLE = "no Laplace approximation here: the function is convex along `direction`; restart a little along it"
    BOUNDARY = "x is on a bound or at the edge of the function's domain, where there is no Laplace approximation"
    IMPRECISE = "the values have too few digits for this tolerance: see mode_error and covariance_error"
    NOISY = "the values are noisy, so x and covariance are unverified averages: more evaluations improve them"
    NOT_SMOOTH = "the function is not quadratic near x, as at a kink, so x and covariance are unverified"
    INTERRUPTED = "the callback raised StopIteration"


@dataclass(frozen=True)
class WeightedSample:
    """`draws` from N(prior_mean, prior_covariance), one per row, and their `weights`, which sum to 1."""

    draws: Array
    weights: Array
    prior_mean: Array
    prior_covariance: Array


@dataclass(frozen=True)
class Step:
    """One update: from a Gaussian with mean `prior_mean` and marginal sds `prior_sd`, to the posterior's `mean`.

    `effective_draws` is the effective sample size of the weights; a regression counts all its draws. `value` is the
    log-density at `mean`, and `evaluations` the number made so far. The likelihood was raised to `power`. A run drops
    each step's `sample` before it records the step, and keeps the last as `Result.sample`.
    """

    prior_mean: Array
    prior_sd: Array
    mean: Array
    effective_draws: float
    value: float = np.nan
    evaluations: int = 0
    power: float = 1.0
    sample: WeightedSample | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Ending:
    """What a method knows about the point where its steps ended. `Result` explains the fields."""

    status: Status
    covariance: Array | None = None
    mode_error: float = np.nan
    covariance_error: float = np.nan
    direction: Array | None = None


type Steps = Generator[Step, None, Ending]


def run_steps[Outcome](
    steps: Generator[Step, None, Outcome], record: Callable[[Step], None] = lambda step: None
) -> Outcome:
    """Take all the steps, and give what their generator returns. Steps that only serve a diagnosis go unrecorded."""
    while True:
        try:
            step = next(steps)
        except StopIteration as stop:
            outcome: Outcome = stop.value
            return outcome
        record(step)


class EarlyEndError(Exception):
    """Ends a run from any depth. `maximize` turns it into a result."""

    def __init__(self, status: Status, direction: Array | None = None) -> None:
        self.ending = Ending(status, direction=direction)


@dataclass(frozen=True)
class Result:
    """Where `maximize` ended, and why.

    Attributes
    ----------
    x, value
        The point where the steps ended, and the log-posterior there.
    status, success, message
        Why it stopped; whether that is `CONVERGED`; and what to try.
    covariance
        The inverse of minus the Hessian, or None where that could not be measured.
    mode_error
        An estimate of the distance from `x` to the mode, in posterior sds; NaN where unknown.
    covariance_error
        The same for the variance's relative error in the worst direction.
    direction
        The unit vector that the status speaks of, or None.
    nfev
        The evaluations made.
    history
        A `Step` for each update, with its `prior_mean`, `prior_sd`, `mean`, `value`, `effective_draws`, `power` and
        `evaluations`.
    sample
        For "weights", the last step's `draws`, `weights`, `prior_mean` and `prior_covariance`. Under the adaptive
        schedule the second half of the draws mirrors the first.

    Examples
    --------
    >>> result = tc.maximize(lambda v: -v[0] ** 2, [1.0, 1.0], rng=0)
    >>> result.status.name, abs(result.direction).round(2)
    ('FLAT', array([0., 1.]))
    """

    x: Array
    value: float
    status: Status
    covariance: Array | None
    mode_error: float
    covariance_error: float
    direction: Array | None
    nfev: int
    history: tuple[Step, ...] = field(repr=False)
    sample: WeightedSample | None = field(default=None, repr=False)

    @property
    def success(self) -> bool:
        return self.status is Status.CONVERGED

    @property
    def message(self) -> str:
        return self.status.value
