"""What the claims that are written as formulas share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, axes_of, cells, describe
from theorycheck.engine.claim import Claim
from theorycheck.engine.config.grid import Grid, selection
from theorycheck.engine.config.section import ConfigError, blaming
from theorycheck.engine.formulas.expressions import CONSTANTS, Formula
from theorycheck.engine.formulas.typesetting import label_of
from theorycheck.engine.panels import Panel
from theorycheck.engine.simulator import OK, Columns
from theorycheck.engine.wording import quoted
from theorycheck.errors import unknown


def _spelt(value: Any) -> Any:
    return repr(float(value)) if isinstance(value, int | float | np.number) and not isinstance(value, bool) else value


FormulaText: TypeAlias = Annotated[str, BeforeValidator(_spelt), AfterValidator(lambda text: Formula(text).text)]


class FormulaClaim(Claim):
    """Any simulator serves whose sample has a `table` of named columns."""

    simulators = ("simulate", "model")

    kind: str
    column: str = Field(min_length=1)
    where: FormulaText | None
    name: Annotated[str, Field(pattern=r"^[^\W_][\w-]{0,59}$")] | None
    breaks: str | None
    axes: tuple[str, ...] = Field((), exclude=True, repr=False)  # those that the grid lists

    def __init__(self, /, **fields: Any) -> None:
        with blaming("", fields):
            super().__init__(**fields)

    @property
    @abstractmethod
    def statement(self) -> str:
        """In Markdown."""

    @abstractmethod
    def formulas(self) -> list[Formula]:
        """Those in the axes and the columns."""

    def functions(self) -> list[Any]:
        """The user's own, as objects or as references."""
        return []

    def names(self) -> list[str]:
        """Of the axes and columns that it uses."""
        used = [name for formula in self.formulas() for name in formula.names if name not in CONSTANTS]
        return list(dict.fromkeys([self.column, *used]))

    def check_grid(self, grid: Grid) -> None:
        with blaming("where"):
            selection(self.where, pd.DataFrame(grid.cells), len(grid.cells))

    def measure(self, sample: Any) -> Columns:
        """All that the sample offers is stored. A replicate fails only in the claims whose own columns it lacks."""
        needed = [name for name in self.names() if name not in sample.axis_names]
        if self.column not in needed:
            raise ConfigError("claims", f"{self.column!r} is an axis, and not a measured column")
        table = sample.table(needed)
        if self.where is not None and not Formula(self.where)(sample.cell):
            return dict(table)
        for name in needed:
            if name not in table:
                known = [*sample.axis_names, *sample.column_names]
                raise ConfigError("claims", f"at {describe(sample.cell)}, {unknown('column', name, known)}")
            lacking = np.isnan(table[name]) & (np.asarray(table["status"]) == OK)
            table["status"] = np.where(lacking, f"{quoted(name)} is not a number", table["status"])
        return dict(table)

    def on(self, grid: Grid) -> Self:
        return self.model_copy(update={"axes": tuple(grid.listed)})

    def select(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[selection(self.where, table[axes_of(table)], len(table))]

    def is_measured(self, table: pd.DataFrame) -> "pd.Series[bool]":
        return table.status == OK

    # For the judges

    def varied(self, table: pd.DataFrame) -> list[str]:
        """The listed axes that have several values, numbers before labels; or else the first."""
        axes = [axis for axis in self.axes if table[axis].nunique() > 1]
        return sorted(axes, key=lambda axis: table[axis].dtype.kind not in "if") or list(self.axes[:1])

    def evaluated(self, formula: str, rows: pd.DataFrame) -> Array:
        return np.broadcast_to(np.asarray(Formula(formula)(rows), dtype=float), len(rows))

    def compared(self, formula: str, table: pd.DataFrame) -> Iterator[tuple[Cell, Array, Array]]:
        """Each cell, with its values of the column and of the formula."""
        for cell in cells(table):
            yield cell, cell.rows[self.column].to_numpy(float), self.evaluated(formula, cell.rows)

    def place(self, axes: Axes) -> str:
        return quoted(describe({axis: axes[axis] for axis in self.axes}))

    def panel(self, statistic: str, y_label: str, x: str, points: pd.DataFrame, **more: Any) -> Panel:
        """Against an axis, with a line for each value of the others."""
        shown = points[points.statistic == statistic]
        scales: dict[str, Any] = {"log_x": is_wide(shown[x]), "log_y": is_wide(shown.value)}
        return Panel(
            statistic,
            y_label.replace("$", r"\$"),
            x=x,
            x_label=label_of(x),
            series=tuple(axis for axis in self.varied(shown) if axis != x),
            **scales | more,
        )

    @property
    def scope(self) -> str:
        return f"in the cells where {quoted(self.where)}" if self.where else "in every cell"


def is_wide(values: "pd.Series[Any]") -> bool:
    """Whether they call for a logarithmic scale."""
    return values.dtype.kind in "if" and bool(0 < 4 * values.min() <= values.max())
