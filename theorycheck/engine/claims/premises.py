"""The premises of a claim, which file its verdict."""

import ast
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell
from theorycheck.engine.claims.evidence import Evidence, per_row
from theorycheck.engine.claims.expressions import CONSTANTS, SLOPE, Formula, arguments_of, name_of
from theorycheck.engine.columns import OK
from theorycheck.engine.config.section import ConfigError, Section, under_key
from theorycheck.errors import unknown
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import PowerLaw


def _spelt(value: Any) -> Any:
    return repr(float(value)) if isinstance(value, int | float | np.number) and not isinstance(value, bool) else value


type FormulaText = Annotated[str, BeforeValidator(_spelt), AfterValidator(lambda text: Formula(text).text)]


class PremiseState(StrEnum):
    """From the best to the worst."""

    MET = "met"
    UNPROVEN = "unproven"
    FAILED = "failed"


STATES = tuple(PremiseState)


class Premise(Section):
    """A condition under which a claim is promised. It files the verdict, and never changes it.

    Parameters
    ----------
    name
        For the report.
    met
        A condition on the axes and the columns, which must hold in every replicate. It may hold statistics of a cell,
        and `slope(a, n, p)`, the exponent of n in the mean of `a` across the grid, where p is fixed.
    failed
        A condition under which the premise has failed. By default, it has wherever it is not met. Where neither
        condition holds the premise is unproven.

    Examples
    --------
    >>> premise = tc.Premise("(L0)", met="omega3_high <= 1/6", failed="omega3_low > 1/6")
    """

    name: str = Field(min_length=1)
    met: FormulaText
    failed: FormulaText | None = None

    def __init__(self, name: str, met: str, failed: str | None = None) -> None:
        with under_key("", fields := {"name": name, "met": met, "failed": failed}):
            super().__init__(**fields)

    @property
    def texts(self) -> list[str]:
        return [self.met, *filter(None, [self.failed])]

    def check_axes(self, known: list[str]) -> None:
        calls = [call for text in self.texts for call in Formula(text).statistics.values()]
        axes = [each.text for call in calls if name_of(call.func) == SLOPE for each in arguments_of(call)[1:]]
        for axis in [axis for axis in axes if axis not in known]:
            raise ConfigError("premises", f"in {self.name!r}, {unknown('axis', axis, known)}")

    def state(self, rows: pd.DataFrame) -> PremiseState:
        """In these rows, for a premise that needs nothing else."""
        return STATES[_ranks([Formula(text) for text in self.texts], rows, len(rows)).max()]

    def states(self, evidence: Evidence, definitions: Mapping[str, ast.expr]) -> list[PremiseState]:
        """In each cell."""
        formulas = [Formula(text).substituted(definitions) for text in self.texts]
        names = {name for each in formulas for name in each.names} - CONSTANTS.keys()
        # The conditions also cover the blocks whose replicates have all failed.
        if names <= set(evidence.cells[0].conditions):
            cells = [cell.shared for cell in evidence.cells]
        else:
            cells = [Cell(cell.axes, cell.rows[cell.rows.status == OK]) for cell in evidence.cells]
        if not names <= set(cells[0].rows):  # every replicate has failed
            return [PremiseState.UNPROVEN] * len(cells)

        counts = [len(cell.rows) for cell in cells]
        values = {name: np.concatenate([cell.values[name] for cell in cells]) for name in names}
        for key, call in {key: call for each in formulas for key, call in each.statistics.items()}.items():
            if name_of(call.func) == SLOPE:
                values[key] = np.full(sum(counts), _slope(call, evidence, cells))
            else:
                own = [evidence.value(Formula.of(call), cell) if len(cell.rows) else np.nan for cell in cells]
                values[key] = np.repeat(own, counts)
        ranks = np.split(_ranks(formulas, values, sum(counts)), np.cumsum(counts)[:-1])
        return [STATES[each.max()] if len(each) else PremiseState.UNPROVEN for each in ranks]


def _ranks(formulas: list[Formula], values: Mapping[str, Any], count: int) -> Array:
    """The place of each row's state among `STATES`. What is not a number proves nothing either way."""
    met, *failed = (np.broadcast_to(np.asarray(each(values), dtype=float), count) > 0 for each in formulas)
    inputs = [np.asarray(values[name]) for name in (*formulas[0].free_names, *formulas[0].statistics) if name in values]
    is_known = np.all([np.full(count, True), *map(pd.notna, inputs)], axis=0)
    return np.where(failed[0] if failed else ~met & is_known, 2, np.where(met, 0, 1))


def _slope(call: ast.Call, evidence: Evidence, cells: list[Cell]) -> float:
    """0 if the axis does not vary apart from the others."""
    argument, *axes = arguments_of(call)
    sizes = evidence.sizes(each.text for each in axes)
    if axes[0].text not in sizes:
        return 0.0
    known = [values[~np.isnan(values)] for values in (per_row(argument, cell) for cell in cells)]
    means = np.array([each.mean() if len(each) else np.nan for each in known])
    if not ((means > 0) & np.isfinite(means)).all():
        return np.nan
    return PowerLaw(sizes, [Estimate(each, 0.0) for each in means]).exponents[axes[0].text].value
