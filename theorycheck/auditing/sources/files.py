"""A user's file as a table. Each format is read by one library."""

import lzma
import struct
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from theorycheck.auditing.sources.delimited import SAMPLE_ROWS, read_delimited
from theorycheck.auditing.sources.header import ROWS_SEARCHED, find_header
from theorycheck.auditing.sources.numbers import infer_marks
from theorycheck.auditing.sources.table import MOST_ROWS, Layout, Table, Wanted, label, loose
from theorycheck.errors import InputError, unknown

DAMAGED = ValueError, LookupError, EOFError, BadZipFile, lzma.LZMAError, zlib.error, struct.error


def read_table(path: Path, layout: Layout, wanted: Wanted) -> Table:
    read, extra = FORMATS.get(path.suffix.lower(), (read_delimited, None))
    try:
        path.stat()
        table = read(path, layout, wanted)
    except InputError:
        raise
    except ImportError:
        raise InputError(
            f"{path}: reading it needs an extra; in theorycheck's folder: pip install '.[{extra or 'all'}]'"
        ) from None
    except UnicodeError:
        raise InputError(f"{path} is not {layout.encoding or 'valid'} text; give its --encoding") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except DAMAGED as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    if len(table.cells) > MOST_ROWS:
        raise InputError(f"{path} has more than {MOST_ROWS:,} rows, which is the limit")
    return table


def _read_workbook(path: Path, layout: Layout, wanted: Wanted) -> Table:
    """The visible sheet that has the most wanted columns, unless one is named."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            if layout.sheet is not None and layout.sheet not in book.sheet_names:
                raise InputError(unknown("sheet", layout.sheet, book.sheet_names))
            shown = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
            names = [layout.sheet] if layout.sheet else shown
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            several = len(book.sheet_names) > 1
    except CalamineError as error:
        raise InputError(f"{path}: {error}") from None

    starts = {name: sheet.to_python(False, layout.skip_rows + ROWS_SEARCHED) for name, sheet in sheets.items()}
    headers = {name: header for name, rows in starts.items() if (header := find_header(rows, wanted, layout.skip_rows))}
    if not headers:
        raise InputError(f"{path}: the sheet is empty; choose another with --sheet")
    best = max(header[:2] for header in headers.values())
    name, *others = (name for name, header in headers.items() if header[:2] == best)
    if others and headers[name].matches:
        raise InputError(
            f"{path}: the sheets {', '.join([name, *others])} have the formula's columns; choose a --sheet"
        )
    rows, place = sheets[name].to_python(skip_empty_area=False), headers[name].place
    cells = pd.DataFrame(rows[place + 1 :], range(place + 2, len(rows) + 1), list(map(label, rows[place])), object)
    # Numbers that were pasted in as text keep their marks.
    sample = cells.head(SAMPLE_ROWS).to_numpy().T
    needed = [column for column, heading in enumerate(cells.columns) if loose(heading) in wanted.names]
    layout, _ = infer_marks([[cell for cell in column if isinstance(cell, str)] for column in sample], needed, layout)
    return Table(
        cells=cells.mask(cells == "").infer_objects(),
        layout=layout,
        notes=(f"The data are those of the sheet {name}.",) if several else (),
        untyped=range(cells.shape[1]),
    )


def _read_parquet(path: Path, layout: Layout, wanted: Wanted) -> Table:
    cells = pd.read_parquet(path)
    return _numbered(cells.reset_index(drop=not all(cells.index.names)), layout)


def _read_stata(path: Path, layout: Layout, wanted: Wanted) -> Table:
    return _numbered(_without_partial_labels(pd.read_stata(path)), layout)


def _read_sas_or_spss(path: Path, layout: Layout, wanted: Wanted, function: str) -> Table:
    """Not by pandas, which reads a 0 in a transport file as 5e-79, and sorts SPSS's labels by their text."""
    import pyreadstat

    try:
        cells, metadata = getattr(pyreadstat, function)(str(path), encoding=layout.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{path}: {error}") from None
    cells = pyreadstat.set_value_labels(cells, metadata, formats_as_ordered_category=True)
    return _numbered(_without_partial_labels(cells), layout)


def _without_partial_labels(cells: pd.DataFrame) -> pd.DataFrame:
    """An age of which only 99 is labelled, as "refused", is a column of numbers with a word in it, and no factor."""
    factors = cells.select_dtypes("category")
    mixed = [
        name for name, column in factors.items() if not all(isinstance(each, str) for each in column.cat.categories)
    ]
    return cells.astype(dict.fromkeys(mixed, object))


def _numbered(cells: pd.DataFrame, layout: Layout) -> Table:
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), layout)


# By suffix: the reader, and the extra that it needs.
FORMATS: dict[str, tuple[Callable[[Path, Layout, Wanted], Table], str | None]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], (_read_workbook, "excel")),
    **dict.fromkeys([".parquet", ".pq"], (_read_parquet, "parquet")),
    **dict.fromkeys([".sav", ".zsav"], (partial(_read_sas_or_spss, function="read_sav"), "sas-spss")),
    ".xpt": (partial(_read_sas_or_spss, function="read_xport"), "sas-spss"),
    ".sas7bdat": (partial(_read_sas_or_spss, function="read_sas7bdat"), "sas-spss"),
    ".dta": (_read_stata, None),
}
