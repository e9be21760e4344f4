import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import Cell, cells
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    judge_exponent,
    judge_limit,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.inference.fit.result import Fit
from theorycheck.optimizers.weights import weighted_step
from theorycheck.stats.estimate import ratio_of_means
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Panel
from theorycheck.theories.bayes.claims.optimizer.schedule import ScheduleClaim, step_posterior
from theorycheck.theories.bayes.columns.floors import is_quadratic, zero_distance
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

TOLERANCE = 0.1  # on the ratio to the leading term
PRIOR_DOMINATES = 0.005  # the data's share of the precision; the local slope is 3(1 - share)
LAST_SCALE = 0.003  # times n^-1/2


class NearConjugacy(ScheduleClaim):
    id = "near-conjugacy"
    title = "Each step's posterior is nearly Gaussian"
    statement = r"""
Along a run of the optimizer the prior's standard deviation $\rho_k$ shrinks. The distance from step $k$'s posterior to
its Gaussian stays within 10% of its leading term, and falls as the cube of $\rho_k$ once the prior dominates:

$$
\mathrm{TV}_k \approx E\,|T_k[\gamma, \gamma, \gamma]| / 12 \propto \rho_k^3 .
$$

$T_k$ is the third derivative, whitened by that posterior's precision. The prior dominates where the data give less than
0.5% of the precision. The figure shows the largest $p$.
"""

    draws: int = Field(1000, ge=16, description="M")

    def measure(self, sample: Sample) -> Columns:
        rng = sample.stream(self.id)

        def run(fit: Fit) -> list[dict[str, object]]:
            rows: list[dict[str, object]] = []
            mean, rho = fit.penalty.centre, self.scale
            while not rows or rho > LAST_SCALE / np.sqrt(sample.n):
                sd = np.full(sample.p, rho)
                step = MeasuredPosterior(step_posterior(fit, mean, sd), sample.draws, rng)
                leading, share = LeadingTerms(step.fit).tv(step.draws), step.fit.effective_dimension / sample.p
                measured = {"rho": rho, "data_share": share, "tv": step.error.tv.value, "leading": leading}
                rows.append({"status": step.status, **measured})
                mean, rho = weighted_step(fit.log_posterior, mean, sd, self.draws, rng).mean, self.shrink * rho
            return rows

        return sample.each_posterior(run, 1)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        against = "rho", r"prior sd $\rho_k$", "n"
        return (
            Panel(
                "tv",
                "distance to the Gaussian",
                *against,
                reference="leading term",
                reference_per_line=True,
                at_largest="p",
            ),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        if is_quadratic(table):
            # A narrow prior magnifies the rounding of the mode, by the ratio of the two posteriors' sds.
            return zero_distance(table, table.tv * np.sqrt(table.data_share))
        ratios, slopes, points = [], [], []
        for cell in cells(table):
            dominated = {}
            for rho, rows in cell.rows.groupby("rho"):
                step = Cell(cell.axes, rows)
                distance = step.estimate(np.mean, "tv")
                ratios.append((cell.axes, step.estimate(ratio_of_means, "tv", "leading")))
                points.append(step.point("tv", distance, rho=rho, reference=rows.leading.mean()))
                if rows.data_share.mean() < PRIOR_DOMINATES:
                    dominated[rho] = distance
            slopes.append((cell.axes, slope(list(dominated), list(dominated.values()))))
        return combine(
            judge_exponent("rho", slopes, 3, side="both"),
            judge_limit("ratio", ratios, 1, TOLERANCE),
            details={"distances": (table.tv.min(), table.tv.max())},
            points=points,
        )
