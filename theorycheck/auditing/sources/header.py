"""Finding the header among the first rows of a sheet or a text."""

from collections.abc import Sequence
from statistics import median_low
from typing import Any, NamedTuple

from theorycheck.auditing.sources.table import Wanted, label, loose

ROWS_SEARCHED = 200


class Header(NamedTuple):
    """Of two candidates, the greater is the likelier."""

    matches: int  # wanted columns that it names
    spans_table: bool  # as a title does not
    place: int


def find_header(rows: Sequence[Sequence[Any]], wanted: Wanted, skip_rows: int) -> Header | None:
    """The first row that names the most wanted columns. None if all are blank."""
    filled = {
        place: texts
        for place, row in enumerate(rows[skip_rows : skip_rows + ROWS_SEARCHED], skip_rows)
        if (texts := [text for cell in row if (text := loose(label(cell)))])
    }
    if not filled:
        return None
    # A column of row names has no heading.
    least_width = median_low(map(len, filled.values())) - 1
    candidates = [
        Header(len(set(texts).intersection(wanted.names)), len(texts) >= least_width, place)
        for place, texts in filled.items()
    ]
    return max(candidates, key=lambda header: header[:2])
