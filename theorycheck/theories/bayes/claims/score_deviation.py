from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import Cell, cells
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.judges.comparisons import (
    judge_bound,
)
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, undecided
from theorycheck.inference.conditions import deviation_radius, tested_nu0
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.stats.estimate import Estimate, proportion
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample

LEAST_EXPECTED = 10  # exceedances if the bound were exact, for a level x to be resolved


class ScoreDeviation(Claim):
    id = "score-deviation"
    title = "Deviation of the score"
    statement = r"""
The whitened score $\xi = D_G^{-1}(S - ES)$ is as concentrated as a Gaussian vector with covariance $B$:

$$
P(\|\xi\| > \nu_0 z) \le e^{-x}, \qquad z = \sqrt{\mathrm{tr}\, B} + \sqrt{2x\|B\|} .
$$

Measured: the share of replicates that exceed it, with an exact binomial interval, in each cell and at each $x$ that the
replicates can resolve. The figure shows the smallest $n$, where the score is least Gaussian; an open triangle is the
upper limit for a count of zero.
"""
    premises = (*premises_of("score"), Premise("(ED0) with the assumed ν0", met="not nu0 < nu0_low < 1e300"))

    levels: tuple[Annotated[float, Field(gt=0)], ...] = Field((0.125, 0.25, 0.5, *range(1, 13)), description="of x")
    nu0: float | None = Field(None, ge=1, description="a ν0 to assume, in place of the proven one")
    exact: bool = Field(False, description="for a single row: take the tail from its law, not from replicates")

    def check(self, model: Model, truth: Truth, prior: Penalty) -> None:
        if self.exact:
            model.score_law(truth, truth.parameter).exact_tail(1.0)

    def measure(self, sample: Sample) -> Columns:
        if not self.exact:
            return {"replicate": range(sample.count), "status": OK, "score_length": np.sqrt(sample.squared_score)}
        scale, conditions = np.sqrt(sample.target.precision[0, 0]), sample.conditions
        radii = (self.nu0 or conditions.nu0_high) * deviation_radius(
            conditions.score_trace, conditions.score_norm, np.array(self.levels)
        )
        return {
            "replicate": 0,
            "status": OK,
            "x": self.levels,
            "tail": [sample.score_law.exact_tail(scale * r) for r in radii],
        }

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel("exceedances", r"$P(\|\xi\| > \nu_0 z)$", "x", "$x$", reference="bound $e^{-x}$", at_smallest="n"),
        )

    def option_values(self) -> dict[str, Any]:
        return {"nu0": self.nu0 or np.inf}

    def judge(self, table: pd.DataFrame) -> Judgement:
        table = table.assign(nu0=self.nu0 or tested_nu0(table.nu0_low, table.nu0_high))
        if not np.isfinite(table.nu0).all():
            why = "No finite ν0 is known here, so there is no bound."
            return undecided(Reason.NOT_APPLICABLE, why=why, remedy="Assume one, by the option `nu0`.")
        if not (tails := self._tails(table, 0.0)):
            return undecided(Reason.TOO_FEW, cell=next(cells(table)).axes)

        details: dict[str, object] = {"largest x": max(x for _, x, _ in tails), "largest ν0": table.nu0.max()}
        judgement = _judge_tails(tails)
        if "score_norm_error" in table and table.score_norm_error.any() and not self.exact:
            for name, heading in ("score_trace", "tr B"), ("score_norm", "‖B‖"):
                details[f"relative error of {heading}"] = (table[f"{name}_error"] / table[name]).max()
            if len({_judge_tails(self._tails(table, errors)).verdict for errors in Estimate(0.0, 1.0).interval()}) > 1:
                why = "The verdict changes within the errors of the simulated tr B and ‖B‖."
                doubt = undecided(Reason.NOT_APPLICABLE, why=why, remedy="Raise the model's `expectation_replicates`.")
                judgement = replace(judgement, checks=doubt.checks, sharpness=None)
        points = [cell.point("exceedances", tail, x=x, reference=np.exp(-x)) for cell, x, tail in tails]
        return combine(judgement, details=details, points=points)

    def _tails(self, table: pd.DataFrame, errors: float) -> list[tuple[Cell, float, Estimate]]:
        """The probability of an exceedance in each cell, at each x that can be resolved."""
        if self.exact:
            return [
                (cell, x, Estimate(rows["tail"].max(), 0.0))
                for cell in cells(table)
                for x, rows in cell.rows.groupby("x")
            ]
        return [
            (cell, x, proportion(_exceeds(cell.rows, x, errors)))
            for cell in cells(table)
            for x in self.levels
            if len(cell.rows) * np.exp(-x) >= LEAST_EXPECTED
        ]


def _judge_tails(tails: list[tuple[Cell, float, Estimate]]) -> Judgement:
    return judge_bound(
        "tail over bound", [({**cell.axes, "x": x}, tail.scaled(np.exp(x))) for cell, x, tail in tails], 1
    )


def _exceeds(rows: pd.DataFrame, x: float, errors: float) -> pd.Series[bool]:
    """With tr B and ‖B‖ moved by so many of their errors."""
    trace, norm = (
        np.maximum(rows[name] + errors * rows.get(f"{name}_error", 0.0), 0) for name in ("score_trace", "score_norm")
    )
    return rows.score_length > rows.nu0 * deviation_radius(trace, norm, x)
