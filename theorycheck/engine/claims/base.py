"""What every claim provides."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.expressions import parse
from theorycheck.engine.claims.premises import Premise, PremiseState
from theorycheck.engine.columns import OK, Column, Columns
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.judges.outcomes import Judgement
from theorycheck.engine.panels import AnyPanel


class Claim(BaseModel, ABC):
    """Measures columns from a sample, and judges them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    is_cellwise: ClassVar[bool] = False  # whether each cell is judged by itself

    @abstractmethod
    def measure(self, sample: Any) -> Columns:
        """What to store for one block of replicates."""

    @abstractmethod
    def assess(self, evidence: Evidence) -> Judgement | Finding:
        """Judge one case, within its scope. Only the replicates that have a measurement are left."""

    @abstractmethod
    def option_values(self) -> dict[str, Any]:
        """What an experiment may set, by name. The claim's formulas may use them."""

    @abstractmethod
    def with_options(self, options: Mapping[str, Any]) -> Self: ...

    @abstractmethod
    def stated_premises(self) -> Sequence[Premise]: ...

    @abstractmethod
    def least_values(self, grid: Grid) -> Mapping[str, int]:
        """How many values the grid must have, by axis."""

    def panels(self) -> tuple[AnyPanel, ...]:
        """What to draw of the finding's points, unless its judge says. Without panels the claim has no figure."""
        return ()

    def at(self, name: str, cell: Axes) -> Self:
        """The claim that goes by this name, with any of its options that the cell sets."""
        start = f"options.{name}."
        options = {axis.removeprefix(start): value for axis, value in cell.items() if axis.startswith(start)}
        return self.with_options(options) if options else self

    def asymptotic_axes(self, evidence: Evidence) -> set[str]:
        """Those along which it speaks of a trend, so that no single cell can refute it."""
        return evidence.grid.inputs(axis for axis, least in self.least_values(evidence.grid).items() if least > 1)

    def case_labels(self, evidence: Evidence) -> list[Axes]:
        """One for each cell. Cells whose labels differ are judged apart."""
        return [{}] * len(evidence.cells)

    def scope(self, evidence: Evidence) -> Evidence:
        """With the cells and the replicates that the claim speaks of."""
        return evidence

    def can_draw(self, cell: Cell, evidence: Evidence) -> bool:
        """Whether a cell outside its scope has what its figure needs."""
        return True

    def is_measured(self, cell: Cell) -> Array:
        return np.asarray(cell.values["status"] == OK)

    def definitions(self, columns: Mapping[str, Column]) -> dict[str, ast.expr]:
        """What each name stands for that is neither an axis nor measured."""
        derived = {name: parse(column.definition) for name, column in columns.items() if column.definition}
        options = {name: value for name, value in self.option_values().items() if isinstance(value, int | float | str)}
        return derived | {name: ast.Constant(value) for name, value in options.items()}

    def premise_states(self, evidence: Evidence) -> dict[str, list[PremiseState]]:
        """Of each premise, in each cell."""
        definitions = self.definitions(evidence.columns)
        return {premise.name: premise.states(evidence, definitions) for premise in self.stated_premises()}


class NamedClaim(Claim):
    """A claim that is a class. Its fields are the options that an experiment file may set."""

    id: ClassVar[str]
    title: ClassVar[str]
    statement: ClassVar[str]  # Markdown
    premises: ClassVar[tuple[Premise, ...]] = ()
    simulator: ClassVar[str | None] = None  # the key of the one whose samples it measures
    needs: ClassVar[dict[str, int]] = {}  # how many values the grid must have, by axis
    algorithm: ClassVar[str | None] = None  # that which it runs, if any

    @abstractmethod
    def judge(self, table: pd.DataFrame) -> Judgement | Finding:
        """Judge the rows that have a measurement. Each also carries the conditions of its block."""

    def assess(self, evidence: Evidence) -> Judgement | Finding:
        return self.judge(evidence.table)

    def option_values(self) -> dict[str, Any]:
        return dict(self)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        return self.model_validate(self.model_dump() | dict(options))

    def stated_premises(self) -> Sequence[Premise]:
        return self.premises

    def least_values(self, grid: Grid) -> Mapping[str, int]:
        return self.needs

    def is_measured(self, cell: Cell) -> Array:
        own = cell.values.keys() - {*cell.conditions, "replicate", "status"}
        return np.all([np.full(len(cell.rows), bool(own)), *(pd.notna(cell.values[name]) for name in own)], axis=0)
