"""What an optimizer returns."""

from dataclasses import dataclass, field
from enum import Enum

from theorycheck.arrays import Array


class Status(Enum):
    """Why the optimizer stopped. The value says what to try."""

    CONVERGED = "converged"
    BUDGET = "the budget ran out: raise max_evaluations"
    STALLED = "the steps shrank before they reached the maximum: raise scale, shrink or draws"
    NOT_FINITE = "no draw had a finite value, or one had +inf: check the function, x0 and scale"
    NO_CURVATURE = "the function is not strictly concave where the steps ended: it may be flat or unbounded"


@dataclass(frozen=True)
class Step:
    """One Bayesian update: from the prior N(prior_mean, diag(prior_sd)²) to its posterior's mean."""

    prior_mean: Array
    prior_sd: Array
    mean: Array
    effective_draws: float


@dataclass(frozen=True)
class Result:
    """`covariance` is the inverse of minus the Hessian at `x`, or None where that could not be measured."""

    x: Array
    covariance: Array | None
    nfev: int
    status: Status
    history: tuple[Step, ...] = field(repr=False)

    @property
    def success(self) -> bool:
        return self.status is Status.CONVERGED
