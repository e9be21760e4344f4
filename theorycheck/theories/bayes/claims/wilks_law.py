import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell, at_largest, cells, cells_by
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    MARGIN,
    judge_bound,
    judge_exponent,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.columns.floors import is_quadratic, zero_distance
from theorycheck.theories.bayes.columns.table import DIMENSION_LEEWAY
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample

LEVELS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)


class WilksLaw(Claim):
    id = "wilks-law"
    title = "The law of the excess"
    statement = r"""
The excess $2L_G(\tilde v) - 2L_G(v^*_G)$ has the law of $\|\xi\|^2$, as a likelihood-ratio test needs:

$$
\frac{E\,\mathrm{excess} - E\|\xi\|^2}{\mathrm{sd}\,\|\xi\|^2} \lesssim \sqrt{p_G^3/n^2} .
$$

This, and not the Wilks expansion, is what breaks as $p$ nears $n$. Along $p = n^c$ the shift must fall, and as fast as
the bound, which does so for $c < 2/3$. The Q-Q plot is for the largest $c$, in
standard deviations of $\|\xi\|^2$ from its mean.
"""
    premises = (*premises_of("estimate"), Premise("falling p_G³/n²", met="c < 2/3"))
    needs = {"n": 2, "c": 1}

    def measure(self, sample: Sample) -> Columns:
        return sample.rows(excess=sample.excess(sample.whitened_error), squared_score=sample.squared_score)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        quantiles = "quantile", "quantile of the excess", "reference", r"quantile of $\|\xi\|^2$", "n"
        return (
            Panel("shift", "shift of the mean / sd", series="c"),
            Panel(*quantiles, reference="equal laws", log_x=False, log_y=False),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        if is_quadratic(table):
            return zero_distance(table, (table.excess - table.squared_score) / (1 + table.squared_score))
        slopes, points = {}, []
        for c, path in cells_by("c", table):
            shifts = [cell.estimate(_shift, "excess", "squared_score") for cell in path]
            slopes[c] = slope([cell.n for cell in path], shifts)
            points += [cell.point("shift", each, slope=1.5 * c - 1) for cell, each in zip(path, shifts, strict=True)]
        for cell in cells(at_largest(table, "c")):
            score = cell.rows.squared_score.to_numpy()
            points += [
                cell.point("quantile", _quantile(cell, level), reference=_standardised(score, score, level))
                for level in LEVELS
            ]
        # Along a path both sizes grow, so both margins count.
        edges = [
            judge_exponent(f"n at c = {c:g}", [({}, each)], 1.5 * c - 1, margin=MARGIN * (1 + c * DIMENSION_LEEWAY))
            for c, each in slopes.items()
        ]
        falls = judge_bound("slope of the shift", [({"c": c}, each) for c, each in slopes.items()], 0)
        return combine(falls, *edges, points=points)


def _shift(excess: Array, squared_score: Array) -> float:
    return abs(np.mean(excess - squared_score)) / squared_score.std()


def _standardised(values: Array, squared_score: Array, level: float) -> float:
    return (np.quantile(values, level) - squared_score.mean()) / squared_score.std()


def _quantile(cell: Cell, level: float) -> Estimate:
    return cell.estimate(lambda excess, score: _standardised(excess, score, level), "excess", "squared_score")
