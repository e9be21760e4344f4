"""How much of the evidence is from small samples, and the constants there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells
from theorycheck.engine.claims.premises import PremiseState
from theorycheck.engine.columns import CONDITIONS
from theorycheck.engine.store.results import Run, Study
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes import definitions, simulator
from theorycheck.theories.bayes.claims.rate import MEAN

# For each core rate, the order of its leading term where τ√n is bounded: in TeX, and as powers of p_G and n.
ORDERS = {
    "fisher": ("p_G/n", 1, -1),
    "wilks": (r"1/\sqrt{n}", 0, -1 / 2),
    "wilks-local": (r"\sqrt{p_G/n}", 1 / 2, -1 / 2),
    "gaussian-all-sets": (r"p_G/\sqrt{n}", 1, -1 / 2),
    "gaussian-symmetric-sets": ("p_G^2/n", 2, -1),
    "posterior-mean": (r"p_G/\sqrt{n}", 1, -1 / 2),
}
SMALL, FINITE = simulator.SMALL, simulator.FINITE
PREDICTED = "predicted-error"
REALLY_VARIES = 2  # the factor by which p_G must
SETTLED = 1.5  # the factor within which a constant must stay, for its rate to have set in


def is_finite(run: Run) -> bool:
    return run.experiment.simulator.key == "model" and simulator.is_finite(run.tables[CONDITIONS])


def evidence_runs(study: Study) -> list[Run]:
    return [run for run in study.named.runs if run.role(next(iter(run.experiment.claims))) == "evidence"]


def finite_part(study: Study) -> Study:
    return Study(tuple(run for run in evidence_runs(study) if is_finite(run) and ORDERS.keys() & run.findings.keys()))


def breadth(study: Study) -> dict[str, int]:
    """Of the verdicts on the core rates that are evidence, how many test the theory's two promises."""
    counts = dict.fromkeys(["all", "small", "shrunk", "varied"], 0)
    for run in evidence_runs(study):
        if rates := len(ORDERS.keys() & run.experiment.claims.keys()):
            means = run.experiment.simulator.with_measured_axes(run.tables[CONDITIONS])
            tests = (
                True,
                means.n.min() <= SMALL,
                (means.p_G <= means.p / 2).all(),
                means.p_G.max() >= REALLY_VARIES * means.p_G.min(),
            )
            counts = {name: count + rates * bool(met) for (name, count), met in zip(counts.items(), tests, strict=True)}
    return counts


def scaled_errors(run: Run, claim: str) -> pd.DataFrame:
    """The points of a core rate, with its `order`, and its `constant` in that order."""
    points, (_, in_dimension, in_size) = run.findings[claim].points, ORDERS[claim]
    points = points[points.statistic == MEAN]
    order = points.p_G**in_dimension * points.n.astype(float) ** in_size
    return points.assign(order=order, constant=points.value / order, constant_stderr=points.stderr / order)


@dataclass(frozen=True)
class Constant:
    """Of one rate in one experiment: the cells with the least and the greatest, and the n from which it is settled."""

    least: Estimate
    greatest: Estimate
    settled_from: int | None  # None if it still moves between the two largest n


def constants(study: Study) -> Iterator[tuple[Run, dict[str, Constant]]]:
    for run in finite_part(study).runs:
        if claims := [claim for claim in ORDERS if claim in run.findings and len(run.findings[claim].points)]:
            others = [axis for axis in run.experiment.grid_of(run.profile).listed if axis != "n"]
            yield run, {claim: _constant(scaled_errors(run, claim), others) for claim in claims}


def _constant(points: pd.DataFrame, others: list[str]) -> Constant:
    """It is settled from the n on which, along every line, it is not clearly beyond `SETTLED` of its last."""
    last = points.groupby(others)[["constant", "constant_stderr"]].transform("last")
    with np.errstate(all="ignore"):
        noise = np.hypot(points.constant_stderr / points.constant, last.constant_stderr / last.constant)
        astray = np.abs(np.log(points.constant / last.constant)) > np.log(SETTLED) + 2 * noise
    later = sorted(set(points.n[points.n > points.n[astray].max()] if astray.any() else points.n))
    least, greatest = (points.loc[place] for place in (points.constant.idxmin(), points.constant.idxmax()))
    low, high = (Estimate(each.constant, each.constant_stderr) for each in (least, greatest))
    return Constant(low, high, int(later[0]) if len(later) > 1 else None)


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Of the constants of one rate, over all cells of finite samples."""

    median: float
    low: float  # the quantiles at 5% and 95%
    high: float
    least_size: int
    settled_from: int | None  # the median over experiments
    unsettled: int
    experiments: int


def summaries(study: Study) -> dict[str, Summary]:
    found, result = list(constants(study)), {}
    for claim in ORDERS:
        if starts := [each[claim].settled_from or np.inf for _, each in found if claim in each]:
            points = pd.concat(scaled_errors(run, claim) for run, each in found if claim in each)
            low, median, high = points.constant.quantile([0.05, 0.5, 0.95], interpolation="nearest")
            start = sorted(starts)[len(starts) // 2]
            result[claim] = Summary(
                median=median,
                low=low,
                high=high,
                least_size=int(points.n.min()),
                settled_from=int(start) if start < np.inf else None,
                unsettled=starts.count(np.inf),
                experiments=len(starts),
            )
    return result


def predictions(study: Study) -> dict[str, tuple[int, int]]:
    """The cells whose error is predicted within the tolerance, and those judged: in all, and in finite samples."""
    runs = [run for run in evidence_runs(study) if len(getattr(run.findings.get(PREDICTED), "points", ()))]
    counts = {}
    for name, chosen in {"all": runs, "finite": list(filter(is_finite, runs))}.items():
        if chosen:
            points = pd.concat(run.findings[PREDICTED].points for run in chosen)
            ratios = points.value[(points.statistic == "ratio") & points.in_region]
            tolerance = getattr(definitions.FORMULAS[PREDICTED], "tolerance", 0)
            counts[name] = int(((ratios - 1).abs() <= tolerance).sum()), len(ratios)
    return counts


def reach(study: Study) -> dict[str, float]:
    """How many cells of finite samples there are, meet all conditions, and fail (L0); and their median ω_3."""
    grid = [cell for run in finite_part(study).runs for cell in cells(run.tables[CONDITIONS])]
    met = sum(all(each.state(cell.rows) is PremiseState.MET for each in definitions.CONDITIONS) for cell in grid)
    omegas = np.array([cell.rows.omega3_low_d.mean() for cell in grid] or [0.0])
    return {
        "cells": len(grid),
        "met": met,
        "failed": int(np.sum(omegas > 1 / 6)),
        "omega3": float(np.nanmedian(omegas)),
    }
