"""A plain function as a simulator: it takes the axes by name and a generator, and returns numbers."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from reprlib import repr as brief
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorycheck.engine.cells import DREW, Axes, cells, describe
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.columns import CONDITIONS, OK, Column, Columns
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.config.section import ConfigError, under_key
from theorycheck.engine.config.user_code import arguments_for, load
from theorycheck.engine.run.failures import attempt
from theorycheck.engine.simulator import Batch, Measure, Simulation, Simulator, Workload

SINGLE = "value"  # the column of a function that returns one number
TAKEN = {"block", "replicate", "status", "experiment", ""}
RETURNED = "returned values"  # the one table of a block, from which each claim's is made
REPEATED = 32  # calls in each cell that are made again on the same stream

Row = dict[str, float]


@dataclass(frozen=True, eq=False)
class ReturnedValues:
    """The sample of a plain function."""

    cell: Axes
    values: Columns  # with the replicates and their statuses

    columns: ClassVar[Mapping[str, Column]] = {}
    condition_names: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, cell: Axes, rows: Sequence[Row]) -> ReturnedValues:
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
        return cls(cell, {"replicate": range(len(rows)), "status": OK, **columns})

    @property
    def axis_names(self) -> list[str]:
        return list(self.cell)

    @property
    def column_names(self) -> list[str]:
        return [name for name in self.values if name not in TAKEN]

    def table(self, needed: list[str], options: Mapping[str, Any]) -> Columns:
        """Every column, whichever are needed."""
        return self.values


@dataclass(frozen=True, eq=False)
class Calls(Simulation):
    rows: list[Row]
    drew: bool

    def sample(self, chosen: tuple[int, ...]) -> ReturnedValues:
        return ReturnedValues.of(self.batch.cell, [self.rows[each] for each in chosen])

    def conditions(self) -> dict[str, float]:
        return {DREW: int(self.drew)}


@dataclass(frozen=True)
class FunctionSimulator(Simulator):
    function: Any  # or its reference
    claimed: Collection[str]  # the names in its claims. Any other column may be a time, which no stream fixes

    key = "simulate"
    condition_names = (DREW,)
    stores_every_column = True

    def simulate(self, batch: Batch) -> Calls:
        with under_key("simulate"):
            function = load(self.function)
        rng = batch.stream("data")
        before, outcomes = state_of(rng), _calls(function, batch.cell, rng, batch.count)
        errors = {replicate: each for replicate, each in enumerate(outcomes) if isinstance(each, Exception)}
        if all(isinstance(each, TypeError) for each in outcomes):
            refuse_floats_for_integers(function, batch.cell, batch.stream("data"))
        rows = [{} if isinstance(each, Exception) else each for each in outcomes]
        if batch.index == 0:
            again = _calls(function, batch.cell, batch.stream("data"), min(batch.count, REPEATED))
            self.check_repeats(batch.cell, zip(outcomes, again, strict=False))
        return Calls(batch, rows, drew=state_of(rng) != before, errors=errors)

    def check_repeats(self, cell: Axes, pairs: Iterable[tuple[Row | Exception, Row | Exception]]) -> None:
        """Each pair has the outcomes of two calls on the same stream."""
        for first, second in pairs:
            if isinstance(first, dict) and isinstance(second, dict) and first != second:
                names = first.keys() & second.keys() & set(self.claimed)
                if not _agree([first[name] for name in names], [second[name] for name in names]):
                    raise _other_randomness(cell)

    def check(self, workload: Workload, key: tuple[object, ...]) -> None:
        grid = workload.grid
        with under_key("simulate"):
            function = load(self.function)
            taken = set(arguments_for(function, dict.fromkeys([*grid.axes, "rng"])))
        if "rng" not in taken:
            raise ConfigError("simulate", "must take the generator rng, and draw from nothing else")
        for claim in workload.claims.values():
            if isinstance(claim, FormulaClaim):
                with under_key("claims.distribution"):
                    for each in filter(callable, map(load, claim.functions())):
                        taken |= set(arguments_for(each, dict.fromkeys(grid.axes)))
        # A misspelt axis would leave the function at its default, and the cells alike.
        for axis in set(grid.axes) - grid.inputs({*taken, *self.claimed}):
            raise ConfigError(f"grid.{axis}", "is used neither by the simulator nor by any formula")

    def stored(self, measures: Mapping[str, Measure]) -> Mapping[str, Measure]:
        return {RETURNED: lambda sample: sample.values}

    def claim_tables(self, tables: dict[str, pd.DataFrame], claims: Mapping[str, Claim]) -> dict[str, pd.DataFrame]:
        pieces: dict[str, list[pd.DataFrame]] = {name: [] for name in claims}
        for cell, shared in zip(cells(tables[RETURNED]), cells(tables[CONDITIONS]), strict=True):
            values: Columns = {name: each for name, each in cell.values.items() if name not in {*cell.axes, "block"}}
            measured = cell.rows[cell.values["status"] == OK].filter(values.keys() & set(self.claimed) - TAKEN)
            if not shared.rows[DREW].any() and not _agree(measured.min(), measured.max()):
                raise _other_randomness(cell.axes)
            for name, claim in claims.items():
                own = claim.at(name, cell.axes).measure(ReturnedValues(cell.axes, values)) if len(measured) else values
                pieces[name].append(cell.rows[[*cell.axes, "block"]].assign(**own))
        return {CONDITIONS: tables[CONDITIONS]} | {name: pd.concat(each) for name, each in pieces.items()}

    def evidence(self, table: pd.DataFrame, conditions: pd.DataFrame, grid: Grid) -> Evidence:
        """The calls share nothing, so each counts as a block of its own."""
        return Evidence.of(table.assign(block=np.arange(len(table))), conditions, grid=grid)


def state_of(rng: np.random.Generator) -> object:
    """It changes with any draw, and with any generator that is spawned."""
    return rng.bit_generator.state, getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0)


def _calls(function: Callable[..., Any], cell: Axes, rng: np.random.Generator, count: int) -> list[Row | Exception]:
    with under_key("simulate"):
        arguments = arguments_for(function, {**cell, "rng": rng})
    outcomes = [attempt(lambda: function(**arguments)) for _ in range(count)]
    return [each if isinstance(each, Exception) else as_row(each, cell) for each in outcomes]


def _agree(first: ArrayLike, second: ArrayLike) -> bool:
    """Threads may sum in another order."""
    return np.allclose(np.asarray(first, float), np.asarray(second, float), rtol=1e-9, atol=0, equal_nan=True)


def _other_randomness(cell: Axes) -> ConfigError:
    return ConfigError(
        "simulate",
        f"at {describe(cell)} it gives other values on the same stream, so no run could be repeated; "
        "draw every random number from the generator rng that it is given",
    )


def refuse_floats_for_integers(function: Callable[..., Any], cell: Axes, rng: np.random.Generator) -> None:
    """A size that was typed as 1e3 is a float, which numpy refuses as a shape."""
    whole = {
        axis: round(each)
        for axis, each in cell.items()
        if isinstance(each, float) and np.isclose(each, round(each), 1e-12, 0)
    }

    def raises_with(integers: Mapping[str, int]) -> bool:
        return isinstance(_calls(function, {**cell, **integers}, deepcopy(rng), 1)[0], TypeError)

    if whole and not raises_with(whole):
        needed = (
            axis for axis in whole if raises_with({other: each for other, each in whole.items() if other != axis})
        )
        axis = next(needed, next(iter(whole)))
        raise ConfigError(
            f"grid.{axis}",
            f"the simulator raises TypeError for the float {cell[axis]!r}; write integers, as in {whole[axis]}",
        )


def as_row(returned: Any, cell: Axes) -> Row:
    if type(returned) is float:
        return {SINGLE: returned}
    named = returned if isinstance(returned, Mapping | pd.Series) else {SINGLE: returned}
    row = {}
    for name, value in named.items():
        if not isinstance(name, str) or name in TAKEN or name in cell or not name.isprintable():
            raise ConfigError("simulate", f"cannot return the column {name!r}: it needs a name that no other has")
        if not isinstance(value, Real) and not (np.size(value) == 1 and np.asarray(value).dtype.kind in "biuf"):
            raise ConfigError("simulate", f"must return a number or a dict of numbers, but {name} is {brief(value)}")
        row[name] = float(value) if isinstance(value, Real) else float(np.asarray(value).item())
    return row
