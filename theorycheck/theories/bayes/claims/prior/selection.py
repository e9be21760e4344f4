from itertools import accumulate
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.engine.cells import cells
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    judge_bound,
)
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, undecided
from theorycheck.errors import InputError
from theorycheck.inference.fit.fitting import refit
from theorycheck.inference.fit.result import Fit
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample

FACTORS = 10 ** np.arange(-2.5, 2.6, 0.5)  # on the prior's variance
AT_EACH_FACTOR = [f"loss_at_{factor:.2g}" for factor in FACTORS]
ALLOWED_RATIO = 1.25
LEAST_SIZE = 1000


class PriorSelection(Claim):
    id = "prior-selection"
    title = "Choosing the prior's scale"
    statement = r"""
The data can choose the scale $t$ of the prior's variance. Empirical Bayes takes the $t$ with the largest evidence; full
Bayes averages the estimates under a hyperprior that is uniform in $\log t$. For $n \ge 1000$, both have

$$
E\|D(\hat v - v^*)\|^2 \le 1.25\, \min_t E\|D(\tilde v_t - v^*)\|^2 .
$$

The scales are 11 half-decades around the experiment's prior. For each, the posterior is taken in Laplace's
approximation. The loss is in the norm of $D$, the one that the evidence is tuned to: in the Euclidean
norm the ratio can pass 1.25 where the information is very uneven. The figure shows the largest $p$.
"""
    premises = (*premises_of("posterior"), Premise("a scale that the data choose", met="rule == 'data'"))

    rule: Literal["data", "fixed"] = Field("data", description="fixed is a control: 100 times the prior's variance")

    loss: Literal["information", "euclidean"] = Field(
        "information", description="the norm: that of D, or the plain one"
    )

    def check(self, model: Model, truth: Truth, prior: Penalty) -> None:
        if not prior.is_proper:
            raise InputError("the evidence needs a proper prior")

    def measure(self, sample: Sample) -> Columns:
        prior = sample.target.penalty
        penalties = [Penalty(prior.precision / factor, prior.centre) for factor in FACTORS]
        form = sample.target.information if self.loss == "information" else np.eye(sample.p)

        def losses(fit: Fit) -> list[dict[str, object]]:
            fits = list(accumulate(penalties, refit, initial=fit))[1:]  # each starts from the last
            modes, evidence = (
                np.array([each.mode for each in fits]),
                np.array([each.laplace_log_evidence() for each in fits]),
            )
            estimates = np.vstack([modes[evidence.argmax()], special.softmax(evidence) @ modes, modes])
            errors = estimates - sample.truth.parameter
            squared = row_dot(errors @ form, errors)
            return [dict(zip(["loss_by_evidence", "loss_by_hyperprior", *AT_EACH_FACTOR], squared, strict=True))]

        return sample.each_posterior(losses)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel("ratio", "risk over the oracle's", series="rule", reference="bound", at_largest="p", log_y=False),
            Panel("risk", "risk at a fixed scale", "factor", "factor $t$ on the variance", "n", at_largest="p"),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        by_data = {"evidence": "loss_by_evidence", "hyperprior": "loss_by_hyperprior"}
        rules, ratios, points = by_data if self.rule == "data" else {"fixed": "loss_at_1e+02"}, [], []
        for cell in cells(table):
            for rule, column in rules.items():
                ratio = cell.estimate(_over_oracle, column, *AT_EACH_FACTOR)
                points.append(cell.point("ratio", ratio, rule=rule, reference=ALLOWED_RATIO))
                if cell.n >= LEAST_SIZE:
                    ratios.append(({**cell.axes, "rule": rule}, ratio))
            for factor, column in zip(FACTORS, AT_EACH_FACTOR, strict=True):
                points.append(cell.point("risk", cell.estimate(np.mean, column), factor=factor))
        if not ratios:
            return undecided(Reason.NOTHING_SELECTED)
        best = FACTORS[table[AT_EACH_FACTOR].groupby([table.n, table.p]).mean().to_numpy().argmin(axis=1)]
        return combine(
            judge_bound("largest ratio", ratios, ALLOWED_RATIO),
            sharpness=None,  # 1.25 is a tolerance, and no theorem's constant
            details={"the oracle's factors": (best.min(), best.max())},
            points=points,
        )


def _over_oracle(losses: Array, *at_each_factor: Array) -> float:
    return losses.mean() / min(each.mean() for each in at_each_factor)
