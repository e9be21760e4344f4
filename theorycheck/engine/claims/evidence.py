"""What a claim is judged on: the cells of a run, and what is known of their columns."""

import ast
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, cells
from theorycheck.engine.claims.expressions import CONSTANTS, REDUCTIONS, Formula, arguments_of, name_of, parsed
from theorycheck.engine.columns import Column, MeasuredAxis
from theorycheck.engine.config.grid import Grid
from theorycheck.stats.estimate import Estimate, Limits
from theorycheck.stats.exponents import spread_within
from theorycheck.stats.propagation import propagate, span
from theorycheck.stats.statistics import STATISTICS, Statistic, value_of

LEAST_SPREAD = 0.05  # of the logarithm of a measured axis where the others are fixed, for its exponent to be fitted
ROUNDING = 1e-12  # relative: a bound that is attained exactly must not fail by its last digits
RESIDUE = 1e-10  # absolute: what is left of 0 by the rounding of ordinary numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    cells: Sequence[Cell]  # each row also has the conditions of its block
    grid: Grid
    columns: Mapping[str, Column] = field(default_factory=dict)
    measured_axes: Mapping[str, MeasuredAxis] = field(default_factory=dict)
    outside: Collection[Cell] = frozenset()  # those that the claim does not speak of
    emptied: Sequence[Cell] = ()  # those of them in which it selects no replicate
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

    def grows(self, axis: str) -> bool:
        """Whether it is known to, as an axis of whole numbers does."""
        return axis in self.measured_axes or all(
            abs(each - round(each)) <= ROUNDING * abs(each) for each in self.along(axis)
        )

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
        values = {}
        for key, call in formula.statistics.items():
            argument, *levels = arguments_of(call)
            with np.errstate(all="ignore"):
                values[key] = value_of(_name(call), per_row(argument, cell, **changed), *(each({}) for each in levels))
        return float(formula({**cell.axes, **values}))

    def estimate(self, formula: Formula, cell: Cell) -> Estimate:
        """The same with its error."""
        if not formula.statistics:
            return Estimate(self.value(formula, cell), 0.0)
        with np.errstate(all="ignore"):
            return propagate(lambda values: formula({**cell.axes, **values}), self._statistics(formula, cell))

    def extremes(self, formula: Formula, cell: Cell) -> Limits:
        """The least and the greatest value that it could have had, if no replicate had failed."""
        with np.errstate(all="ignore"):
            statistics = self._statistics(formula, cell)
            return span(lambda values: formula({**cell.axes, **values}), statistics, lambda each: each.extremes)

    def _statistics(self, formula: Formula, cell: Cell) -> dict[str, Statistic]:
        for key, call in formula.statistics.items():
            if (key, cell) not in self._computed:
                argument, *levels = arguments_of(call)
                is_shared = set(argument.names) <= {*cell.conditions, *self.axes, *CONSTANTS}
                values = per_row(argument, cell)
                known = {
                    "range": (0.0, 1.0) if self._is_indicator(argument, values) else self.range_of(argument),
                    "event": 1.0 if values.any() else self._unseen_event(argument, cell),
                    "is_exact": cell.is_exact or is_shared,
                }
                observed = cell.observations(values, **known)
                observed = replace(observed, failed=0) if is_shared else observed
                self._computed[key, cell] = STATISTICS[_name(call)](observed, *(each({}) for each in levels))
        return {key: self._computed[key, cell] for key in formula.statistics}

    @cached_property
    def _computed(self) -> dict[tuple[str, Cell], Statistic]:
        return {}

    def _seen(self, formula: Formula) -> Array:
        """Its distinct values, over all cells."""
        if formula.text not in self._distinct:
            values = np.unique(np.concatenate([per_row(formula, cell) for cell in self.cells]))
            self._distinct[formula.text] = values[np.isfinite(values)]
        return self._distinct[formula.text]

    @cached_property
    def _distinct(self) -> dict[str, Array]:
        return {}

    def _is_indicator(self, formula: Formula, values: Array) -> bool:
        return bool(np.all((values == 0) | (values == 1))) and np.array_equal(self._seen(formula), [0, 1])

    def _unseen_event(self, formula: Formula, cell: Cell) -> float:
        """What a formula that is 0 throughout a cell may yet be there.

        That is the largest of its values elsewhere, and of its value if each comparison in it were true and each
        column of zeros at its largest. Where nothing else was ever seen, an event is taken to be 1.
        """

        def largest(values: Array) -> float:
            return float(max(values[np.isfinite(values)], key=abs, default=0)) or 1.0

        zeros = [
            name for name in formula.names if name in cell.values.keys() - cell.axes and not cell.values[name].any()
        ]
        changed = {name: largest(self._seen(Formula.naming(name, zeros))) for name in zeros}
        return largest(np.append(self._seen(formula), per_row(formula.with_comparisons_true(), cell, **changed)))

    def has_both_signs(self, formula: Formula, cell: Cell) -> bool:
        """Whether any of its statistics is taken over values on both sides of 0."""
        with np.errstate(all="ignore"):
            return any(each.has_both_signs for each in self._statistics(formula, cell).values())

    def range_of(self, formula: Formula) -> Limits:
        """As far as it is known: that of a column, a size, a comparison, or something clipped."""
        match formula.tree:
            case ast.Name(name) if name in self.columns:
                return self.columns[name].low, self.columns[name].high
            case ast.Call(ast.Name("abs" | "sqrt" | "exp")) | ast.BinOp(_, ast.Pow(), ast.Constant(2)):
                return 0.0, np.inf
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return 0.0, 1.0
            case ast.Constant(int() | float() as number):
                return number, number
            case ast.Call(ast.Name("min" | "max" as name), arguments):
                return tuple(REDUCTIONS[name].reduce([self.range_of(Formula.of(each)) for each in arguments]))
        return -np.inf, np.inf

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


def _name(call: ast.Call) -> str:
    return name_of(call.func) or ""
