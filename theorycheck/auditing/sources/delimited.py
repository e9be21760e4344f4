"""A text file with separators: CSV, TSV and their kin."""

import csv
import re
import warnings
from dataclasses import dataclass, replace
from io import BytesIO, TextIOWrapper
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes
from pandas.io.common import get_handle

from theorycheck.auditing.sources.header import ROWS_SEARCHED, Header, find_header
from theorycheck.auditing.sources.numbers import infer_marks
from theorycheck.auditing.sources.table import MOST_ROWS, Layout, Table, Wanted, is_marker, loose
from theorycheck.errors import InputError

SEPARATORS = ",\t;| "
SAMPLE_ROWS = 1000
# Left free, the library takes a table's few accented letters for those of any code page.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
MOST_CHAOS = 2.0  # its default is for prose, and refuses a column of "São"
QUOTED = "quoted"


@dataclass(frozen=True, eq=False)
class _Start:
    """The first rows as one separator splits them, and the number of lines up to the end of each."""

    separator: str
    rows: list[list[str]]
    lines: list[int]
    header: Header


def read_delimited(path: Path, layout: Layout, wanted: Wanted) -> Table:
    content, notes = _as_utf8(path, layout.encoding)
    starts = [start for each in layout.sep or SEPARATORS if (start := _start(content, each, layout, wanted))]
    if not starts:
        raise InputError(f"{path} is empty")
    start = max(starts, key=_likelihood)
    place = start.header.place
    names, sample = start.rows[place], [row for row in start.rows[place + 1 :] if any(map(str.strip, row))]
    if _has_row_names(names, sample):
        names, notes = ["", *names], (*notes, "The first cell of each row has no heading, and is read as its name.")
    needed = [column for column, name in enumerate(names) if loose(name) in wanted.names]
    columns = list(zip_longest(*sample, [""] * len(names), fillvalue=""))
    layout, ambiguous = infer_marks(columns, needed, replace(layout, sep=start.separator))

    above = sum(map(len, islice(_lines(content, "latin-1"), start.lines[place])))  # in bytes
    as_text = {column: str for column in needed if loose(names[column]) in wanted.as_text}
    try:
        cells = _parse(content, above, layout, len(names), as_text)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        if not start.header.matches:  # no row is the header, which the missing columns say better
            return Table(pd.DataFrame(columns=names), layout)
        cause = "a quote is never closed" if "EOF inside" in str(error) else "a row has more cells than the header"
        line = re.search(r"(?:in line|at row) (\d+)", str(error))
        where = f", near row {int(line[1]) + place + 1:,}" if line else ""
        raise InputError(f"{path}: {cause}{where}") from None
    untyped = _resolve_markers(cells, content, above, layout)
    return Table(
        cells=cells.set_axis(names, axis=1).set_axis(cells.index + place + 2),
        layout=layout,
        notes=notes,
        untyped=untyped,
        ambiguous_numbers=ambiguous,
    )


def _as_utf8(path: Path, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """Unpacked, if its name says that it is compressed. Also returns a note."""
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        content = opened.handle.read()
    if encoding:
        return content.decode(encoding).removeprefix("\ufeff").encode(), ()
    if (match := from_bytes(content, cp_isolation=ENCODINGS, threshold=MOST_CHAOS).best()) is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text; give its --encoding, such as cp1251")
    notes = ("The file is read as Windows-1252; --encoding names another.",) if match.encoding == "cp1252" else ()
    return str(match).encode(), notes


def _lines(content: bytes, encoding: str) -> TextIOWrapper:
    return TextIOWrapper(BytesIO(content), encoding, newline="")


def _start(content: bytes, separator: str, layout: Layout, wanted: Wanted) -> _Start | None:
    reader = csv.reader(_lines(content, "utf-8"), delimiter=separator, skipinitialspace=True)
    rows, lines = [], []
    try:
        for row in islice(reader, layout.skip_rows + ROWS_SEARCHED + SAMPLE_ROWS):
            rows.append(row)
            lines.append(reader.line_num)
    except csv.Error:
        pass  # under the wrong separator a quote may never close
    header = find_header(rows, wanted, layout.skip_rows)
    return _Start(separator, rows, lines, header) if header else None


def _likelihood(start: _Start) -> tuple[int, bool, bool, int]:
    """Spaces also split a title into words, so they come last."""
    width = len(start.rows[start.header.place])
    return start.header.matches, start.header.spans_table, start.separator != " ", width


def _has_row_names(names: list[str], sample: list[list[str]]) -> bool:
    """As R's write.table leaves them: all different, and with no heading."""
    one_more = len(names) > 1 and all(len(row) == len(names) + 1 for row in sample)
    return one_more and any(row[-1].strip() for row in sample) and len({row[0] for row in sample}) == len(sample)


def _parse(content: bytes, above: int, layout: Layout, width: int, dtype: Any) -> pd.DataFrame:
    """Only an empty cell is missing here: NA may be a label, which is decided column by column."""
    stream = BytesIO(content)
    stream.seek(above)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns, and drops cells
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        cells = pd.read_csv(
            stream,
            sep=layout.sep,
            decimal=layout.decimal_mark,
            names=range(width + 1),  # a row may end in a separator
            dtype=dtype,
            nrows=MOST_ROWS + 1,
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
        )
    if len(extra := cells.pop(width).dropna()):
        raise pd.errors.ParserError(f"too many cells in line {extra.index[0] + 1}")
    return cells


def _resolve_markers(cells: pd.DataFrame, content: bytes, above: int, layout: Layout) -> set[int]:
    """A bare NA among quoted labels is missing, and is blanked. A quoted one is a label. Returns the other columns."""
    untyped = set(cells.columns)
    if content.find(b'"', above) < 0:
        return untyped
    texts = cells.select_dtypes(exclude=["number", "bool"])
    markers = {place: found for place, column in texts.items() if (found := list(filter(is_marker, column.unique())))}
    if not markers:
        return untyped
    # No parser tells which cells were quoted, so the text is parsed again with those replaced by a word.
    field = rb'(?<![^\r\n %s])"[^"]*(?:""[^"]*)*"' % re.escape((layout.sep or ",").encode())
    quoted = _parse(re.sub(field, QUOTED.encode(), content[above:]), 0, layout, cells.shape[1], None) == QUOTED
    for place, found in markers.items() if quoted.shape == cells.shape else ():
        marked = cells[place].isin(found)
        if quoted[place][cells[place].notna() & ~marked].all() or quoted[place][marked].all():
            cells[place] = cells[place].mask(marked & ~quoted[place])
            untyped.remove(place)
    return untyped
