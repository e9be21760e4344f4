"""A plain function as a simulator: it takes the axes by name and a generator, and returns numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from reprlib import repr as brief
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from theorycheck.engine.cells import Axes
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.columns import OK, Column, Columns
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.config.section import ConfigError, under_key
from theorycheck.engine.config.user_code import arguments_for, load
from theorycheck.engine.run.failures import attempt
from theorycheck.engine.simulator import Batch, Simulation, Simulator, Workload

SINGLE = "value"  # the column of a function that returns one number
TAKEN = {"block", "replicate", "status", "experiment", ""}


@dataclass(frozen=True, eq=False)
class ReturnedValues:
    """The sample of a plain function."""

    cell: Axes
    rows: list[dict[str, float]]

    columns: ClassVar[Mapping[str, Column]] = {}
    condition_names: ClassVar[tuple[str, ...]] = ()

    @property
    def axis_names(self) -> list[str]:
        return list(self.cell)

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def table(self, needed: list[str], options: Mapping[str, Any]) -> Columns:
        """Every column, whichever are needed."""
        columns = {name: np.array([row.get(name, np.nan) for row in self.rows]) for name in self.column_names}
        return {"replicate": range(len(self.rows)), "status": OK, **columns}


@dataclass(frozen=True, eq=False)
class Calls(Simulation):
    rows: list[dict[str, float]]

    def sample(self, chosen: tuple[int, ...]) -> ReturnedValues:
        return ReturnedValues(self.batch.cell, [self.rows[each] for each in chosen])


@dataclass(frozen=True)
class FunctionSimulator(Simulator):
    function: Any  # or its reference

    key = "simulate"

    def simulate(self, batch: Batch) -> Calls:
        with under_key("simulate"):
            function = load(self.function)
            arguments = arguments_for(function, {**batch.cell, "rng": batch.stream("data")})
        outcomes = [attempt(lambda: function(**arguments)) for _ in range(batch.count)]
        errors = {replicate: each for replicate, each in enumerate(outcomes) if isinstance(each, Exception)}
        rows = [{} if isinstance(each, Exception) else as_row(each, batch.cell) for each in outcomes]
        return Calls(batch, rows, errors=errors)

    def check(self, workload: Workload, key: tuple[object, ...]) -> None:
        grid = workload.grid
        with under_key("simulate"):
            function = load(self.function)
            taken = set(arguments_for(function, dict.fromkeys([*grid.axes, "rng"])))
        if "rng" not in taken:
            raise ConfigError("simulate", "must take the generator rng, and draw from nothing else")
        for claim in workload.claims.values():
            if isinstance(claim, FormulaClaim):
                taken |= claim.mentions()
                with under_key("claims.distribution"):
                    for each in filter(callable, map(load, claim.functions())):
                        taken |= set(arguments_for(each, dict.fromkeys(grid.axes)))
        # A misspelt axis would leave the function at its default, and the cells alike.
        for axis in set(grid.axes) - grid.inputs(taken):
            raise ConfigError(f"grid.{axis}", "is used neither by the simulator nor by any formula")

    def evidence(self, table: pd.DataFrame, conditions: pd.DataFrame, grid: Grid) -> Evidence:
        """The calls share nothing, so each counts as a block of its own."""
        evidence = super().evidence(table, conditions, grid)
        cells = [replace(cell, rows=cell.rows.assign(block=np.arange(len(cell.rows)))) for cell in evidence.cells]
        return replace(evidence, cells=cells)


def as_row(returned: Any, cell: Axes) -> dict[str, float]:
    named = returned if isinstance(returned, Mapping | pd.Series) else {SINGLE: returned}
    row = {}
    for name, value in named.items():
        if not isinstance(name, str) or name in TAKEN or name in cell or not name.isprintable():
            raise ConfigError("simulate", f"cannot return the column {name!r}: it needs a name that no other has")
        if not isinstance(value, Real) and not (np.size(value) == 1 and np.asarray(value).dtype.kind in "biuf"):
            raise ConfigError("simulate", f"must return a number or a dict of numbers, but {name} is {brief(value)}")
        row[name] = float(value) if isinstance(value, Real) else float(np.asarray(value).item())
    return row
