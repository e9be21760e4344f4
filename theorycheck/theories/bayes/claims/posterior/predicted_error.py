import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells
from theorycheck.engine.claim import Finding, undecided
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.judges import combine, judge_limit
from theorycheck.engine.panels import Scatter
from theorycheck.engine.simulator import Columns
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.stats.estimate import ratio_of_means
from theorycheck.theories.bayes.claims.base import Claim
from theorycheck.theories.bayes.resolution import is_quadratic, zero_distance
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

TOLERANCE = 0.15
LARGEST_JUDGED = 0.3


class PredictedError(Claim):
    id = "predicted-error"
    title = "The error, predicted with nothing fitted"
    statement = r"""
The whitened third and fourth derivatives $T$ and $Q$ at the mode predict the error on all sets,

$$
\mathrm{TV} \approx E \left| T[\gamma, \gamma, \gamma]/6 + (Q[\gamma, \gamma, \gamma, \gamma] - E Q)/24 \right| / 2 .
$$

In every cell whose error is below 0.3, the mean measurement must be within 15% of the mean prediction.
"""
    formula = r"1 \pm 0.15"

    def measure(self, sample: Sample) -> Columns:
        def compared(first: MeasuredPosterior) -> Columns:
            predicted = LeadingTerms(first.fit).tv_with_quartic(first.draws)
            return {"status": first.status, "tv": first.error.tv.value, "predicted": predicted}

        return sample.of_first(compared)

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        return []  # each cell is judged by itself

    @classmethod
    def panels(cls) -> tuple[Scatter, ...]:
        return (
            Scatter("tv", "measured error on all sets", x="predicted", x_label="predicted error", diagonal="equal"),
            Scatter("ratio", "measured / predicted", x="measured", x_label="measured error on all sets", log_y=False),
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        if is_quadratic(table):
            return zero_distance(table, table.tv)
        ratios, points = [], []
        for cell in cells(table):
            tv, ratio = cell.estimate(np.mean, "tv"), cell.estimate(ratio_of_means, "tv", "predicted")
            points += [
                cell.point("tv", tv, predicted=cell.rows.predicted.mean()),
                cell.point("ratio", ratio, measured=tv.value),
            ]
            ratios += [ratio] * (tv.value < LARGEST_JUDGED)
        if not ratios:
            return combine(undecided(f"No cell has an error below {LARGEST_JUDGED}."), points=points)
        near = sum(abs(each.value - 1) <= TOLERANCE for each in ratios)
        details = {f"judged cells within {TOLERANCE:.0%}": f"{near} of {len(ratios)}"}
        return combine(judge_limit("farthest ratio", ratios, 1, TOLERANCE), details=details, points=points)
