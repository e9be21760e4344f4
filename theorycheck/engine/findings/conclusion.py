"""Judging a claim on a whole grid. Axes that it does not speak of split the grid into cases, each judged apart."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, describe
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.claims.premises import PremiseState
from theorycheck.engine.columns import OK
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.findings.wording import in_words
from theorycheck.engine.judges.outcomes import Check, Judgement, Kind, Reason, combine, note, settled, undecided
from theorycheck.stats.estimate import current_error_rate, error_rate
from theorycheck.stats.verdict import Verdict, jointly

MOST_FAILURES = 0.01  # of a cell, for the largest statistic/bound to be given all the same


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
    for case in judged or cases:
        spoken_of = case.evidence if judged else replace(case.evidence, cells=case.evidence.drawn)
        for premise, each in case.claim.premise_states(spoken_of).items():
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
    judgement = _assess(case)
    if judgement.verdict is Verdict.VIOLATED and among > 1:
        with error_rate(current_error_rate() / among):  # any case could raise a false alarm
            stricter = _assess(case)
        judgement = judgement if stricter.verdict is Verdict.VIOLATED else replace(stricter, points=judgement.points)
    judgement, cells, remarks = _with_failures(judgement, case), case.evidence.cells, []
    if case.evidence.share is not None:
        remarks.append(note(Reason.SELECTED, share=case.evidence.share))
    if emptied := case.evidence.emptied:
        remarks.append(note(Reason.NONE_SELECTED, count=len(emptied), cell=emptied[-1].axes))
    if exact := sum(cell.is_exact for cell in cells):
        remarks.append(note(Reason.TAKEN_AS_EXACT, count=exact, cells=len(cells)))
    return replace(judgement, notes=(*remarks, *judgement.notes))


def _assess(case: Case) -> Judgement:
    """A violation in one cell stands, whatever cannot be measured in the others; but a slope needs them all."""
    claim, evidence = case.claim, case.evidence

    def measured(cell: Cell) -> Cell:
        mask = claim.is_measured(cell)
        return cell if mask.all() else replace(cell, rows=cell.rows[mask], failed=int(np.sum(~mask)))

    def is_usable(cell: Cell) -> bool:
        return bool(len(cell.rows) if claim.is_cellwise else cell.blocks.any())

    cells = [measured(cell) for cell in evidence.cells]
    usable = list(filter(is_usable, cells))
    lacking = [undecided(Reason.TOO_FEW, cell=cell.axes) for cell in cells if not is_usable(cell)][:1]
    if lacking and not (claim.is_cellwise and usable):
        return lacking[0]
    outside = [cell for cell in map(measured, evidence.outside) if cell.blocks.any() and claim.can_draw(cell, evidence)]
    outcome = claim.assess(replace(evidence, cells=usable, outside=frozenset(outside)))
    judgement = outcome if isinstance(outcome, Judgement) else _as_judgement(outcome)
    return combine(judgement, *lacking) if lacking else judgement


def _as_judgement(own: Finding) -> Judgement:
    """A user's own class gives its verdict with its words."""
    judgement = settled(
        Verdict(own.verdict), Reason.OWN_WORDS, measured=own.measured, reading=own.reading, remedy=own.reason
    )
    numbers = {"exponents": own.exponents, "constant": own.constant_estimate, "details": own.details}
    return replace(judgement, sharpness=own.sharpness, points=own.points, panels=own.panels, **numbers)  # type: ignore[arg-type]


def _with_failures(judgement: Judgement, case: Case) -> Judgement:
    """Failures are the hardest data sets: what is left is a biased sample, which can break a bound or meet it."""
    cells = case.evidence.cells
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
    if judgement.verdict is Verdict.VIOLATED:
        stands = any(
            _allows_for_failures(each, case.claim) for each in judgement.checks if each.verdict is Verdict.VIOLATED
        )
    else:
        stands = all(_allows_for_failures(each, case.claim) for each in judgement.checks)
    if stands:
        judgement = replace(judgement, notes=(*judgement.notes, note(Reason.FAILURES, **facts)))
    else:
        judgement = replace(judgement, checks=undecided(Reason.FAILURES, **facts).checks, sharpness=None)
    is_biased = share > MOST_FAILURES and judgement.verdict is Verdict.INCONCLUSIVE
    return replace(judgement, constant=None, extreme=None, sharpness=None) if is_biased else judgement


def _allows_for_failures(check: Check, claim: Claim) -> bool:
    """An exception is one whatever else failed. Otherwise only the interval of a formula takes failures in."""
    if check.kind in {Kind.COUNT, Kind.ZERO} or (check.cause and check.cause.reason is Reason.INFINITE):
        return check.verdict is Verdict.VIOLATED
    return isinstance(claim, FormulaClaim) and check.kind is not Kind.NOTHING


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
