"""A model with its prior, as a simulator."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.premises import PremiseState
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.run.failures import simulate_apart
from theorycheck.engine.simulator import Batch, Need, Simulation, Simulator, Workload
from theorycheck.inference.fit.estimators import Estimator, NewtonEstimator, OptimizerEstimator
from theorycheck.theories.bayes.columns.floors import is_quadratic
from theorycheck.theories.bayes.columns.table import COLUMNS, CONDITION_NAMES, MEASURED_AXES, SampleWithColumns
from theorycheck.theories.bayes.definitions import PREMISES
from theorycheck.theories.bayes.design import Design, Recipe, prepare
from theorycheck.theories.bayes.memory import block_needs
from theorycheck.theories.bayes.observed import OBSERVED, measure_observed
from theorycheck.theories.bayes.preflight import extreme_cells, try_cell
from theorycheck.theories.bayes.sample import Sample
from theorycheck.theories.bayes.sections.settings import Settings, is_setting

SMALL, FINITE = 1000, 30_000  # a grid of finite samples starts at most at the first, and ends at most at the second


@dataclass(frozen=True, eq=False, kw_only=True)
class DataSets(Simulation):
    """A block's data sets, on one design."""

    settings: Settings
    design: Design
    data: Array
    _shared: dict[tuple[int, ...], Sample] = field(default_factory=dict)

    def sample(self, chosen: tuple[int, ...]) -> Sample:
        """Samples of the block's full size are kept, so that the claims share their fits."""
        if chosen in self._shared:
            return self._shared[chosen]
        batch, design = self.batch, self.design
        data = self.data if chosen == tuple(range(batch.count)) else self.data[list(chosen)]
        replicates = design.model.replicates(data)
        estimator: Estimator = NewtonEstimator(replicates, design.target)
        if self.settings.estimator != "newton":
            method: Any = "weights" if self.settings.estimator == "weights" else "regression"
            estimator = OptimizerEstimator(replicates, design.target.penalty, batch.stream, method)
        sample = SampleWithColumns(
            **vars(replace(batch, count=len(chosen))),
            n=int(batch.cell["n"]),
            p=design.model.dimension,
            replicates=replicates,
            estimator=estimator,
            truth=design.truth,
            target=design.target,
            conditions=design.conditions,
            skew_directions=design.skew_directions,
            x=self.settings.x,
        )
        if len(chosen) == batch.count:
            self._shared[chosen] = sample
        return sample

    def conditions(self) -> dict[str, float]:
        of_fits = [sample.estimator.errors() for sample in self._shared.values()] or [{}]
        return asdict(self.design.conditions) | {name: max(each[name] for each in of_fits) for name in of_fits[0]}


@dataclass(frozen=True, eq=False)
class ModelSimulator(Simulator):
    common: Settings  # those of the experiment, which a cell may change

    key = "model"
    condition_names = CONDITION_NAMES
    columns = COLUMNS
    measured_axes = MEASURED_AXES

    def simulate(self, batch: Batch) -> DataSets:
        design = prepare(Recipe.of(self.common, batch))
        data, errors = simulate_apart(
            lambda count, rng: design.model.simulate(design.truth, count, rng=rng),
            batch.count,
            lambda: batch.stream("data"),
        )
        return DataSets(batch, errors=errors, settings=self.common.at(batch.cell), design=design, data=data)

    def seed_key(self, cell: Axes) -> tuple[object, ...]:
        return cell["n"], cell["p"], *super().seed_key({axis: cell[axis] for axis in cell if is_setting(axis)})

    def other_tables(self) -> tuple[str, ...]:
        return (OBSERVED,) if self.common.model.data_set else ()

    def other_table(self, name: str, rng: np.random.Generator) -> pd.DataFrame:
        assert self.common.model.data_set is not None
        return measure_observed(self.common.model.data_set, self.common.prior, rng)

    def check(self, workload: Workload, key: tuple[object, ...]) -> None:
        for cell in extreme_cells(workload.grid):
            try_cell(
                self.common, workload, Batch(cell=cell, count=1, draws=0, key=(*key, *self.seed_key(cell)), index=0)
            )

    def memory(self, workload: Workload, free: int) -> list[Need]:
        return block_needs(self.common, workload, free)

    def extra(self, cells: Iterable[Axes]) -> tuple[str, str] | None:
        return next(filter(None, (self.common.at(cell).model.extra for cell in cells)), None)

    def evidence(self, table: pd.DataFrame, conditions: pd.DataFrame, grid: Grid) -> Evidence:
        # Results of formats 1 and 2 lack this condition.
        return super().evidence(
            table, conditions.assign(least_information=conditions.get("least_information", 0.0)), grid
        )

    def outside_theorem(self, conditions: pd.DataFrame) -> bool:
        return PREMISES["E"].state(conditions) is PremiseState.FAILED

    def is_exact(self, conditions: pd.DataFrame) -> bool:
        return is_quadratic(conditions)

    def group(self, conditions: pd.DataFrame) -> str:
        size, condition = "finite" if is_finite(conditions) else "large", self.outside_theorem(conditions)
        return f"{size} samples, {'without' if condition else 'with'} (E)"

    def algorithm(self, grid: Grid) -> str | None:
        names = {"optimizer": "regression, a quasi-Newton method", "weights": "weights, adaptive"}
        return None if "estimator" in grid.axes else names.get(self.common.estimator)


def is_finite(conditions: pd.DataFrame) -> bool:
    return bool(conditions.n.min() <= SMALL and conditions.n.max() <= FINITE)
