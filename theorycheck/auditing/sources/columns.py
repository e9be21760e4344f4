"""Deciding whether a column holds numbers or labels. Where that is unclear, it is refused."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.auditing.sources.files import Layout
from theorycheck.errors import InputError

MISSING_MARKERS = {"na", "n/a", "nan", "null", "#n/a", "<na>", "."}
LOOKS_NUMERIC = re.compile(
    r"([A-Z]{0,2}[$€£¥]|USD|EUR|GBP|CHF)?[-+−(<>≤≥~$€£¥\s]*\.?\d[\d.,'’\s]*([eE][-+]?\d+)?[%$€£¥)\s-]*"
)
DATE_OR_TIME = re.compile(r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}([ T].*)?|\d{1,3}:\d\d(:\d\d(\.\d+)?)?")
WITH_A_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*(\D+)")
YES, NO = {"yes", "y", "true", "t", "success"}, {"no", "n", "false", "f", "failure"}


@dataclass
class ColumnReader:
    layout: Layout
    missing: Collection[str]  # further texts that mean a missing value, in any column
    notes: list[str] = field(default_factory=list)

    def read(self, column: pd.Series, *, as_labels: bool) -> pd.Series:
        """Floats, or a categorical. A column that the formula wraps in C() is taken `as_labels`, whatever it mixes."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column.cat.remove_categories(
                [each for each in column.cat.categories if _label(each) in self.missing]
            )
        if pd.api.types.is_numeric_dtype(column) and not as_labels:
            codes = [number for number in map(self._number, self.missing) if number is not None]
            return column.astype(float).mask(column.isin(codes))

        positions, distinct = pd.factorize(column)
        cells = [self._cell(value) for value in distinct]
        numbers = [self._number(cell) for cell in cells]
        texts = [cell for cell, number in zip(cells, numbers, strict=True) if cell is not None and number is None]
        markers, words = [text for text in texts if _is_marker(text)], [text for text in texts if not _is_marker(text)]

        def spread(values: list[Any], dtype: type) -> pd.Series:
            return pd.Series(np.array([*values, None], dtype=dtype)[positions], column.index, dtype=dtype)

        if as_labels and words and {str(word).lower() for word in words} <= {"true", "false"}:
            return spread([{"true": True, "false": False}.get(str(cell).lower()) for cell in cells], object)
        found = {_label(cell): number for cell, number in zip(cells, numbers, strict=True) if number is not None}
        # As labels, 1.1 and 1.10 are different codes.
        if found and not words and (not as_labels or len(set(found.values())) == len(found)):
            self._note_missing(column, markers)
            return spread(list(map(_plainest, cells, numbers)), object) if as_labels else spread(numbers, float)

        if not as_labels and (disguised := _number_in_disguise(words, among_numbers=bool(found))):
            cell, advice = disguised
            raise InputError(
                f"column {column.name}, row {column.index[np.argmax(positions == cells.index(cell))]}: "
                f"{str(cell)!r} is not a number; {advice}, or write C({column.name}) if the column holds categories"
            )
        self.notes += [
            f"In {column.name}, {text} is a label. If it means missing, give --na {text}." for text in markers
        ]
        labels = [None if cell is None else _label(cell) for cell in cells]
        levels = sorted(set(filter(None, labels)), key=lambda label: (found.get(label, np.inf), label))
        return spread(labels, object).astype(pd.CategoricalDtype(levels))

    def read_outcome(self, column: pd.Series) -> pd.Series:
        """A binomial response: numbers as they are, and two labels as 0 and 1."""
        if pd.api.types.is_bool_dtype(column):
            self.notes.append(f"A success is {column.name} = True.")
        numeric = pd.api.types.is_numeric_dtype(column)
        outcome = self.read(column, as_labels=False) if numeric else self._read_answers(column)
        if outcome.dtype != "category":
            return outcome
        levels = [str(level) for level in outcome.cat.remove_unused_categories().cat.categories]
        if {level.lower() for level in levels} <= YES | NO:
            winners = [level for level in levels if level.lower() in YES]
        elif len(levels) == 2:
            winners = levels[1:]
        else:
            shown = ", ".join(levels[:5]) + (", ..." if len(levels) > 5 else "")
            raise InputError(f"the response {column.name} must have two levels, but has {shown}; --na drops one")
        self.notes.append(f"A success is {column.name} = {' or '.join(winners) or 'yes'}.")
        return outcome.astype(str).isin(winners).astype(float).mask(outcome.isna())

    def _read_answers(self, column: pd.Series) -> pd.Series:
        """Among yes and no, NA can only mean missing."""
        cells = [cell for cell in map(self._cell, column.unique()) if cell is not None]
        if not all(str(cell).lower() in YES | NO or _is_marker(cell) for cell in cells):
            return self.read(column, as_labels=False)
        markers = list(filter(_is_marker, cells))
        self._note_missing(column, markers)
        return ColumnReader(self.layout, [*self.missing, *markers]).read(column.astype(str), as_labels=False)

    def _note_missing(self, column: pd.Series, markers: list[Any]) -> None:
        if markers:
            self.notes.append(f"In {column.name}, {', '.join(dict.fromkeys(markers))} is read as missing.")

    def _cell(self, value: Any) -> Any:
        value = value.strip() if isinstance(value, str) else value
        return None if pd.isna(value) or value == "" or _label(value) in self.missing else value

    def _number(self, cell: Any) -> float | None:
        if isinstance(cell, Real | Decimal | np.bool_):
            return float(cell)
        if not isinstance(cell, str) or _is_marker(cell) or "_" in cell:
            return None
        thousands, decimal = self.layout.thousands, self.layout.decimal_mark
        if thousands and re.fullmatch(rf"[-+]?[1-9]\d?\d?({re.escape(thousands)}\d\d\d)+", cell.partition(decimal)[0]):
            cell = cell.replace(thousands, "")
        if decimal != "." and "." in cell:
            return None
        try:
            return float(cell.replace(decimal, "."))
        except ValueError:
            return None


def _number_in_disguise(words: list[Any], *, among_numbers: bool) -> tuple[Any, str] | None:
    """A cell that shows these are not labels, and what to do about it."""
    for word in words:
        if not isinstance(word, str) or DATE_OR_TIME.fullmatch(word):
            return word, "convert it to one"
        if LOOKS_NUMERIC.fullmatch(word):
            return word, "give --decimal or --thousands if those marks are the cause"
    units = {match and match[1] for match in map(WITH_A_UNIT.fullmatch, words)}
    if len(words) >= 5 and len(units) == 1 and None not in units:
        return words[0], "remove the unit"
    return (words[0], "correct it, give --na if it means missing") if among_numbers and words else None


def _is_marker(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING_MARKERS


def _plainest(cell: Any, number: float | None) -> Any:
    """So that C(x) names its levels 2 and True, however the file spelt them."""
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    return int(number) if number is not None and number.is_integer() else number


def _label(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
