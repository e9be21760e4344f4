"""Numbers as people write them, and which decimal mark a text file uses."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from theorycheck.auditing.sources.table import Layout, is_marker, tidy

THOUSANDS = {".": ",'’", ",": ". "}  # the marks that go with each decimal mark
ONE_GROUP = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d\d\d")  # a fraction, or thousands


def to_number(cell: Any, decimal: str, thousands: str | None) -> float | None:
    if isinstance(cell, Real | Decimal | np.bool_):
        return float(cell)
    if not isinstance(cell, str) or is_marker(cell) or "_" in cell:
        return None
    if not cell.isascii():
        # Full-width digits and signs become plain ones. A superscript or a fraction must not.
        cell = re.sub("[！-～]", lambda match: unicodedata.normalize("NFKC", match[0]), cell).replace("−", "-")
    if thousands and re.fullmatch(rf"[-+]?[1-9]\d?\d?({re.escape(thousands)}\d\d\d)+", cell.partition(decimal)[0]):
        cell = cell.replace(thousands, "")
    if decimal != "." and "." in cell:
        return None
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        return None


def infer_marks(
    columns: Sequence[Sequence[str]], needed: Sequence[int], layout: Layout
) -> tuple[Layout, dict[int, str]]:
    """The marks that a sample of the columns shows, the `needed` ones first.

    Also returns the columns that could be read either way, with an example, where nothing shows which.
    """
    if layout.decimal or layout.thousands:
        return layout, {}
    cells = [[text for cell in column if (text := tidy(cell)) and not is_marker(text)] for column in columns]
    marks = list(map(_only_marks, cells))
    votes = list(filter(None, (marks[place] for place in needed))) or list(filter(None, marks))
    # Where commas separate, a comma in a cell is as likely to list two answers.
    votes = [vote for vote in votes if vote[0] != layout.sep]
    if votes:
        decimal = max(THOUSANDS, key=[mark for mark, _ in votes].count)
        thousands = max(
            (mark for each, mark in votes if each == decimal), key=lambda mark: mark != THOUSANDS[decimal][0]
        )
        return replace(layout, decimal=decimal, thousands=thousands), {}
    if layout.sep != ";":
        return layout, {}
    # Semicolons separate because the comma is the decimal mark. A point may then mark thousands.
    if any(column and all(ONE_GROUP.fullmatch(cell) and "," in cell for cell in column) for column in cells):
        return replace(layout, decimal=","), {}
    return layout, {place: cell for place in needed for cell in cells[place][::-1] if ONE_GROUP.fullmatch(cell)}


def _only_marks(cells: list[str]) -> tuple[str, str] | None:
    """Marks for decimals and thousands that read every cell, if no other decimal mark does."""
    possible = {
        decimal: thousands
        for decimal, group_marks in THOUSANDS.items()
        for thousands in group_marks[::-1]
        if all(to_number(cell, decimal, thousands) is not None for cell in cells)
    }
    return possible.popitem() if len(possible) == 1 else None
