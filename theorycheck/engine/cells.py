"""From rows of replicates to estimates, and to the points of a figure."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from theorycheck.stats.estimate import Estimate, binomial_interval, jackknife

Value: TypeAlias = int | float | str | bool
Axes: TypeAlias = Mapping[str, Value]
POINT_COLUMNS = ("statistic", "value", "stderr", "low", "high", "degrees_of_freedom", "reference")


@dataclass(frozen=True, eq=False)
class Cell:
    """The rows of one point of the grid. Its axes are also its attributes."""

    axes: Axes
    rows: pd.DataFrame

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("axes", ()):
            raise AttributeError(f"a cell has no axis {name!r}")
        return self.axes[name]

    def estimate(self, statistic: Callable[..., float], *columns: str) -> Estimate:
        """`statistic` of the named columns. Its error includes whatever the replicates of a block share."""
        return jackknife(
            statistic, *(self.rows[name].to_numpy() for name in columns), blocks=self.rows.block.to_numpy()
        )

    def point(self, statistic: str, estimate: Estimate, **more: Any) -> dict[str, Any]:
        return point(statistic, estimate) | dict(self.axes) | more

    def share(self, statistic: str, outcomes: "pd.Series[bool]", **more: Any) -> dict[str, Any]:
        """The point for a proportion, with its exact binomial interval."""
        low, high = binomial_interval(int(outcomes.sum()), len(outcomes))
        estimate = Estimate(outcomes.mean(), outcomes.std(ddof=0) / len(outcomes) ** 0.5)
        return self.point(statistic, estimate, **more) | {"low": low, "high": high}


def axes_of(table: pd.DataFrame) -> list[str]:
    """Every table starts with its axes, and goes on with `block`."""
    return list(table.columns[: table.columns.get_loc("block")])


def cells(table: pd.DataFrame) -> Iterator[Cell]:
    """The rows of a table, cell by cell, in the order of the grid."""
    axes = axes_of(table)
    for values, rows in table.groupby(axes, sort=False, dropna=False):
        plain = (each.item() if isinstance(each, np.generic) else each for each in values)
        yield Cell(dict(zip(axes, plain, strict=True)), rows)


def describe(axes: Axes) -> str:
    def shown(value: Value) -> str:
        return (
            f"{value:g}"
            if isinstance(value, float) and float(f"{value:g}") == value
            else f"{value:,}"
            if type(value) is int
            else str(value)
        )

    return ", ".join(f"{name} = {shown(value)}" for name, value in axes.items())


def cells_by(column: str, table: pd.DataFrame) -> Iterator[tuple[Any, list[Cell]]]:
    for value, rows in table.groupby(column):
        yield value, list(cells(rows))


def at_largest(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    for column in columns:
        table = table[table[column] == table[column].max()]
    return table


def pooled(table: pd.DataFrame, statistic: Callable[..., float], *columns: str) -> Estimate:
    """Over all cells at once, for a quantity that is alike in all of them."""
    blocks = table.groupby([*axes_of(table), "block"]).ngroup().to_numpy()
    return jackknife(statistic, *(table[name].to_numpy() for name in columns), blocks=blocks)


def point(statistic: str, estimate: Estimate, **more: Any) -> dict[str, Any]:
    """One row of a figure's table: an estimate with its 95% interval, and where it was measured."""
    low, high = estimate.interval()
    return {
        "statistic": statistic,
        "value": estimate.value,
        "stderr": estimate.stderr,
        "low": low,
        "high": high,
        "degrees_of_freedom": estimate.degrees_of_freedom,
        **more,
    }
