from dataclasses import replace

import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells_by
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    MARGIN,
    judge_bound,
    judge_exponent,
)
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, note, undecided
from theorycheck.engine.panels import PhaseDiagram
from theorycheck.stats.estimate import Estimate, ratio_of_means
from theorycheck.stats.exponents import slope
from theorycheck.stats.verdict import Side
from theorycheck.theories.bayes.claims.base import DIMENSION_LABEL, SIZE_LABEL, Claim, Panel
from theorycheck.theories.bayes.columns.floors import is_quadratic, zero_distance
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

CRITICAL_POWER = 1 / 2
PARTS = {-1: "the fall for c < 1/2", 0: "the level at c = 1/2", 1: "the rise for c > 1/2"}
LAST_JUDGED_POWER = 0.6  # beyond it the distance is near 1, and can rise no more


class CriticalDimension(Claim):
    id = "critical-dimension"
    title = "The critical dimension"
    statement = r"""
The Fisher and Wilks expansions need $p_G \ll n$. The Gaussian approximation is promised for $p_G^3 \ll n$, and in fact
lasts until $p_G^2 = n$. So along $p = n^c$ the relative Fisher and Wilks errors must fall for every $c < 1$, while

$$
\mathrm{TV} \text{ falls for } c < 1/2, \text{ is flat at } c = 1/2, \text{ and rises for } c > 1/2 .
$$

Beyond $c = 0.6$ the distance is near 1, and is drawn but not judged. A cross marks a cell whose distance is unreliable.
"""
    premises = (*premises_of("posterior"), Premise("p_G follows p", met="effective_dimension >= 0.8 * p"))
    square_matrices = False
    needs = {"n": 2, "c": 1}

    def measure(self, sample: Sample) -> Columns:
        def errors(first: MeasuredPosterior) -> Columns:
            return {
                "fisher": sample.fisher_remainder(),
                "wilks": np.abs(sample.wilks_remainder()),
                "scale": sample.squared_score,
                "tv": first.error.tv.value,
                "tv_reliable": int(first.error.reliable),
            }

        return sample.of_first(errors, count=None)

    @classmethod
    def panels(cls) -> tuple[Panel | PhaseDiagram, ...]:
        return (
            PhaseDiagram("tv", "error on all sets", "n", SIZE_LABEL, "p_G", DIMENSION_LABEL, powers=(1, 2, 3)),
            Panel("tv", "error on all sets", series="c"),
            Panel("fisher", r"Fisher remainder / $\|\xi\|^2$", series="c"),
            Panel("wilks", r"Wilks remainder / $\|\xi\|^2$", series="c"),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        if is_quadratic(table):
            return zero_distance(table, table.tv)
        parts, points, remainder_slopes = [], [], []
        for c, path in cells_by("c", table):
            sizes, reliable = [cell.n for cell in path], [bool(cell.rows.tv_reliable.all()) for cell in path]
            distances = [cell.estimate(np.mean, "tv") for cell in path]
            points += [
                cell.point("tv", tv, reliable=ok) for cell, tv, ok in zip(path, distances, reliable, strict=True)
            ]
            if c <= LAST_JUDGED_POWER:
                trend = _judge_trend(c, slope(sizes, distances))
                parts.append(trend if all(reliable) else replace(trend, checks=_unreliable(c).checks))
            for name in ("fisher", "wilks"):
                errors = [cell.estimate(ratio_of_means, name, "scale") for cell in path]
                points += [cell.point(name, error) for cell, error in zip(path, errors, strict=True)]
                remainder_slopes.append(({"c": c}, slope(sizes, errors)))
        seen = set(np.sign(table.c[table.c <= LAST_JUDGED_POWER] - CRITICAL_POWER))
        return combine(
            *parts,
            judge_bound("slowest slope of Fisher and Wilks", remainder_slopes, 0),
            notes=tuple(note(Reason.UNTESTED_PART, part=part) for side, part in PARTS.items() if side not in seen),
            details={"cells with an unreliable distance": table[table.tv_reliable == 0].groupby(["n", "p"]).ngroups},
            points=points,
        )


def _judge_trend(c: float, trend: Estimate) -> Judgement:
    side: Side = "both" if c == CRITICAL_POWER else "upper" if c < CRITICAL_POWER else "lower"
    judgement = judge_exponent(f"n at c = {c:g}", [({}, trend)], 0, side=side, margin=MARGIN if side == "both" else 0)
    return replace(judgement, checks=tuple(replace(each, sharpness=None) for each in judgement.checks))


def _unreliable(c: float) -> Judgement:
    why = f"A distance on the path c = {c:g} could not be measured reliably."
    return undecided(Reason.NOT_APPLICABLE, why=why, remedy="Raise the draws, or end the path by `max_p`.")
