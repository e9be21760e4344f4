import numpy as np
import pandas as pd
from pydantic import Field
from scipy import special

from theorycheck.engine.cells import cells, cells_by
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.judges.comparisons import (
    judge_exponent,
    judge_limit,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.errors import InputError
from theorycheck.inference.distance.draws import is_covered, total_variation
from theorycheck.inference.fit.fitting import refit
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.stats.estimate import ratio_of_means
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import UNRELIABLE, MeasuredPosterior, Sample

TOLERANCE = 0.1


class PriorImpact(Claim):
    id = "prior-impact"
    title = "The impact of the prior"
    statement = r"""
Two priors give close posteriors where both are weak beside $F$. The posteriors then differ mainly in their modes:

$$
\mathrm{TV} \approx 2\,\Phi(\|D(\tilde v_1 - \tilde v_2)\|/2) - 1 \lesssim n^{-1/2} .
$$

Measured: the distance between the true posteriors under the experiment's prior and under one with a multiple of its
precision. It must be within 10% of the formula in every cell, and fall at that rate.
"""
    premises = (
        *premises_of("posterior"),
        # p - p_G is the prior's share of the precision, summed over the coordinates.
        Premise("a prior that fades beside F", met="slope(p - effective_dimension, n, p) <= -0.95"),
        # The formula leaves out the change in the covariance, whose square is about that share's over p.
        Premise("a truth away from the prior's mean", met="squared_bias > 10 * (p - effective_dimension)**2 / p"),
    )
    needs = {"n": 2}

    factor: float = Field(4.0, gt=0, description="the second prior's precision over the first's")

    def check(self, model: Model, truth: Truth, prior: Penalty) -> None:
        if self.factor == 1 or not prior.precision.any():
            raise InputError("the two priors are the same")

    def measure(self, sample: Sample) -> Columns:
        return sample.of_first(self._distance)

    def _distance(self, first: MeasuredPosterior) -> Columns:
        fit, draws = first.fit, first.draws
        shift = refit(fit, Penalty(self.factor * fit.penalty.precision, fit.penalty.centre)).mode - fit.mode
        steps = fit.metric.unwhiten(draws.points)
        second = draws.law(draws.log_ratio - (self.factor - 1) * fit.penalty(fit.mode + np.array([steps, -steps])))
        return {
            "status": OK if is_covered(draws.posterior) and is_covered(second) else UNRELIABLE,
            "tv": total_variation(draws.posterior, second).value,
            "formula": special.erf(np.sqrt(shift @ fit.information @ shift / 8)),
        }

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (Panel("tv", "distance between posteriors", slope=-1 / 2, reference="formula", reference_per_line=True),)

    def judge(self, table: pd.DataFrame) -> Judgement:
        ratios = [(cell.axes, cell.estimate(ratio_of_means, "tv", "formula")) for cell in cells(table)]
        slopes = [
            ({"p": p}, slope([cell.n for cell in grid], [cell.estimate(np.mean, "tv") for cell in grid]))
            for p, grid in cells_by("p", table)
        ]
        return combine(
            judge_exponent("n", slopes, -1 / 2),
            judge_limit("ratio", ratios, 1, TOLERANCE),
            details={"distances": (table.tv.min(), table.tv.max())},
            points=[
                cell.point("tv", cell.estimate(np.mean, "tv"), reference=cell.rows.formula.mean())
                for cell in cells(table)
            ],
        )
