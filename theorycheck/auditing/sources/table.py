"""A user's table, whatever it was read from, and how its texts are compared."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from theorycheck.errors import InputError

MOST_ROWS = 10_000_000
MISSING_MARKERS = {"na", "n/a", "nan", "null", "#n/a", "<na>", "."}


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. What is not given is found from the file.

    Parameters
    ----------
    sep, decimal, thousands
        The separator of a text file, and the marks in its numbers.
    encoding
        Such as "utf-16".
    skip_rows
        Rows to pass over before the header is looked for.
    sheet
        The name of a workbook's sheet.

    Examples
    --------
    >>> with open("counts.csv", "w") as file:
    ...     print("y;x", "1.200;0,5", "1.300;1,5", "1.500;2,5", sep="\\n", file=file)
    >>> layout = tc.Layout(decimal=",", thousands=".")
    >>> tc.audit("counts.csv", "y ~ x", "poisson", layout=layout, replicates=10, rng=0).rows
    3
    """

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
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


@dataclass(frozen=True)
class Wanted:
    """The `loose` names of the columns that may be needed. They find the header, and the sheet."""

    names: Collection[str]
    as_text: Collection[str]  # in these, 1.1 and 1.10 differ


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows are indexed as a spreadsheet numbers them. Columns go by position, since names may repeat."""

    cells: pd.DataFrame
    layout: Layout
    from_file: bool = True
    notes: tuple[str, ...] = ()
    untyped: Collection[int] = ()  # columns in which nothing tells the label NA from a missing value
    ambiguous_numbers: dict[int, str] = field(default_factory=dict)  # columns, with an example such as 1.234

    @property
    def names(self) -> list[str]:
        return [tidy(str(name)) for name in self.cells.columns]


def tidy(text: str) -> str:
    """Without the differences that cannot be seen."""
    visible = text.replace("\0", "").replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def loose(text: str) -> str:
    """Also without case, and without the variant forms of a letter."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def is_marker(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in MISSING_MARKERS


def label(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
