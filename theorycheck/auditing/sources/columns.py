"""Deciding whether a column holds numbers or labels. Where that is unclear, it is refused."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.auditing.sources.numbers import to_number
from theorycheck.auditing.sources.table import Layout, is_marker, label, loose, tidy
from theorycheck.errors import InputError

LOOKS_NUMERIC = re.compile(
    r"([A-Z]{0,2}[$€£¥]|USD|EUR|GBP|CHF)?[-+−(<>≤≥~$€£¥\s]*\.?\d[\d.,'’\s]*([eE][-+]?\d+)?[%$€£¥)\s-]*"
)
BAND = re.compile(r"[<>≤≥].*\d.*|.*\d\s*\+|[$€£¥]?\d[\d.,\s]*[%$€£¥]?\s*(-|–|to)\s*<?[$€£¥]?\d[\d.,\s]*[%$€£¥]?")
DATE_OR_TIME = re.compile(
    r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}([ T].*)?|\d\d?\.\d\d?\.\d{4}( .*)?|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?"
    r"|\d{1,3}:\d\d(:\d\d(\.\d+)?)?"
)
WITH_A_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*(\D+)")
YES, NO = {"yes", "y", "true", "t", "success"}, {"no", "n", "false", "f", "failure"}


@dataclass
class ColumnReader:
    layout: Layout
    missing: Collection[str]  # further texts that mean a missing value, in any column
    labels: Collection[str]  # texts that are ordinary labels, however they look
    notes: list[str] = field(default_factory=list)

    def read(self, column: pd.Series, *, as_labels: bool = False, untyped: bool = False) -> pd.Series:
        """Floats, or a categorical. A column that the formula wraps in C() is taken `as_labels`, whatever it mixes.

        In an `untyped` one, a missing value may have been written as a text.
        """
        if isinstance(column.dtype, pd.CategoricalDtype):
            cells = [self._cell(each) for each in column.cat.categories]
            levels = pd.Index(dict.fromkeys(cell for cell in cells if cell is not None))
            codes = np.append(levels.get_indexer(cells), -1)[column.cat.codes]
            return pd.Series(pd.Categorical.from_codes(codes, levels, column.cat.ordered), column.index)
        if pd.api.types.is_numeric_dtype(column) and not as_labels:
            sentinels = [number for number in map(self._number, self.missing) if number is not None]
            return column.astype(float).mask(column.isin(sentinels))

        positions, cells = self._distinct(column)
        numbers = [self._number(cell) for cell in cells]
        texts = [cell for cell, number in zip(cells, numbers, strict=True) if cell is not None and number is None]
        markers, words = [text for text in texts if is_marker(text)], [text for text in texts if not is_marker(text)]

        def spread(values: list[Any], dtype: type) -> pd.Series:
            return pd.Series(np.array([*values, None], dtype=dtype)[positions], column.index, dtype=dtype)

        def at(cell: Any) -> str:
            return f"column {column.name}, row {column.index[np.argmax(positions == cells.index(cell))]}"

        found = {label(cell): number for cell, number in zip(cells, numbers, strict=True) if number is not None}
        if as_labels and words and not found and {str(word).lower() for word in words} <= {"true", "false"}:
            self._note_missing(column, markers)
            return spread([{"true": True, "false": False}.get(str(cell).lower()) for cell in cells], object)
        # As labels, 1.1 and 1.10 are different codes.
        if found and not words and (not as_labels or len(set(found.values())) == len(found)):
            self._note_missing(column, markers)
            return (
                spread(list(map(_plainest, cells, numbers, strict=True)), object)
                if as_labels
                else spread(numbers, float)
            )

        if not as_labels and (disguised := _number_in_disguise(words, numbers=len(found))):
            cell, advice = disguised
            raise InputError(
                f"{at(cell)}: {str(cell)!r} is not a number; {advice}, or write C({column.name}) if the column holds "
                "categories"
            )
        for text in (text for text in markers if text not in self.labels):
            if untyped:
                raise InputError(
                    f"{at(text)}: is {text} a missing value or a label? Give --na {text} or --label {text}"
                )
            self.notes.append(f"In {column.name}, {text} is a label. If it means missing, give --na {text}.")
        names = [None if cell is None else label(cell) for cell in cells]
        if alike := self._alike([word for word in words if isinstance(word, str)]):
            if not {loose(str(word)) for word in words} <= YES | NO:
                raise InputError(
                    f"{at(alike[1])}: are {alike[0]!r} and {alike[1]!r} one label? Spell them alike, or give "
                    f"--label {alike[1]!r} if they differ"
                )
            names = [name if name is None or is_marker(name) else loose(name) for name in names]
        ordered = sorted(set(filter(None, names)), key=lambda name: (found.get(name, np.inf), name))
        return spread(names, object).astype(pd.CategoricalDtype(ordered))

    def read_outcome(self, column: pd.Series, *, untyped: bool) -> pd.Series:
        """A binomial response: numbers as they are, and two labels as 0 and 1."""
        if pd.api.types.is_bool_dtype(column):
            self.notes.append(f"A success is {column.name} = True.")
        numeric = pd.api.types.is_numeric_dtype(column)
        outcome = self.read(column) if numeric else self._read_answers(column, untyped)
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

    def _read_answers(self, column: pd.Series, untyped: bool) -> pd.Series:
        """Beside two outcomes, or yes and no, NA can only mean missing, and Dead can only be dead."""
        positions, cells = self._distinct(column)
        markers = list(filter(is_marker, cells))
        answers = {cell: loose(str(cell)) for cell in cells if cell is not None and not is_marker(cell)}
        outcomes = set(answers.values())
        if len(outcomes) != 2 and not outcomes <= YES | NO:
            return self.read(column, untyped=untyped)
        self._note_missing(column, markers)
        if len(outcomes) < len(answers):
            column = pd.Series(np.array([*map(answers.get, cells), None])[positions], column.index, name=column.name)
        plain = column if column.dtype == "category" else column.astype(str)
        return replace(self, missing=[*self.missing, *markers]).read(plain)

    def _distinct(self, column: pd.Series) -> tuple[np.ndarray[Any, Any], list[Any]]:
        """The distinct cells, after each row's place among them. That is -1 for a blank."""
        try:
            positions, distinct = pd.factorize(column)
        except TypeError, NotImplementedError:
            raise InputError(f"column {column.name} holds lists or records, but must hold numbers or labels") from None
        return positions, [self._cell(value) for value in distinct]

    def _alike(self, words: list[str]) -> tuple[str, str] | None:
        """Two labels that differ only in case, in the form of a letter or by a closing point."""
        seen: dict[str, str] = {}
        for word in words:
            if word not in self.labels and (first := seen.setdefault(loose(word).rstrip("."), word)) != word:
                return first, word
        return None

    def _note_missing(self, column: pd.Series, markers: list[Any]) -> None:
        if markers:
            self.notes.append(f"In {column.name}, {', '.join(dict.fromkeys(markers))} is read as missing.")

    def _cell(self, value: Any) -> Any:
        value = tidy(value) if isinstance(value, str) else value
        return None if pd.isna(value) or value == "" or label(value) in self.missing else value

    def _number(self, cell: Any) -> float | None:
        return to_number(cell, self.layout.decimal_mark, self.layout.thousands)


def _number_in_disguise(words: list[Any], *, numbers: int) -> tuple[Any, str] | None:
    """A cell that shows these are not labels, and what to do about it. `numbers` counts the distinct numbers."""
    # "<25" beside "25-29" is a band. Among many numbers it is a measurement below some limit.
    bands = {word for word in words if isinstance(word, str) and BAND.fullmatch(word)}
    if numbers <= len(bands) and (not numbers or any(band[0] not in "<>≤≥" for band in bands)):
        words, numbers = [word for word in words if word not in bands], 0 if bands else numbers
    for word in words:
        if not isinstance(word, str) or DATE_OR_TIME.fullmatch(word):
            return word, "convert it to one"
        if LOOKS_NUMERIC.fullmatch(word):
            only_marks = re.fullmatch(r"[-+]?[\d.,'’\s]+", word)
            return word, "give --decimal or --thousands" if only_marks else "write it with no sign but a leading minus"
    units = {match and match[1] for match in map(WITH_A_UNIT.fullmatch, words)}
    if len(words) >= 5 and len(units) == 1 and None not in units:
        return words[0], "remove the unit"
    return (words[0], "correct it, give --na if it means missing") if numbers and words else None


def _plainest(cell: Any, number: float | None) -> Any:
    """So that C(x) names its levels 2 and True, however the file spelt them."""
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    return int(number) if number is not None and number.is_integer() else number
