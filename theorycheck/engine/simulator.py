"""What the engine asks of whatever makes the data."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from theorycheck.engine.cells import Axes, axes_of
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.columns import Column, Columns, MeasuredAxis
from theorycheck.engine.config.grid import Grid

type Errors = dict[int, Exception]  # by replicate
type Measure = Callable[[Any], Columns]  # of a sample


def keyed_generator(*key: object) -> np.random.Generator:
    """Different keys give independent streams, in whatever order and process they are asked for."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()))


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """What to simulate for one block."""

    cell: Axes
    count: int  # of replicates
    draws: int  # for a Monte Carlo integral within one replicate
    key: tuple[object, ...]  # of the cell's random streams
    index: int  # of the block within its cell

    def stream(self, purpose: str) -> np.random.Generator:
        """An independent generator for each purpose."""
        return keyed_generator(*self.key, self.index, purpose)


@dataclass(frozen=True, eq=False)
class Simulation:
    """One block's replicates, and the `errors` of those that could not be drawn."""

    batch: Batch
    errors: Errors = field(default_factory=dict, kw_only=True)

    def sample(self, chosen: tuple[int, ...]) -> Any:
        """What a claim measures, for the replicates with these numbers."""
        return replace(self.batch, count=len(chosen))

    def conditions(self) -> dict[str, float]:
        """What the replicates share, once the claims have measured them."""
        return {}


@dataclass(frozen=True)
class Need:
    """Of memory."""

    size: int  # bytes
    cause: str  # with the key that would lower it


@dataclass(frozen=True, eq=False, kw_only=True)
class Workload:
    """What one profile of an experiment asks of its simulator."""

    profile: str
    grid: Grid
    claims: Mapping[str, Claim]
    block_size: int
    draws: int


class Simulator:
    """Turns a cell, a count and random streams into a sample. This plainest one leaves the drawing to each claim."""

    key: ClassVar[str | None] = None  # that of an experiment which chooses this simulator
    condition_names: ClassVar[tuple[str, ...]] = ()
    columns: ClassVar[Mapping[str, Column]] = {}  # what it knows of them
    measured_axes: ClassVar[Mapping[str, MeasuredAxis]] = {}
    stores_every_column: ClassVar[bool] = False  # so that its blocks do not depend on the claims

    def simulate(self, batch: Batch) -> Simulation:
        return Simulation(batch)

    def seed_key(self, cell: Axes) -> tuple[object, ...]:
        """The same whatever the order of the axes, and for 2 as for 2.0."""
        values = (cell[axis] for axis in sorted(cell))
        return tuple(int(each) if isinstance(each, float) and each.is_integer() else each for each in values)

    def stored(self, measures: Mapping[str, Measure]) -> Mapping[str, Measure]:
        """The tables of a block, given how each claim would measure its own."""
        return measures

    def claim_tables(self, tables: dict[str, pd.DataFrame], claims: Mapping[str, Claim]) -> dict[str, pd.DataFrame]:
        """The tables of a run from those of its blocks, if it `stores_every_column`."""
        raise NotImplementedError

    def other_tables(self) -> tuple[str, ...]:
        """The names of tables that belong to no cell."""
        return ()

    def other_table(self, name: str, rng: np.random.Generator) -> pd.DataFrame:
        raise KeyError(name)

    # Before a run

    def check(self, workload: Workload, key: tuple[object, ...]) -> None:
        """Raise a ConfigError for a fault that shows only once it is tried. The run's streams start with `key`."""

    def memory(self, workload: Workload, free: int) -> list[Need]:
        """For one block of the cell that needs most."""
        return []

    def extra(self, cells: Iterable[Axes]) -> tuple[str, str] | None:
        """The name of an extra that it needs, and the module that shows it to be installed."""
        return None

    # After it

    def with_measured_axes(self, conditions: pd.DataFrame) -> pd.DataFrame:
        axes, conditions = axes_of(conditions), conditions.copy()
        for place, (axis, known) in enumerate(self.measured_axes.items(), start=len(axes)):
            conditions.insert(place, axis, conditions.groupby(axes)[known.condition].transform("mean"))
        return conditions

    def evidence(self, table: pd.DataFrame, conditions: pd.DataFrame, grid: Grid) -> Evidence:
        """A claim's stored table, as the claim sees it."""
        keys, conditions = [*axes_of(table), "block"], self.with_measured_axes(conditions)
        rows = table.merge(conditions, on=keys, suffixes=("", "_condition"))
        rows = rows[[*axes_of(conditions), *rows.columns.drop(axes_of(conditions))]]
        return Evidence.of(rows, conditions, grid=grid, columns=self.columns, measured_axes=self.measured_axes)

    def outside_theorem(self, conditions: pd.DataFrame) -> bool:
        """Whether a condition fails without which nobody has promised any of the conclusions."""
        return False

    def is_exact(self, conditions: pd.DataFrame) -> bool:
        """Whether the case is one in which the theory makes no approximation."""
        return False

    def group(self, conditions: pd.DataFrame) -> str | None:
        """The kind of experiment, for a figure that has too many to name each."""
        return None

    def algorithm(self, grid: Grid) -> str | None:
        """That which makes the estimates, where it is worth naming."""
        return None
