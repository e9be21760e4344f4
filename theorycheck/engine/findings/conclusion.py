"""Judging a claim on a whole grid. Axes that it does not speak of split the grid into cases, each judged apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, describe
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.premises import PremiseState
from theorycheck.engine.columns import OK
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.findings.wording import in_words
from theorycheck.engine.judges.outcomes import Judgement, Reason, note, settled, undecided
from theorycheck.stats.estimate import current_error_rate, error_rate
from theorycheck.stats.verdict import Verdict, jointly

MOST_FAILURES = 0.01  # in any cell


@dataclass(frozen=True, eq=False)
class Case:
    axes: Axes
    claim: Claim  # with the options that those set
    evidence: Evidence  # within the claim's scope


def conclude(name: str, claim: Claim, evidence: Evidence) -> Finding:
    cases = _cases(name, claim, evidence)
    judged = [case for case in cases if case.evidence.cells]
    judgements = [_judge(case, len(judged)) for case in judged]
    whole = _merged(judged, judgements) if judged else undecided(Reason.NOTHING_SELECTED)

    cells = [cell for case in judged for cell in case.evidence.cells] or evidence.cells
    states: dict[str, list[PremiseState]] = {}
    for case in cases:
        for premise, each in case.claim.premise_states(replace(case.evidence, cells=case.evidence.drawn)).items():
            states.setdefault(premise, []).extend(each)
    finding = in_words(whole, states, hidden=set(evidence.axes) - set(evidence.grid.listed))
    if len(judged) > 1:
        exponents = {
            f"{axis} at {describe(case.axes)}": each
            for case, judgement in zip(judged, judgements, strict=True)
            for axis, each in judgement.exponents.items()
        }
        finding = replace(finding, exponents=exponents)
    return replace(
        finding,
        ranges={axis: _range([cell.axes[axis] for cell in cells]) for axis in evidence.axes},
        data_sets=min(len(_failed_shares(cell)) for cell in cells),
        measurements=sum(len(cell.rows) for cell in cells),
        failures=sum(int(np.sum(cell.values["status"] != OK)) for cell in cells),
    )


def _cases(name: str, claim: Claim, evidence: Evidence) -> list[Case]:
    options = [axis for axis in evidence.grid.axes if axis.startswith(f"options.{name}.")]
    labels = [
        {**label, **{axis: cell.axes[axis] for axis in options}}
        for cell, label in zip(evidence.cells, claim.case_labels(evidence), strict=True)
    ]
    varied = [axis for axis in labels[0] if any(label[axis] != labels[0][axis] for label in labels)]
    groups: dict[tuple[object, ...], list[Cell]] = {}
    for cell, label in zip(evidence.cells, labels, strict=True):
        groups.setdefault(tuple(label[axis] for axis in varied), []).append(cell)
    cases = []
    for values, cells in groups.items():
        own = claim.at(name, cells[0].axes)
        cases.append(Case(dict(zip(varied, values, strict=True)), own, own.scope(replace(evidence, cells=cells))))  # type: ignore[arg-type]
    return cases


def _judge(case: Case, among: int) -> Judgement:
    judgement = _with_failures(_assess(case), case.evidence.drawn)
    if judgement.verdict is Verdict.VIOLATED and among > 1:
        with error_rate(current_error_rate() / among):  # any case could raise a false alarm
            stricter = _assess(case)
        judgement = judgement if stricter.verdict is Verdict.VIOLATED else replace(stricter, points=judgement.points)
    if (share := case.evidence.share) is None:
        return judgement
    return replace(judgement, notes=(note(Reason.SELECTED, share=share), *judgement.notes))


def _assess(case: Case) -> Judgement:
    def measured(cells: Any) -> list[Cell]:
        masks = ((cell, case.claim.is_measured(cell)) for cell in cells)
        return [cell if mask.all() else replace(cell, rows=cell.rows[mask]) for cell, mask in masks]

    cells, outside = measured(case.evidence.cells), measured(case.evidence.outside)
    for cell in cells:
        if not cell.blocks.any():
            return undecided(Reason.TOO_FEW, cell=cell.axes)
    drawn = frozenset(cell for cell in outside if cell.blocks.any() and case.claim.can_draw(cell, case.evidence))
    outcome = case.claim.assess(replace(case.evidence, cells=cells, outside=drawn))
    return outcome if isinstance(outcome, Judgement) else _as_judgement(outcome)


def _as_judgement(own: Finding) -> Judgement:
    """A user's own class gives its verdict with its words."""
    judgement = settled(
        Verdict(own.verdict), Reason.OWN_WORDS, measured=own.measured, reading=own.reading, remedy=own.reason
    )
    numbers = {"exponents": own.exponents, "constant": own.constant_estimate, "details": own.details}
    return replace(judgement, sharpness=own.sharpness, points=own.points, panels=own.panels, **numbers)  # type: ignore[arg-type]


def _with_failures(judgement: Judgement, cells: Sequence[Cell]) -> Judgement:
    statuses = pd.Series(np.concatenate([cell.values["status"] for cell in cells]))
    if (failed := statuses[statuses != OK]).empty:
        return judgement
    share, worst = max(((_failed_shares(cell).mean(), cell) for cell in cells), key=lambda each: each[0])
    facts = {
        "count": len(failed),
        "total": len(statuses),
        "share": share,
        "cell": worst.axes,
        "status": failed.mode()[0],
    }
    if share <= MOST_FAILURES:
        return replace(judgement, notes=(*judgement.notes, note(Reason.FAILURES, **facts)))
    # Failures are the hardest data sets: what is left is a biased sample, which can break a bound or meet it.
    checks = undecided(Reason.FAILURES, **facts).checks
    return Judgement(checks=checks, exponents=judgement.exponents, points=judgement.points, panels=judgement.panels)


def _failed_shares(cell: Cell) -> Array:
    """By data set, since one that failed may have fewer rows than the others."""
    replicates = cell.values["replicate"].astype(int)
    data_sets = np.unique(cell.blocks * (replicates.max() + 1) + replicates, return_inverse=True)[1]
    return np.bincount(data_sets, cell.values["status"] != OK) / np.bincount(data_sets)


def _merged(cases: list[Case], judgements: list[Judgement]) -> Judgement:
    """The worst case speaks for all."""
    if len(cases) == 1:
        return judgements[0]
    verdict = jointly(each.verdict for each in judgements)
    alike = [(case, each) for case, each in zip(cases, judgements, strict=True) if each.verdict is verdict]
    case, shown = max(alike, key=lambda pair: pair[1].constant.value if pair[1].constant else 0)
    tables = [each.points.assign(case=describe(own.axes)) for own, each in zip(cases, judgements, strict=True)]
    return replace(
        shown,
        notes=(note(Reason.CASES, verdict=verdict, count=len(alike), total=len(cases), case=case.axes), *shown.notes),
        constant=max(filter(None, (each.constant for each in judgements)), key=lambda each: each.value, default=None),
        points=pd.concat(tables, ignore_index=True),
        panels=shown.panels or next((each.panels for each in judgements if each.panels), ()),
    )


def _range(values: list[Any]) -> list[Any]:
    """The least and the greatest; or all labels."""
    known = pd.Series(values).dropna().drop_duplicates()
    return list((known.sort_values().iloc[[0, -1]] if known.dtype.kind in "if" and len(known) else known).tolist())
