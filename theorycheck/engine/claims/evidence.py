"""What a claim is judged on: the cells of a run, and what is known of their columns."""

import ast
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, cells
from theorycheck.engine.claims.expressions import CONSTANTS, Formula, arguments_of, name_of, parsed
from theorycheck.engine.columns import Column, MeasuredAxis
from theorycheck.engine.config.grid import Grid
from theorycheck.stats.estimate import Estimate, from_left_out, square_root
from theorycheck.stats.exponents import spread_within
from theorycheck.stats.statistics import STATISTICS, Statistic

LEAST_SPREAD = 0.05  # of the logarithm of a measured axis where the others are fixed, for its exponent to be fitted
ROUNDING = 1e-12  # relative: a bound that is attained exactly must not fail by its last digits


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    cells: Sequence[Cell]  # each row also has the conditions of its block
    grid: Grid
    columns: Mapping[str, Column] = field(default_factory=dict)
    measured_axes: Mapping[str, MeasuredAxis] = field(default_factory=dict)
    outside: Collection[Cell] = frozenset()  # those that the claim does not speak of
    share: float | None = None  # of the replicates, if the claim selects among them

    @classmethod
    def of(cls, table: pd.DataFrame, conditions: pd.DataFrame, **known: Any) -> Self:
        pairs = zip(cells(table), cells(conditions), strict=True)
        return cls(cells=[replace(cell, conditions=shared.rows) for cell, shared in pairs], **known)

    @property
    def axes(self) -> list[str]:
        return [*self.grid.axes, *self.measured_axes]

    @property
    def names(self) -> list[str]:
        """Of the axes and the columns."""
        return list(self.cells[0].rows)

    @property
    def drawn(self) -> list[Cell]:
        """All cells, in the grid's order."""
        return sorted([*self.cells, *self.outside], key=lambda cell: cell.rows.index[0])

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat([cell.rows for cell in self.cells])

    def along(self, axis: str) -> Array:
        """Its value in each cell."""
        return np.array([cell.axes[axis] for cell in self.cells])

    def apart_from(self, axes: Collection[str]) -> list[Axes]:
        """The values of the other listed axes, in each cell."""
        return [{axis: cell.axes[axis] for axis in self.grid.listed if axis not in axes} for cell in self.cells]

    def varied(self) -> list[str]:
        """The listed axes that have several values, numbers before labels; or else the first."""
        axes = [axis for axis in self.grid.listed if len(set(self.along(axis))) > 1]
        return sorted(axes, key=lambda axis: not self.grid.is_numeric(axis)) or list(self.grid.listed)[:1]

    def sizes(self, axes: Iterable[str]) -> dict[str, Array]:
        """The sizes of those axes whose exponents can be told apart: each must vary where the wider ones are fixed."""
        sizes = {axis: np.abs(self.along(axis).astype(float)) for axis in axes}
        sizes = {axis: values for axis, values in sizes.items() if (values > 0).all()}
        kept: dict[str, Array] = {}
        for axis in sorted(sizes, key=lambda axis: (axis in self.measured_axes, -np.ptp(np.log(sizes[axis])), axis)):
            if spread_within(sizes[axis], kept.values()) > (LEAST_SPREAD if axis in self.measured_axes else ROUNDING):
                kept[axis] = sizes[axis]
        return {axis: values for axis, values in sizes.items() if axis in kept}

    # Formulas in one cell

    def summary(self, formula: Formula, statistic: str) -> Formula:
        """That statistic of the formula, unless it is one number in each cell already."""
        return formula if set(formula.names) <= {*self.axes, *CONSTANTS} else formula.summarised(statistic)

    def value(self, formula: Formula, cell: Cell, **changed: Any) -> float:
        """Of a formula in statistics and axes, with any columns changed."""
        return float(
            formula(
                {**cell.axes, **{key: _statistic(formula, key, cell, **changed).value for key in formula.statistics}}
            )
        )

    def estimate(self, formula: Formula, cell: Cell) -> Estimate:
        """Of a formula in statistics and axes. Its error is the jackknife's."""
        if isinstance(root := formula.tree, ast.Call) and name_of(root.func) == "sqrt":
            return square_root(self.estimate(Formula.of(root.args[0]), cell))
        statistics = {key: _statistic(formula, key, cell) for key in formula.statistics}
        value = float(formula({**cell.axes, **{key: each.value for key, each in statistics.items()}}))
        if not statistics:
            return Estimate(value, 0.0)
        left_out = formula({**cell.axes, **{key: each.left_out for key, each in statistics.items()}})
        with np.errstate(invalid="ignore"):  # an infinite statistic has no error
            estimate = from_left_out(value, np.asarray(left_out, dtype=float))
        freedom = min(estimate.degrees_of_freedom, *(each.degrees_of_freedom for each in statistics.values()))
        return cell.with_shared_error(replace(estimate, degrees_of_freedom=freedom))

    def floors(self, formula: Formula, cell: Cell) -> dict[str, float]:
        """The numerical error of each of its columns that has any."""
        known = {name: self.columns[name].floor for name in formula.names if name in self.columns}
        return {name: float(np.mean(per_row(parsed(text), cell))) for name, text in known.items() if text}

    def numerical_error(self, formula: Formula, cell: Cell) -> float:
        """How far the floors of its columns can move a formula in statistics."""
        floors = self.floors(formula, cell)
        moved = np.array(
            [self.value(formula, cell, **{name: cell.values[name] + each}) for name, each in floors.items()]
        )
        return float(np.nansum(np.abs(moved - self.value(formula, cell)))) if floors else 0.0

    def numerical_errors(self, formula: Formula, cell: Cell) -> Array:
        """The same for a formula in each replicate."""
        low, high = _range(formula, cell, self.floors(formula, cell))
        values = per_row(formula, cell)
        return np.nan_to_num(np.maximum(values - low, high - values), posinf=0)

    def intervals(self, formula: Formula, cell: Cell) -> tuple[Array, Array]:
        """Of a formula in each replicate, where a column is itself an estimate."""
        freedoms = {name: self.columns[name].error_freedom for name in formula.names if name in self.columns}
        widths = {
            name: Estimate(0.0, 1.0, freedom).high * cell.values[f"{name}_stderr"]
            for name, freedom in freedoms.items()
            if freedom and f"{name}_stderr" in cell.rows
        }
        return _range(formula, cell, widths)

    def vanishing(self, formula: Formula) -> list[str]:
        """Those of its columns that are zero in theory, in every cell."""
        known = {name: self.columns[name].zero_if for name in formula.names if name in self.columns}
        return [
            name
            for name, text in known.items()
            if text and all(per_row(parsed(text), cell).all() for cell in self.cells)
        ]


def per_row(formula: Formula, cell: Cell, **changed: Any) -> Array:
    """Its value in each row, with any columns changed."""
    values: Any = formula(ChainMap(changed, cell.values))  # type: ignore[arg-type]
    return np.broadcast_to(np.asarray(values, dtype=float), len(cell.rows))


def _range(formula: Formula, cell: Cell, widths: Mapping[str, Any]) -> tuple[Array, Array]:
    """The least and the greatest value in each row, to first order, if each column may be off by its width."""
    low = high = values = per_row(formula, cell)
    for name, width in widths.items():
        ends = [per_row(formula, cell, **{name: cell.values[name] + sign * width}) for sign in (-1, 1)]
        low = low + np.nan_to_num(np.fmin.reduce([values, *ends]) - values)
        high = high + np.nan_to_num(np.fmax.reduce([values, *ends]) - values)
    return low, high


def _statistic(formula: Formula, key: str, cell: Cell, **changed: Any) -> Statistic:
    call = formula.statistics[key]
    argument, *levels = arguments_of(call)
    with np.errstate(all="ignore"):
        values = per_row(argument, cell, **changed)
        return STATISTICS[name_of(call.func) or ""](values, cell.blocks, *(float(each({})) for each in levels))
