from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorycheck.arrays import row_dot
from theorycheck.engine.cells import cells
from theorycheck.engine.claim import Finding, undecided
from theorycheck.engine.judges import (
    combine,
    farthest,
    judge_limit,
)
from theorycheck.engine.simulator import Columns
from theorycheck.engine.wording import with_interval
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.stats.estimate import ratio_of_means, square_root
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.premises import NEGLIGIBLE_SKEW
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

TOLERANCE = 0.1
QUANTITIES = {
    "fisher": "Fisher remainder",
    "wilks": "Wilks remainder",
    "squared_mean_shift": "shift of the mean",
    "tv": "error on all sets",
    "tv_symmetric": "error on symmetric sets",
}


class LeadingTermsClaim(Claim):
    id = "leading-terms"
    title = "Constants, not only slopes"
    statement = r"""
The whitened third and fourth derivatives $T$ and $Q$ of $L_G$ predict each error, with nothing fitted.

| error | leading term |
|---|---|
| $D_G(\tilde v - v^*_G) - \xi$ | $T[\xi, \xi, \cdot]/2$ |
| the Wilks remainder | $T[\xi, \xi, \xi]/3$ |
| the shift of the mean | $\langle T, I \rangle/2$ |
| on all sets | the mean size of $T[\gamma, \gamma, \gamma]/12$ |
| on symmetric sets | the mean deviation of $T[\gamma, \gamma, \gamma]^2/144 + Q[\gamma, \gamma, \gamma, \gamma]/48$ |

At the largest $n$ each measurement must be within 10% of its leading term.
"""
    formula = r"1 \pm 0.1"

    def measure(self, sample: Sample) -> Columns:
        return sample.of_first(partial(self._compared, sample), count=None)

    def _compared(self, sample: Sample, first: MeasuredPosterior) -> Columns:
        bent = LeadingTerms(sample.target).contraction(3, sample.whitened_score)
        leading, draws, error = LeadingTerms(first.fit), first.draws, first.error
        pairs: dict[str, tuple[ArrayLike, ArrayLike]] = {
            "fisher": (sample.fisher_remainder(), row_dot(bent, bent) / 4),
            "wilks": (
                np.abs(sample.wilks_remainder()),
                np.abs(row_dot(bent, sample.whitened_score)) / 3,
            ),
            "squared_mean_shift": (error.squared_mean_shift.value, np.sum(leading.mean_shift() ** 2)),
            "tv": (error.tv.value, leading.tv(draws)),
            "tv_symmetric": (error.tv_symmetric.value, leading.tv_symmetric(draws)),
        }
        columns: Columns = {} if error.reliable else {"status": first.status}
        for name, (measured, predicted) in pairs.items():
            columns |= {name: measured, f"{name}_leading": predicted}
        return columns

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return tuple(
            Panel(label, label, reference="leading term", reference_per_line=True) for label in QUANTITIES.values()
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        if (table.tau_low * np.sqrt(table.n)).max() < NEGLIGIBLE_SKEW:
            return undecided("The third derivative vanishes, and with it the leading terms.")
        points, last_ratios = [], {}
        for name, label in QUANTITIES.items():
            for cell in cells(table):
                value, ratio = cell.estimate(np.mean, name), cell.estimate(ratio_of_means, name, f"{name}_leading")
                leading = cell.rows[f"{name}_leading"].mean()
                if name == "squared_mean_shift":
                    value, ratio, leading = square_root(value), square_root(ratio), np.sqrt(leading)
                points.append(cell.point(label, value, reference=leading, ratio=ratio.value, ratio_stderr=ratio.stderr))
                if cell.n == table.n.max():
                    last_ratios[label, cell.p] = ratio
        by_quantity = (
            f"{label} {with_interval(farthest((ratio for (of, _), ratio in last_ratios.items() if of == label), 1), 3)}"
            for label in QUANTITIES.values()
        )
        return combine(
            judge_limit("farthest ratio", list(last_ratios.values()), 1, TOLERANCE),
            reading=f"At n = {table.n.max():,}, the ratios farthest from 1 are: {'; '.join(by_quantity)}.",
            points=points,
        )
