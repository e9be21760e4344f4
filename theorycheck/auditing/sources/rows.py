"""Which rows of a table are data."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.auditing.sources.table import Table, loose, tidy
from theorycheck.errors import InputError

TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(total[es]?|totaal|sum(me)?|(ins)?gesamt|итого|[合总總][計计])[\s\d:.*]*(\(.*\))?"
)
MAYBE_TOTAL = {"all", "overall", "mean", "average"}  # these are common labels too, so the numbers must agree
LAST_ROWS, LEAST_SUMMED = 3, 5


def complete_rows(frame: pd.DataFrame, table: Table, notes: list[str]) -> Array:
    """The positions of the rows with no missing value. A file's empty rows are layout, and are not counted."""
    incomplete = frame.isna().any(axis=1).to_numpy()
    if incomplete.all():
        empty = ", ".join(frame.columns[frame.isna().all()])
        raise InputError(f"no row has a value in {empty or 'every column of the formula'}")
    if dropped := int(incomplete.sum()) - (_count_blank(table.cells[incomplete]) if table.from_file else 0):
        notes.append(f"Rows left out for a missing value: {dropped:,}.")
    return np.flatnonzero(~incomplete)


def _count_blank(rows: pd.DataFrame) -> int:
    for position in range(rows.shape[1]):
        cells = rows.iloc[:, position]
        rows = rows[(cells.isna() | cells.astype(str).str.strip().eq("")).to_numpy()]
    return len(rows)


def refuse_totals(frame: pd.DataFrame, table: Table, kept: Array, labels: Collection[str]) -> None:
    """A row that sums up the others would be fitted as one more record. `frame` has the `kept` rows of the table."""
    numbers = frame.select_dtypes(float)
    sums, counts = numbers.sum(), (numbers != 0).sum()
    for row in dict.fromkeys([*range(len(frame))[-LAST_ROWS:], 0]):
        values, others = numbers.iloc[row], sums - numbers.iloc[row]
        summed = np.isclose(values, others, rtol=1e-6, atol=0) & (values != 0)
        averaged = np.isclose(values * (len(frame) - 1), others, rtol=1e-2, atol=0)
        word = _summary_word(table, kept[row], numbers_agree=summed.any() or averaged.all())
        if word and word not in labels:
            raise InputError(
                f"row {frame.index[row]}: {word!r} looks like a summary of the other rows; remove the row, or give "
                f"--label {word!r} if it is data"
            )
        if not word and row == len(frame) - 1 and len(columns := numbers.columns[summed & (counts > LEAST_SUMMED)]) > 1:
            raise InputError(f"row {frame.index[row]} holds the totals of {', '.join(columns)}; remove it")


def _summary_word(table: Table, position: int, *, numbers_agree: bool) -> str | None:
    for place, cell in enumerate(table.cells.iloc[position]):
        text = loose(cell) if isinstance(cell, str) else ""
        suspect = TOTAL.fullmatch(text) or (text in MAYBE_TOTAL and numbers_agree)
        # A label that other rows share, as for a total knee replacement, is data.
        if suspect and table.cells.iloc[:, place].eq(cell).sum() == 1:
            return tidy(cell)
    return None
