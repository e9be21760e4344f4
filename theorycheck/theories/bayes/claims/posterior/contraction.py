from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import cells, pooled
from theorycheck.engine.claim import Finding, undecided
from theorycheck.engine.judges import (
    combine,
    judge_bound,
    with_share,
)
from theorycheck.engine.simulator import OK, Columns
from theorycheck.engine.wording import signed
from theorycheck.inference.conditions import contraction_radius
from theorycheck.inference.tails.ratio import log_tail_ratio
from theorycheck.stats.estimate import Estimate, ratio_of_means
from theorycheck.theories.bayes.claims.base import DIMENSION_LABEL, Claim, Panel
from theorycheck.theories.bayes.claims.looseness import SMOOTH_ENOUGH, corner, looseness, size_where
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

DRAWS = 512  # log ρ is needed only to within a fraction of 1
FREEDOM = 15  # of its error, which a few large weights may carry


class PosteriorContraction(Claim):
    id = "posterior-contraction"
    title = "Posterior contraction"
    statement = r"""
Let $\rho(r_0)$ be the posterior mass outside $\|\tilde D(v - \tilde v)\| \le r_0$ over the mass inside; the norm is
that of the likelihood alone. Wherever $\|\xi\| \le \nu_0 z$,

$$
\rho(r_0) \le \exp\{-(\tilde p_G + x)/2\}, \qquad (1 - 3\omega_3)\, r_0 = 2\sqrt{p_G} + \sqrt{x} .
$$

Measured: $\log\rho$, by integration along random rays. Its upper limit must be below the bound for every data set.
"""
    formula = r"e^{-(\tilde p_G + x)/2}"

    norm: Literal["D", "D_G"] = Field("D", description="D_G is a control: the bound is false in that norm")

    def measure(self, sample: Sample) -> Columns:
        def tail(first: MeasuredPosterior) -> Columns:
            fit, conditions = first.fit, sample.conditions
            larger_dimension = max(conditions.effective_dimension, fit.effective_dimension)
            radius = contraction_radius(larger_dimension, sample.x, conditions.omega3_high_d)
            log_ratio = log_tail_ratio(fit, radius, norm=self.norm, draws=DRAWS, rng=sample.stream(self.id))
            return {
                "status": OK if np.isfinite(log_ratio.value) else "the tail could not be estimated",
                "r0": radius,
                "log_ratio": log_ratio.value,
                "log_ratio_stderr": log_ratio.stderr,
                "log_bound": -(fit.effective_dimension + sample.x) / 2,
                "in_likely_set": sample.in_likely_set[:1].astype(float),
            }

        return sample.of_first(tail)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel(
                "tail", r"$\log\rho(r_0)$", "p_G", DIMENSION_LABEL, "n", reference="bound $-(p_G + x)/2$", log_y=False
            ),
        )

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        return {"the norm is D_G, not D": self.norm == "D_G"}

    def judge(self, table: pd.DataFrame) -> Finding:
        covered = table[table.in_likely_set == 1]
        if covered.empty:
            return undecided("The theorem covers none of the data sets.")
        gaps = covered.log_ratio - covered.log_bound
        estimates = [Estimate(gap, stderr, FREEDOM) for gap, stderr in zip(gaps, covered.log_ratio_stderr, strict=True)]
        depth = covered.log_ratio / covered.log_bound
        finding = judge_bound("closest log ρ less its bound", estimates, 0)
        share = 1 / depth.min() if depth.min() > 0 else np.inf  # of the true exponent, that the bound claims
        rows = corner(covered)
        start = size_where(rows, rows.curvature_rate_d * rows.radius, SMOOTH_ENOUGH)
        return combine(
            with_share(finding, Estimate(share, 0.0)),
            details={
                "data sets covered": f"{len(covered):,}",
                "log ρ": f"{signed(covered.log_ratio.min(), 1)} to {signed(covered.log_ratio.max(), 1)}",
                "over the bound's exponent": f"{signed(depth.min(), 1)} to {signed(depth.max(), 1)}",
            },
            points=[
                cell.point("tail", cell.estimate(np.mean, "log_ratio"), reference=cell.rows.log_bound.mean())
                for cell in cells(covered)
            ],
            looseness=(
                looseness("exponent of ρ", rows, pooled(rows, ratio_of_means, "log_ratio", "log_bound"), start),
            ),
            constant=float(np.exp(min(gaps.max(), 700))),
        )
