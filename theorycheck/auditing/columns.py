"""Deciding whether a column holds numbers or labels. Where that is unclear, it is refused."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.auditing.reading import Layout
from theorycheck.errors import InputError

MISSING_NUMBERS = {"na", "n/a", "nan", "null", "none", "#n/a", "<na>", "."}
LOOKS_NUMERIC = re.compile(r"[-+−(<>≤≥~$€£¥\s]*\.?\d[\d.,'’\s]*([eE][-+]?\d+)?[%$€£¥)\s-]*")
WITH_A_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*(\D+)")
YES, NO = {"yes", "y", "true", "t", "success"}, {"no", "n", "false", "f", "failure"}


@dataclass
class ColumnReader:
    layout: Layout
    missing: Collection[str]  # further texts that mean a missing value, in any column
    notes: list[str] = field(default_factory=list)

    def read(self, column: pd.Series, *, as_labels: bool) -> pd.Series:
        """Floats, or a categorical. `as_labels` is for a column that the formula wraps in C()."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column.cat.remove_categories([level for level in column.cat.categories if level in self.missing])
        if pd.api.types.is_numeric_dtype(column) and not as_labels:
            codes = [number for number in map(self._number, self.missing) if number is not None]
            return column.astype(float).mask(column.isin(codes))

        positions, distinct = pd.factorize(column)
        cells = [self._cell(value) for value in distinct]
        numbers = [self._number(cell) for cell in cells]
        texts = [cell for cell, number in zip(cells, numbers, strict=True) if cell is not None and number is None]
        all_numbers = any(number is not None for number in numbers) and all(
            str(text).lower() in MISSING_NUMBERS for text in texts
        )
        if all_numbers and not as_labels:
            if texts:
                self.notes.append(
                    f"In the number column {column.name}, {', '.join(map(str, texts))} is read as missing."
                )
            return pd.Series(np.array([*numbers, None], dtype=float)[positions], column.index)

        if not as_labels:
            self._refuse_numbers_in_disguise(column, positions, cells, texts)
        for text in texts:
            if str(text).lower() in MISSING_NUMBERS:
                self.notes.append(f"In {column.name}, {text} is a label. If it means missing, give --na {text}.")
        labels = [None if cell is None else _label(cell) for cell in cells]
        order = sorted(
            zip(labels, numbers, strict=True), key=lambda pair: (pair[1] is None, pair[1] or 0, pair[0] or "")
        )
        levels = list(dict.fromkeys(label for label, _ in order if label is not None))
        return pd.Series(pd.Categorical(np.array([*labels, None], dtype=object)[positions], levels), column.index)

    def _cell(self, value: Any) -> Any:
        value = value.strip() if isinstance(value, str) else value
        return None if value == "" or _label(value) in self.missing else value

    def _number(self, cell: Any) -> float | None:
        if isinstance(cell, Real | Decimal | np.bool_):
            return float(cell)
        if not isinstance(cell, str) or cell.lower() in MISSING_NUMBERS or "_" in cell:
            return None
        # Where the decimal mark is a comma, a point must not be read as one.
        marks = {".": "?"} | {self.layout.decimal: "."} | ({self.layout.thousands: ""} if self.layout.thousands else {})
        try:
            return float(cell.translate({ord(mark): meaning for mark, meaning in marks.items()}))
        except ValueError:
            return None

    def _refuse_numbers_in_disguise(
        self, column: pd.Series, positions: Any, cells: list[Any], texts: list[Any]
    ) -> None:
        def refuse(cell: Any, advice: str) -> InputError:
            row = column.index[np.argmax(positions == cells.index(cell))]
            return InputError(
                f"column {column.name}, row {row}: {str(cell)!r} is not a number; {advice}, or write C({column.name}) "
                "if the column holds categories"
            )

        for text in texts:
            if not isinstance(text, str):
                raise refuse(text, "convert it to one")
            if LOOKS_NUMERIC.fullmatch(text) and text.lower() not in MISSING_NUMBERS:
                raise refuse(text, "give --decimal or --thousands if those marks are the cause")
        units = {match and match[1] for match in map(WITH_A_UNIT.fullmatch, texts)}
        if len(texts) >= 5 and len(units) == 1 and None not in units:
            raise refuse(texts[0], "remove the unit")
        if any(self._number(cell) is not None for cell in cells):
            odd = next(text for text in texts if text.lower() not in MISSING_NUMBERS)
            raise refuse(odd, "correct it, give --na if it means missing")


def _label(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def successes(response: pd.Series, notes: list[str]) -> pd.Series:
    """A response of two labels as 0 and 1."""
    levels = [str(level) for level in response.cat.categories]
    if {level.lower() for level in levels} <= YES | NO:
        winners = [level for level in levels if level.lower() in YES]
    elif len(levels) == 2:
        winners = levels[1:]
    else:
        shown = ", ".join(levels[:5]) + (", ..." if len(levels) > 5 else "")
        raise InputError(f"the response {response.name} must have two levels, but has {len(levels)}: {shown}")
    notes.append(f"A success is {response.name} = {' or '.join(winners) or 'yes'}.")
    return response.astype(str).isin(winners).astype(float)
