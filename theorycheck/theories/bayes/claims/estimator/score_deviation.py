from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import cells
from theorycheck.engine.claim import Finding, Looseness, undecided
from theorycheck.engine.judges import (
    combine,
    judge_bound,
    judge_probability,
)
from theorycheck.engine.simulator import OK, Columns
from theorycheck.inference.conditions import deviation_radius, tested_nu0
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.verdict import Verdict, all_shares_at_most
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.claims.looseness import looseness
from theorycheck.theories.bayes.premises import FOR_THE_SCORE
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
    formula = r"e^{-x}"
    premises = FOR_THE_SCORE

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

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        too_small = self.nu0 is not None and self.nu0 < conditions.nu0_low.max() < np.inf
        return {f"(ED0) failed with ν0 = {self.nu0:g}": True} if too_small else {}

    def judge(self, table: pd.DataFrame) -> Finding:
        table = table.assign(nu0=self.nu0 or tested_nu0(table.nu0_low, table.nu0_high))
        if not np.isfinite(table.nu0).all():
            return undecided("No finite ν0 is known here, so there is no bound.")

        is_estimated = "score_norm_error" in table and table.score_norm_error.any()
        if self.exact:
            tails = [(cell, x, rows["tail"].max()) for cell in cells(table) for x, rows in cell.rows.groupby("x")]
            finding = judge_bound(
                "largest tail over bound", [Estimate(tail * np.exp(x), 0.0) for _, x, tail in tails], 1
            )
            rows = [cell.point("exceedances", Estimate(tail, 0.0), x=x) for cell, x, tail in tails]
        else:
            tests = [
                (cell, x, _exceeds(cell.rows, x))
                for cell in cells(table)
                for x in self.levels
                if len(cell.rows) * np.exp(-x) >= LEAST_EXPECTED
            ]
            if not tests:
                return undecided("There are too few replicates to resolve any x.")
            finding = judge_probability("closest", [(exceeds, np.exp(-x)) for _, x, exceeds in tests])
            if is_estimated:
                ends = {
                    all_shares_at_most([(_exceeds(cell.rows, x, errors), np.exp(-x)) for cell, x, _ in tests])
                    for errors in Estimate(0.0, 1.0).interval()
                }
                finding = finding if len(ends) == 1 else replace(finding, verdict=Verdict.INCONCLUSIVE, sharpness="")
            rows = [cell.share("exceedances", exceeds, x=x) for cell, x, exceeds in tests]

        points = pd.DataFrame(rows).assign(reference=lambda frame: np.exp(-frame.x))
        closest = points.loc[(points.value / points.reference).idxmax()]
        details = {
            "tests": f"{len(points)}, up to x = {points.x.max():g}",
            "closest at": f"x = {closest.x:g}, n = {closest.n:,}, p = {closest.p}",
            "largest ν0": f"{table.nu0.max():.3f}",
        }
        if is_estimated:
            errors = (table[f"{name}_error"] / table[name] for name in ("score_trace", "score_norm"))
            details["errors of the simulated tr B and ‖B‖"] = ", ".join(f"{each.max():.0%}" for each in errors)
        return combine(finding, details=details, points=points, looseness=_looseness(points))


def _exceeds(rows: pd.DataFrame, x: float, errors: float = 0.0) -> "pd.Series[bool]":
    """With tr B and ‖B‖ moved by so many of their errors."""
    trace, norm = (
        np.maximum(rows[name] + errors * rows.get(f"{name}_error", 0.0), 0) for name in ("score_trace", "score_norm")
    )
    return rows.score_length > rows.nu0 * deviation_radius(trace, norm, x)


def _looseness(points: pd.DataFrame) -> tuple[Looseness, ...]:
    """At x = 1, where there are still exceedances to count."""
    corner = points[(points.x == 1) & (points.p == points.p.max()) & (points.value > 0)].nlargest(1, "n")
    factors = (Estimate(row.value, row.stderr).scaled(row.reference / row.value**2) for row in corner.itertuples())
    return tuple(looseness("probability, at x = 1", corner, factor, 0) for factor in factors)
