"""Judging a claim on a whole grid. Axes that it does not speak of split the grid into cases, each judged apart."""

from dataclasses import replace
from typing import Any

import pandas as pd

from theorycheck.engine.cells import axes_of, cells, describe
from theorycheck.engine.claim import MET, Claim, Finding, worst_state
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.judges import combine
from theorycheck.engine.wording import quoted
from theorycheck.stats.estimate import current_error_rate, error_rate
from theorycheck.stats.verdict import Verdict


def conclude(claim: Claim, grid: Grid, table: pd.DataFrame, conditions: pd.DataFrame) -> Finding:
    claim = claim.on(grid)
    table, conditions = claim.select(table), claim.select(conditions)
    axes = [axis for axis in claim.case_axes(grid, conditions) if conditions[axis].nunique() > 1]
    if axes:
        finding = _merged(_by_case(claim, axes, table, conditions))
    else:
        finding = claim.at(next(cells(conditions)).axes).conclude(table, conditions)
    return replace(finding, ranges={axis: _range(conditions[axis]) for axis in axes_of(conditions)})


def _by_case(claim: Claim, axes: list[str], table: pd.DataFrame, conditions: pd.DataFrame) -> dict[str, Finding]:
    findings, tables = {}, table.groupby(axes)
    for values, its_conditions in conditions.groupby(axes, sort=False):
        cell, rows = next(cells(its_conditions)).axes, tables.get_group(values)
        finding = claim.at(cell).conclude(rows, its_conditions)
        if finding.verdict is Verdict.VIOLATED:
            with error_rate(current_error_rate() / tables.ngroups):  # any case could raise a false alarm
                finding = replace(finding, verdict=claim.at(cell).conclude(rows, its_conditions).verdict)
        findings[describe({axis: cell[axis] for axis in axes})] = finding
    return findings


def _merged(cases: dict[str, Finding]) -> Finding:
    findings = list(cases.values())
    whole = combine(*findings)
    worst = max((case for case in cases if cases[case].verdict is whole.verdict), key=lambda c: cases[c].constant or 0)
    shown = cases[worst]
    unmet = dict.fromkeys(words for each in findings for words in each.premises.split("; ") if words != MET)
    return replace(
        whole,
        measured=f"{shown.measured}; {whole.verdict} in {sum(each.verdict is whole.verdict for each in findings)} of "
        f"{len(cases)} cases",
        sharpness=shown.sharpness if len({each.sharpness for each in findings}) == 1 else "differs by case",
        reading=" ".join(
            f"At {quoted(case)} ({each.verdict}; {each.measured}): {each.reading}"
            for case, each in cases.items()
            if each.reading
        ),
        details=shown.details and shown.details | {"case shown": quoted(worst)},
        points=pd.concat([each.points.assign(case=case) for case, each in cases.items()], ignore_index=True),
        panels=next((each.panels for each in findings if each.panels), ()),
        exponents={
            f"{name} at {case}": value for case, each in cases.items() for name, value in each.exponents.items()
        },
        premises="; ".join(unmet) if unmet else MET,
        premise_state=worst_state(each.premise_state for each in findings),
        data_sets=min(each.data_sets for each in findings),
        measurements=sum(each.measurements for each in findings),
        failures=sum(each.failures for each in findings),
    )


def _range(values: "pd.Series[Any]") -> list[Any]:
    """The least and the greatest; or all labels."""
    known = values.dropna().drop_duplicates()
    return list((known.sort_values().iloc[[0, -1]] if known.dtype.kind in "if" and len(known) else known).tolist())
