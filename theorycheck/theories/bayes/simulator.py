"""A model with its prior, as a simulator."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, axes_of
from theorycheck.engine.config.experiment import ProfileName
from theorycheck.engine.run.failures import simulate_apart
from theorycheck.engine.simulator import Batch, Need, Simulation, Simulator
from theorycheck.inference.conditions import Conditions
from theorycheck.inference.fit.estimators import Estimator, NewtonEstimator, OptimizerEstimator
from theorycheck.stats.verdict import Verdict
from theorycheck.theories.bayes.design import Design, Recipe, prepare
from theorycheck.theories.bayes.memory import block_needs
from theorycheck.theories.bayes.observed import OBSERVED, measure_observed
from theorycheck.theories.bayes.preflight import check_extreme_cells
from theorycheck.theories.bayes.premises import Premise
from theorycheck.theories.bayes.resolution import is_quadratic
from theorycheck.theories.bayes.sample import Sample
from theorycheck.theories.bayes.sections.settings import Settings, is_setting

if TYPE_CHECKING:
    from theorycheck.theories.bayes.experiment import BayesExperiment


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
        sample = Sample(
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
    experiment: "BayesExperiment"

    key = "model"
    condition_names = tuple(each.name for each in fields(Conditions))

    def simulate(self, batch: Batch) -> DataSets:
        design = prepare(Recipe.of(self.experiment, batch))
        data, errors = simulate_apart(
            lambda count, rng: design.model.simulate(design.truth, count, rng=rng),
            batch.count,
            lambda: batch.stream("data"),
        )
        return DataSets(batch, errors=errors, settings=self.experiment.settings(batch.cell), design=design, data=data)

    def seed_key(self, cell: Axes) -> tuple[object, ...]:
        return cell["n"], cell["p"], *super().seed_key({axis: cell[axis] for axis in cell if is_setting(axis)})

    def other_tables(self) -> tuple[str, ...]:
        return (OBSERVED,) if self.experiment.model.data_set else ()

    def other_table(self, name: str, rng: np.random.Generator) -> pd.DataFrame:
        assert self.experiment.model.data_set is not None
        return measure_observed(self.experiment.model.data_set, self.experiment.prior, rng)

    def check(self, profile: ProfileName, seed: int) -> None:
        check_extreme_cells(self.experiment, profile, seed)

    def memory(self, profile: ProfileName, free: int) -> list[Need]:
        return block_needs(self.experiment, profile, free)

    def extra(self) -> tuple[str, str] | None:
        grids = map(self.experiment.grid_of, self.experiment.profiles)
        extras = (self.experiment.settings(cell).model.extra for grid in grids for cell in grid.cells)
        return next(filter(None, extras), None)

    def for_judging(self, table: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
        """With one more axis, which is measured: the cell's mean p_G."""
        axes = axes_of(conditions)
        dimensions = conditions.groupby(axes).effective_dimension.mean().rename("p_G")
        return table.join(dimensions, on=axes)[[*axes, "p_G", *table.columns.drop(axes)]]

    def outside_theorem(self, conditions: pd.DataFrame) -> bool:
        return Premise.LINEAR_NOISE.check(conditions) is Verdict.VIOLATED

    def is_exact(self, conditions: pd.DataFrame) -> bool:
        return is_quadratic(conditions)

    def algorithm(self) -> str | None:
        names = {"optimizer": "regression, a quasi-Newton method", "weights": "weights, adaptive"}
        return None if "estimator" in self.experiment.grid else names.get(self.experiment.estimator)
