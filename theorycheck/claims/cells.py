"""From rows of replicates to estimates, and to the points of a figure."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from theorycheck.stats.estimate import Estimate, binomial_interval, jackknife


@dataclass(frozen=True, eq=False)
class Cell:
    """The rows of one point of the grid."""

    n: int
    p: int
    rows: pd.DataFrame

    @property
    def effective_dimension(self) -> float:
        return float(self.rows.effective_dimension.mean())

    def estimate(self, statistic: Callable[..., float], *columns: str) -> Estimate:
        """`statistic` of the named columns. Its error includes the noise of designs and of posterior draws."""
        return jackknife(
            statistic, *(self.rows[name].to_numpy() for name in columns), blocks=self.rows.block.to_numpy()
        )

    def point(self, statistic: str, estimate: Estimate, **more: Any) -> dict[str, Any]:
        place = {"p_G": self.effective_dimension} if "effective_dimension" in self.rows else {}
        return point(statistic, estimate, n=self.n, p=self.p, **place, **more)

    def share(self, statistic: str, outcomes: "pd.Series[bool]", **more: Any) -> dict[str, Any]:
        """The point for a proportion, with its exact binomial interval."""
        low, high = binomial_interval(int(outcomes.sum()), len(outcomes))
        estimate = Estimate(outcomes.mean(), outcomes.std(ddof=0) / len(outcomes) ** 0.5)
        return self.point(statistic, estimate, **more) | {"low": low, "high": high}


def cells(table: pd.DataFrame) -> Iterator[Cell]:
    for (n, p), rows in table.groupby(["n", "p"]):
        yield Cell(int(n), int(p), rows)


def cells_by(column: str, table: pd.DataFrame) -> Iterator[tuple[Any, list[Cell]]]:
    for value, rows in table.groupby(column):
        yield value, list(cells(rows))


def at_largest(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    for column in columns:
        table = table[table[column] == table[column].max()]
    return table


def pooled(table: pd.DataFrame, statistic: Callable[..., float], *columns: str) -> Estimate:
    """Over all cells at once, for a quantity that is alike in all of them."""
    blocks = table.groupby(["n", "p", "block"]).ngroup().to_numpy()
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
        **more,
    }


def farthest(estimates: Iterable[Estimate], target: float) -> Estimate:
    return max(estimates, key=lambda estimate: abs(estimate.value - target))
