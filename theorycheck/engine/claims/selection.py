"""The cells and the replicates that a claim's `where` leaves."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theorycheck.engine.cells import Axes, Cell
from theorycheck.engine.claims.evidence import Evidence, per_row
from theorycheck.engine.claims.expressions import CONSTANTS, Formula
from theorycheck.engine.columns import OK


def select(evidence: Evidence, condition: Formula | None) -> Evidence:
    """A term in axes or statistics selects cells, and one in columns selects replicates.

    What cannot be told, since it failed, stays selected: it must count as a failure.
    """
    if condition is None:
        return evidence
    of_rows = [term for term in condition.conjuncts() if not term.statistics and not _is_in(term, evidence.axes)]
    kept: list[Cell] = []
    outside, emptied, before = [], [], 0
    for cell in evidence.cells:
        if is_left_out(condition, cell.axes) or _fails_by_statistics(condition, evidence, cell):
            outside.append(cell)
            continue
        before += len(cell.rows)
        is_kept = np.full(len(cell.rows), True)
        for term in of_rows:
            names = [name for name in term.names if name not in CONSTANTS]
            if set(names) <= set(cell.values):  # a run in which all failed has no columns
                is_kept &= (per_row(term, cell) != 0) | np.any([pd.isna(cell.values[name]) for name in names], axis=0)
        rows = cell.rows if is_kept.all() else cell.rows[is_kept]
        if len(rows):
            kept.append(replace(cell, rows=rows))
        else:
            emptied.append(cell)
    share = sum(len(cell.rows) for cell in kept) / before if of_rows and before else None
    return replace(evidence, cells=kept, outside=frozenset([*outside, *emptied]), emptied=emptied, share=share)


def is_left_out(condition: Formula | None, axes: Axes) -> bool:
    """Whether the axes alone put a cell outside the condition."""
    known = [axis for axis, value in axes.items() if pd.notna(value)]
    terms = [] if condition is None else condition.conjuncts()
    return any(not term(axes) for term in terms if not term.statistics and _is_in(term, known))


def _fails_by_statistics(condition: Formula, evidence: Evidence, cell: Cell) -> bool:
    terms = [term for term in condition.conjuncts() if term.statistics]
    if not terms or not np.any(measured := cell.rows.status == OK):
        return False
    return any(not evidence.value(term, replace(cell, rows=cell.rows[measured])) for term in terms)


def _is_in(term: Formula, axes: list[str]) -> bool:
    return set(term.names) <= {*axes, *CONSTANTS}
