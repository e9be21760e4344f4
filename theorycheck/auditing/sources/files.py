"""A user's file as a DataFrame, indexed by the row numbers that a spreadsheet shows."""

import csv
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from theorycheck.errors import InputError

MOST_ROWS = 10_000_000
SEPARATORS = ",\t;|"
EXCEL, PARQUET = {".xlsx", ".xlsm"}, {".parquet", ".pq"}
FROM_A_FILE, AMBIGUOUS = "from a file", "ambiguous"  # keys in a table's attrs
SAMPLE_ROWS = 1000
LAYOUT_ADVICE = "if a title stands above the header, give --skip-rows; if the separator is unusual, --sep"


@dataclass(frozen=True)
class Layout:
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8-sig"
    skip_rows: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("sep", "decimal", "thousands"):
            if len(getattr(self, name) or ",") != 1:
                raise InputError(f"--{name} must be one character")
        if self.decimal_mark == self.thousands:
            raise InputError("--decimal and --thousands must differ")

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")


def read_table(path: Path, layout: Layout, as_text: Collection[str] = ()) -> pd.DataFrame:
    """Only an empty cell is missing here: "NA" may be a label, which is decided column by column."""
    extra = "excel" if path.suffix.lower() in EXCEL else "parquet" if path.suffix.lower() in PARQUET else None
    try:
        table = (
            _read_text(path, layout, as_text)
            if extra is None
            else {"excel": _read_excel, "parquet": _read_parquet}[extra](path, layout)
        )
    except InputError:
        raise
    except ImportError:
        raise InputError(
            f"{path}: reading it needs an extra; in theorycheck's folder: pip install '.[{extra}]'"
        ) from None
    except UnicodeError:
        encoding = layout.encoding.removesuffix("-sig")
        raise InputError(f"{path} is not {encoding} text; unpack it, or give its --encoding, such as cp1252") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        raise InputError(
            f"{path}: rows have more cells than the header ({str(error).strip()}); {LAYOUT_ADVICE}"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, LookupError, BadZipFile) as error:
        raise InputError(f"{path}: {error}") from None
    if len(table) > MOST_ROWS:
        raise InputError(f"{path} has more than {MOST_ROWS:,} rows, which is the limit")
    table.attrs[FROM_A_FILE] = True
    return table


def _read_text(path: Path, layout: Layout, as_text: Collection[str]) -> pd.DataFrame:
    with path.open(encoding=layout.encoding, newline="") as file:
        lines = islice(enumerate(file), layout.skip_rows, None)
        above, header = next(((number, line) for number, line in lines if line.strip(SEPARATORS + " \r\n")), (0, ""))
    if not header:
        raise InputError(f"{path} is empty")
    separator = layout.sep or max(SEPARATORS, key=lambda each: len(next(csv.reader([header], delimiter=each))))
    # pandas renames a second x to x.1, which would hide that the formula's x is ambiguous. So columns go by position.
    names = [name.strip() for name in next(csv.reader([header], delimiter=separator, skipinitialspace=True))]
    read = partial(
        pd.read_csv,
        path,
        sep=separator,
        decimal=layout.decimal_mark,
        encoding=layout.encoding,
        skiprows=above,
        index_col=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns, and drops cells
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        table = read(nrows=MOST_ROWS + 1, dtype={place: str for place, name in enumerate(names) if name in as_text})
        table = table.set_axis(names if len(names) == table.shape[1] else table.columns, axis=1)
        if separator == ";" and not (layout.decimal or layout.thousands):
            table.attrs[AMBIGUOUS] = _maybe_thousands(
                read(nrows=SAMPLE_ROWS, dtype=str).set_axis(table.columns, axis=1)
            )
    return table.set_axis(table.index + above + 2)


def _maybe_thousands(sample: pd.DataFrame) -> dict[str, str]:
    """Columns such as 850 and 1.234, with an example. Where semicolons separate, a point often marks thousands."""
    found = {}
    for name, column in sample.items():
        cells = column.dropna().str.strip()
        dotted = cells.str.contains(".", regex=False)
        if 0 < dotted.sum() < len(cells) and cells[dotted].str.fullmatch(r"-?[1-9]\d?\d?(\.\d\d\d)+").all():
            found[str(name)] = cells[dotted].iloc[0]
    return found


def _read_excel(path: Path, layout: Layout) -> pd.DataFrame:
    cells = pd.read_excel(path, layout.sheet or 0, header=None, keep_default_na=False, na_values=[""])
    cells = cells.set_axis(cells.index + 1).iloc[layout.skip_rows :].dropna(how="all")
    if cells.empty:
        raise InputError(f"{path}: the sheet is empty; choose another with --sheet")
    return cells.iloc[1:].set_axis(cells.iloc[0].astype(object).fillna("").tolist(), axis=1).infer_objects()


def _read_parquet(path: Path, layout: Layout) -> pd.DataFrame:
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not all(table.index.names))
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))
