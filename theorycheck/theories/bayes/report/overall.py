"""Counts of verdicts, and the extremes among them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.store.results import Run, Study
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.definitions import FORMULAS
from theorycheck.theories.bayes.report.finite import evidence_runs

ALL_SETS, SYMMETRIC, THEOREM = "gaussian-all-sets", "gaussian-symmetric-sets", "gaussian-theorem"
WEIGHTED = "weighted-sample"


def _records(study: Study, claims: Collection[str] | None = None) -> list[dict[str, Any]]:
    return [
        each for each in study.records if each["role"] == "evidence" and (claims is None or each["claim"] in claims)
    ]


def total(study: Study, claim: str | None = None) -> Counter[str]:
    return Counter(each["verdict"] for each in _records(study, claim and [claim]))


def tallies(study: Study, *claims: str) -> dict[str, Counter[str]]:
    """The verdicts of these claims together, by the state of their premises."""
    return {kind: each for kind, each in study.tally(*claims).items() if kind not in {"exact", "control"}}


def violations(study: Study) -> dict[str, list[dict[str, Any]]]:
    """By the state of their premises. A claim without any has them met."""
    found: dict[str, list[dict[str, Any]]] = {}
    for each in _records(study):
        if each["verdict"] == "violated":
            found.setdefault(each["premise_state"] or "met", []).append(each)
    return found


def largest_constant(study: Study, claim: str, state: str | None = None) -> Estimate | None:
    findings = [run.findings[claim] for run in evidence_runs(study) if claim in run.findings]
    constants = [each.constant_estimate for each in findings if state in {None, each.premise_state}]
    return max(filter(None, constants), key=lambda each: each.value, default=None)


def by_linear_noise(study: Study) -> list[Study]:
    """The runs with (E), and those without."""
    return [Study(tuple(run for run in study.runs if run.outside_theorem is outside)) for outside in (False, True)]


@dataclass(frozen=True, kw_only=True)
class Theorem:
    """The evidence on the Gaussian approximation in the measured smoothness."""

    tally: Counter[str]
    constant: Estimate  # the largest, in a cell of this experiment
    experiment: str
    vacuous: int
    comparisons: int


def theorem(study: Study) -> Theorem | None:
    findings = {run.experiment.name: run.findings[THEOREM] for run in evidence_runs(study) if THEOREM in run.findings}
    if not (
        judged := {name: each for name, each in findings.items() if each.constant is not None and len(each.points)}
    ):
        return None
    name = max(judged, key=lambda name: judged[name].constant or 0)
    bounds = pd.concat(
        each.points.reference[each.points.statistic.isin(["tv", "tv_symmetric"])] for each in judged.values()
    )
    return Theorem(
        tally=total(study, THEOREM),
        constant=Estimate(judged[name].constant or 0, judged[name].constant_stderr),
        experiment=name,
        vacuous=int((bounds >= 1).sum()),
        comparisons=len(bounds),
    )


def largest_exponent(finding: Finding) -> Estimate:
    """In size, over all its cases."""
    return max(finding.exponents.values(), key=lambda each: abs(each.value))


def dimension_powers(study: Study) -> list[Estimate]:
    """The exponents of p_G in the error on all sets, where the premises are met; from the least to the greatest."""
    findings = [run.findings[ALL_SETS] for run in evidence_runs(study) if ALL_SETS in run.findings]
    powers = [each.exponents["p_G"] for each in findings if each.premise_state == "met" and "p_G" in each.exponents]
    return sorted(powers, key=lambda each: each.value)


def unbalanced(study: Study) -> dict[float, Run]:
    """The runs on unbalanced groups, by their imbalance."""
    models = ((getattr(run.experiment, "model", None), run) for run in evidence_runs(study))
    return {
        size: run for model, run in models if (size := getattr(model, "imbalance", None)) and SYMMETRIC in run.findings
    }


def unbalanced_powers(study: Study) -> dict[float, Estimate]:
    exponents = {size: run.findings[SYMMETRIC].exponents for size, run in sorted(unbalanced(study).items())}
    return {size: each["p_G"] for size, each in exponents.items() if "p_G" in each}


@dataclass(frozen=True, kw_only=True)
class AlgorithmRow:
    algorithm: str
    claims: list[str]
    dimension: int  # the largest
    tally: Counter[str]


def by_algorithm(study: Study) -> list[AlgorithmRow]:
    """The verdicts on each optimizer, those that differ in their largest p apart."""
    groups: dict[tuple[str, int], list[dict[str, Any]]] = {}
    for each in _records(study):
        if each["algorithm"]:
            groups.setdefault((each["algorithm"], each["ranges"]["p"][1]), []).append(each)
    return [
        AlgorithmRow(
            algorithm=algorithm,
            claims=list(dict.fromkeys(each["claim"] for each in records)),
            dimension=dimension,
            tally=Counter(each["verdict"] for each in records),
        )
        for (algorithm, dimension), records in sorted(groups.items())
    ]


def on_weighted_output(study: Study) -> tuple[Counter[str], int] | None:
    """The verdicts on the adaptive procedure, and their largest p."""
    rows = [row for row in by_algorithm(study) if row.algorithm == FORMULAS[WEIGHTED].algorithm]
    return (sum((row.tally for row in rows), Counter()), max(row.dimension for row in rows)) if rows else None


def costs(run: Run) -> pd.DataFrame:
    """The mean steps and evaluations of the adaptive procedure, in each cell."""
    by_cell = run.tables[WEIGHTED].groupby(["n", "p"])
    return by_cell.agg(
        steps=("steps", "mean"), steps_stderr=("steps", "sem"), evaluations=("evaluations", "mean")
    ).reset_index()
