"""What the claims about the weighted optimizer share."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from theorycheck.arrays import Array
from theorycheck.inference.fit.fitting import refit
from theorycheck.inference.fit.result import Fit
from theorycheck.models.priors import Penalty
from theorycheck.optimizers.maximization import maximize
from theorycheck.optimizers.result import Result
from theorycheck.theories.bayes.claims.base import Claim


def _has_a_slope(draws: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(draws)) < max(2, len(draws)):
        raise ValueError("needs two or more values, all different")
    return draws


type DrawCounts = Annotated[tuple[Annotated[int, Field(ge=16)], ...], AfterValidator(_has_a_slope)]


class ScheduleClaim(Claim):
    algorithm = "weights, fixed schedule"

    scale: float = Field(1.0, gt=0, description="the first prior's sd, around the experiment's prior mean")
    shrink: float = Field(0.7, gt=0, lt=1, description="the factor on the prior's sd at each step")

    def optimize(self, fit: Fit, draws: int, rng: np.random.Generator) -> Result:
        return maximize(
            fit.log_posterior,
            fit.penalty.centre,
            method="weights",
            scale=self.scale,
            shrink=self.shrink,
            draws=draws,
            vectorized=True,
            rng=rng,
        )


def step_posterior(fit: Fit, prior_mean: Array, prior_sd: Array) -> Fit:
    """The posterior of one step: exp L_G times that step's prior."""
    return refit(fit, fit.penalty + Penalty(np.diag(prior_sd**-2.0), prior_mean))
