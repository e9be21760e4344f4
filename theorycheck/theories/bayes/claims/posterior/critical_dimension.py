import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells_by
from theorycheck.engine.claim import Finding
from theorycheck.engine.panels import PhaseDiagram
from theorycheck.engine.simulator import OK, Columns
from theorycheck.engine.wording import with_interval
from theorycheck.stats.estimate import Estimate, ratio_of_means
from theorycheck.stats.exponents import slope
from theorycheck.stats.rates import SIZE_MARGIN
from theorycheck.stats.verdict import Verdict, all_at_most, all_near, jointly
from theorycheck.theories.bayes.claims.base import DIMENSION_LABEL, SIZE_LABEL, Claim, Panel
from theorycheck.theories.bayes.claims.estimator.fisher import fisher_remainder
from theorycheck.theories.bayes.claims.estimator.wilks import wilks_remainder
from theorycheck.theories.bayes.premises import Premise
from theorycheck.theories.bayes.resolution import is_quadratic, zero_distance
from theorycheck.theories.bayes.sample import Sample

CRITICAL_POWER = 1 / 2
FOLLOWS = 0.8  # p_G over p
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
    formula = r"p_G^2 \ll n"
    premises = (Premise.LINEAR_NOISE, Premise.CONCAVITY)
    needs = {"n": 2, "c": 1}

    def measure(self, sample: Sample) -> Columns:
        if sample.first is None:
            return sample.rows(status=sample.estimator.failure(0) or OK)
        return sample.rows(
            fisher=fisher_remainder(sample, sample.whitened_error),
            wilks=np.abs(wilks_remainder(sample, sample.whitened_error)),
            scale=sample.squared_score,
            tv=sample.first.error.tv.value,
            tv_reliable=int(sample.first.error.reliable),
        )

    @classmethod
    def panels(cls) -> tuple[Panel | PhaseDiagram, ...]:
        return (
            PhaseDiagram("tv", "error on all sets", "n", SIZE_LABEL, "p_G", DIMENSION_LABEL, powers=(1, 2, 3)),
            Panel("tv", "error on all sets", series="c"),
            Panel("fisher", r"Fisher remainder / $\|\xi\|^2$", series="c"),
            Panel("wilks", r"Wilks remainder / $\|\xi\|^2$", series="c"),
        )

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        lagging = (conditions.effective_dimension < FOLLOWS * conditions.p).any()
        return {"p_G does not follow p": lagging}

    def judge(self, table: pd.DataFrame) -> Finding:
        if is_quadratic(table):
            return zero_distance(table, table.tv)
        verdicts, points, exponents, remainder_slopes = [], [], {}, []
        for c, path in cells_by("c", table):
            sizes, reliable = [cell.n for cell in path], [bool(cell.rows.tv_reliable.all()) for cell in path]
            distances = [cell.estimate(np.mean, "tv") for cell in path]
            points += [
                cell.point("tv", tv, c=c, reliable=ok) for cell, tv, ok in zip(path, distances, reliable, strict=True)
            ]
            if c <= LAST_JUDGED_POWER:
                exponents[f"n at c = {c:g}"] = trend = slope(sizes, distances)
                verdicts.append(_has_the_trend_of(c, trend) if all(reliable) else Verdict.INCONCLUSIVE)
            for name in ("fisher", "wilks"):
                errors = [cell.estimate(ratio_of_means, name, "scale") for cell in path]
                points += [cell.point(name, error, c=c) for cell, error in zip(path, errors, strict=True)]
                remainder_slopes.append(slope(sizes, errors))
        slowest = max(remainder_slopes, key=lambda each: each.value)
        unreliable = table[table.tv_reliable == 0].groupby(["n", "p"]).ngroups
        return Finding(
            jointly([*verdicts, all_at_most(remainder_slopes, 0)]),
            "; ".join(f"slope{name.removeprefix('n')}: {with_interval(each)}" for name, each in exponents.items())
            or f"slowest slope: {with_interval(slowest)}",
            "",
            f"Up to c = {table.c.max():g}, the Fisher or Wilks error that falls slowest has slope "
            f"{with_interval(slowest)}. The distance is unreliable in {unreliable} of "
            f"{table.groupby(['n', 'p']).ngroups} cells.",
            pd.DataFrame(points),
            exponents,
        )


def _has_the_trend_of(c: float, trend: Estimate) -> Verdict:
    if c == CRITICAL_POWER:
        return all_near([trend], 0, SIZE_MARGIN)
    return all_at_most([trend.scaled(np.sign(CRITICAL_POWER - c))], 0)
