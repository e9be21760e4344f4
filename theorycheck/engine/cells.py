"""From rows of replicates to estimates, and to the points of a figure."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, jackknife
from theorycheck.stats.statistics import Observations, mean

type Value = int | float | str | bool
type Axes = Mapping[str, Value]
POINT_COLUMNS = ("statistic", "value", "stderr", "low", "high", "degrees_of_freedom", "reference")
SHARED, DREW = "shared_replicates", "drew_from_rng"  # conditions that a simulator may report


class _Arrays(Mapping[str, Array]):
    def __init__(self, table: pd.DataFrame) -> None:
        self._table, self._fetched = table, dict.fromkeys(table.columns.tolist())

    def __getitem__(self, name: str) -> Array:
        if (found := self._fetched[name]) is None:
            found = self._fetched[name] = self._table[name].to_numpy()
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetched)

    def __len__(self) -> int:
        return len(self._fetched)


@dataclass(frozen=True, eq=False)
class Cell:
    """The rows of one point of the grid. Its axes are also its attributes."""

    axes: Axes
    rows: pd.DataFrame
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each block
    failed: int = 0  # replicates that have been taken out of `rows`

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("axes", ()):
            raise AttributeError(f"a cell has no axis {name!r}")
        return self.axes[name]

    @cached_property
    def values(self) -> Mapping[str, Array]:
        """The columns as arrays, which are much quicker to fetch than Series."""
        return _Arrays(self.rows)

    @cached_property
    def shared(self) -> Cell:
        """With its conditions as the rows."""
        return Cell(self.axes, self.conditions)

    @cached_property
    def blocks(self) -> Array:
        """The block of each row, numbered from 0."""
        return np.unique(self.values["block"], return_inverse=True)[1]

    def estimate(self, statistic: Callable[..., float], *columns: str) -> Estimate:
        """`statistic` of the named columns. Its error includes whatever the replicates of a block share."""
        values = [self.values[name] for name in columns]
        if statistic is not np.mean or not self.blocks.any():
            return jackknife(statistic, *values, blocks=self.blocks, inflation=self.inflation)
        with np.errstate(all="ignore"):
            return mean(self.observations(values[0].astype(float), is_exact=True)).estimate

    def observations(self, values: Array, **known: Any) -> Observations:
        return Observations(values=values, blocks=self.blocks, failed=self.failed, inflation=self.inflation, **known)

    @cached_property
    def inflation(self) -> float:
        """All rows may be measured from one centre, the mean of R further replicates, whose error no block shows.

        To first order, and by the Cauchy-Schwarz inequality, it adds at most the variance of a mean of R rows.
        """
        shared = self.values[SHARED].max(initial=0) if SHARED in self.values else 0
        return float(np.sqrt(1 + len(self.rows) / shared)) if shared > 0 else 1.0

    @cached_property
    def is_exact(self) -> bool:
        """Whether its replicates drew no random number."""
        return DREW in self.conditions and not self.conditions[DREW].any()

    def point(self, statistic: str, estimate: Estimate, **more: Any) -> dict[str, Any]:
        return point(statistic, estimate) | dict(self.axes) | more


def axes_of(table: pd.DataFrame) -> list[str]:
    """Every table starts with its axes, and goes on with `block`."""
    return list(table.columns[: table.columns.get_loc("block")])


def cells(table: pd.DataFrame) -> Iterator[Cell]:
    """Split a table into the cells of its grid.

    Parameters
    ----------
    table
        Stored rows: the axes, then `block`, then any other columns.

    Yields
    ------
    Cell
        In the grid's order, with its `rows`, and its axes as attributes. `cell.estimate(statistic, *columns)` gives
        an `Estimate` by the jackknife over blocks, and `cell.point(name, estimate)` a row for `Finding.points`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"n": [10, 10, 20, 20], "block": [0, 1, 0, 1], "error": [3.0, 5.0, 1.0, 2.0]})
    >>> for cell in tc.cells(table):
    ...     print(cell.n, cell.estimate(np.mean, "error"))
    10 4 ± 1
    20 1.5 ± 0.5
    """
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
