"""The unit of work: one block of replicates in one cell. Its results depend on nothing but its own fields."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from threading import RLock

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from theorycheck.engine.cells import Axes, describe
from theorycheck.engine.columns import CONDITIONS
from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.run.failures import Measured, all_failed, attempt, measure_apart
from theorycheck.engine.simulator import Batch, Measure, Simulation, keyed_generator
from theorycheck.engine.store.records import Table
from theorycheck.errors import FitError

_ONE_AT_A_TIME = RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """A context in which sums are taken in one order, so that no result depends on the number of cores.

    The limit, a simulator's caches and a user's modules belong to the whole process, so its threads take turns.
    """
    with _ONE_AT_A_TIME, _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@dataclass(frozen=True, kw_only=True)
class Block:
    seed: int
    cell: Axes
    index: int
    replicates: int
    draws: int

    @property
    def key(self) -> str:
        """What tells it from the other blocks of its experiment, whatever the grid and the total of replicates."""
        fields = {**self.cell, "block": self.index, "replicates": self.replicates, "draws": self.draws}
        return ",".join(f"{name}={value!a}" for name, value in fields.items()).replace(" ", r"\x20")

    @property
    def cell_key(self) -> object:
        return tuple(self.cell.values())

    def __str__(self) -> str:
        return f"{describe(self.cell)}, block {self.index}"

    def batch(self, experiment: Experiment) -> Batch:
        key = self.seed, experiment.name, *experiment.simulator.seed_key(self.cell)
        return Batch(cell=self.cell, count=self.replicates, draws=self.draws, key=key, index=self.index)

    def run(self, experiment: Experiment) -> dict[str, Table]:
        """What the simulator stores, and one row of conditions."""
        of_claims = self.measures(experiment)
        stored = experiment.simulator.stored(of_claims)
        # A claim that names no column is refused in the first block, even if it stores nothing there.
        conditions, measured = self.measure(experiment, {**of_claims, **stored} if self.index == 0 else stored)
        tables = {name: self.placed(measured[name].table, len(measured[name].table)) for name in stored}
        return {CONDITIONS: self.placed({name: [value] for name, value in conditions.items()}, 1), **tables}

    def placed(self, table: Table, rows: int) -> Table:
        """With its axes in front. To make a DataFrame of that would cost more than a quick simulator does."""
        for name in self.cell.keys() & set(table):
            raise ConfigError(f"grid.{name}", "is also the name of a measured column")
        return {name: [value] * rows for name, value in {**self.cell, "block": self.index}.items()} | dict(
            table.items()
        )

    def measures(self, experiment: Experiment) -> dict[str, Measure]:
        return {name: experiment.claim(name).at(name, self.cell).measure for name in experiment.claims}

    def measure(
        self, experiment: Experiment, measures: Mapping[str, Measure]
    ) -> tuple[dict[str, float], dict[str, Measured]]:
        """The conditions, and what each of these measured or raised."""

        def measure_all() -> tuple[dict[str, float], dict[str, Measured]]:
            simulation = experiment.simulator.simulate(self.batch(experiment))
            measured = {
                name: measure_apart(partial(_table, measure, simulation), self.replicates, simulation.errors)
                for name, measure in measures.items()
            }
            return simulation.conditions(), measured

        with one_thread():
            outcome = attempt(measure_all)
        if not isinstance(outcome, Exception):
            return outcome
        # A random design can be singular. Its replicates count as failed; it is not drawn again.
        failed = all_failed(self.replicates, outcome, str(outcome) if isinstance(outcome, FitError) else None)
        return dict.fromkeys(experiment.simulator.condition_names, np.nan), dict.fromkeys(measures, failed)


@dataclass(frozen=True)
class OtherTable:
    """A table that belongs to no cell, computed and kept like one more block."""

    seed: int
    key: str

    @property
    def cell_key(self) -> object:
        return self.key

    def __str__(self) -> str:
        return f"the table {self.key}"

    def run(self, experiment: Experiment) -> dict[str, Table]:
        rng = keyed_generator(self.seed, experiment.name, self.key)
        return {self.key: experiment.simulator.other_table(self.key, rng)}


def _table(measure: Measure, simulation: Simulation, chosen: tuple[int, ...]) -> pd.DataFrame:
    columns = measure(simulation.sample(chosen))
    if not {"replicate", "status"} <= set(columns):
        raise ValueError("measure must return the columns replicate and status, as sample.rows does")
    single_row = all(np.isscalar(column) for column in columns.values())
    return pd.DataFrame(columns, index=[0] if single_row else None).reset_index(drop=True)
