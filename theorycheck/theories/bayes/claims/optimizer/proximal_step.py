from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.arrays import Array
from theorycheck.engine.cells import at_largest, cells, cells_by, pooled
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    judge_exponent,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.inference.distance.laplace import laplace_error
from theorycheck.inference.fit.result import Fit
from theorycheck.optimizers.weights import weighted_step
from theorycheck.stats.estimate import root_mean
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.claims.optimizer.schedule import DrawCounts, step_posterior
from theorycheck.theories.bayes.columns.floors import resolution
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample


class ProximalStep(Claim):
    id = "proximal-step"
    title = "One step is a damped Newton step"
    statement = r"""
Weight $M$ draws from the prior $N(v_k, G_k^{-2})$ by $\exp L_G$. If $L_G$ is quadratic, their mean estimates

$$
v_k + (F + G^2 + G_k^2)^{-1} \nabla L_G(v_k),
$$

with an error of order $M^{-1/2}$. Otherwise the step's exact posterior mean differs from this by a gap of order
$n^{-1/2}$. Measured: both rates, for a prior as wide as the posterior and centred one standard deviation from its mode.
The first panel shows their sum, the distance from the Newton step, at the smallest $n$.
"""
    premises = (*premises_of("L"), Premise("weights that count the prior once", met="weights == 'likelihood'"))
    algorithm = "weights, one step"
    needs = {"n": 2}

    draws: DrawCounts = Field((64, 512, 8192), description="the values of M")
    redraws: int = Field(16, ge=1, description="steps taken from each start")
    weights: Literal["likelihood", "slide"] = Field("likelihood", description="the slide's count the prior twice")

    def measure(self, sample: Sample) -> Columns:
        rng = sample.stream(self.id)

        def steps_from_near_the_mode(fit: Fit) -> list[dict[str, object]]:
            centre, sd = (
                fit.mode + fit.metric.axes.sum(axis=0) / np.sqrt(sample.p),
                np.linalg.norm(fit.metric.axes, axis=0),
            )
            curvature = fit.log_likelihood.information(centre) + fit.penalty.precision + np.diag(sd**-2.0)
            newton = centre + np.linalg.solve(curvature, fit.log_posterior_gradient(centre))
            posterior = step_posterior(fit, centre, sd)
            exact = laplace_error(posterior, draws=sample.draws, rng=rng).posterior_mean
            log_weight = fit.log_posterior if self.weights == "likelihood" else posterior.log_posterior

            def squared(differences: Array) -> float:
                return float(np.mean(np.sum(posterior.metric.whiten(differences) ** 2, axis=-1)))

            rows: list[dict[str, object]] = []
            for draws in self.draws:
                means = np.array([weighted_step(log_weight, centre, sd, draws, rng).mean for _ in range(self.redraws)])
                errors = {"squared_error": squared(means - exact), "squared_from_newton": squared(means - newton)}
                rows.append({"M": draws, **errors, "squared_gap": squared(exact - newton)})
            return rows

        return sample.each_posterior(steps_from_near_the_mode)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel(
                "from Newton", "distance from the Newton step", "M", "draws $M$", None, slope=-1 / 2, at_smallest="n"
            ),
            Panel("gap", "gap of the exact mean", series=None, slope=-1 / 2),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        table = at_largest(table, "p")
        errors = {draws: pooled(rows, root_mean, "squared_error") for draws, rows in table.groupby("M")}
        exponents = {"M": slope(list(errors), list(errors.values()))}
        points = [
            cell.point("from Newton", cell.estimate(root_mean, "squared_from_newton"), M=draws)
            for draws, grid in cells_by("M", table)
            for cell in grid
        ]
        gaps = {cell: cell.estimate(root_mean, "squared_gap") for cell in cells(table)}
        largest = max(gap.value for gap in gaps.values())
        if largest > resolution(table):
            exponents["n"] = slope([cell.n for cell in gaps], list(gaps.values()))
            points += [cell.point("gap", gap) for cell, gap in gaps.items()]
        parts = (judge_exponent(name, [({}, exponent)], -1 / 2) for name, exponent in exponents.items())
        return combine(*parts, details={"largest gap, in sds": largest}, points=points)
