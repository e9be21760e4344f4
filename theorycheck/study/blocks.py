"""The unit of work: one block of replicates in one cell. Its results depend on nothing but its own fields."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from theorycheck.claims.base import ModelFreeClaim
from theorycheck.claims.sample import Batch, Columns, Sample
from theorycheck.errors import FitError
from theorycheck.inference.conditions import Conditions
from theorycheck.inference.estimators import Estimator, NewtonEstimator, OptimizerEstimator
from theorycheck.study.experiment import Experiment
from theorycheck.study.settings import Recipe, keyed_generator, prepare

CONDITIONS = "conditions"


def one_thread() -> Any:
    """A context in which sums are taken in one order, so that no result depends on the number of cores."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@dataclass(frozen=True)
class Block:
    experiment: Experiment
    seed: int
    n: int
    p: int
    index: int
    replicates: int
    draws: int
    power: float | None = None  # the c of the path p = n^c that the cell lies on

    def stream(self, purpose: str) -> np.random.Generator:
        return keyed_generator(self.seed, self.experiment.name, self.n, self.p, self.index, purpose)

    @property
    def recipe(self) -> Recipe:
        experiment = self.experiment
        assert experiment.model is not None
        assert experiment.prior is not None
        key = self.seed, experiment.name, self.n, self.p, self.index if experiment.model.is_random else 0
        return Recipe(experiment.model, experiment.prior, experiment.x, self.n, self.p, key)

    def sample(self) -> Sample:
        setting = prepare(self.recipe)
        data = setting.model.simulate(setting.truth, self.replicates, rng=self.stream("data"))
        replicates = setting.model.replicates(data)
        estimator: Estimator = NewtonEstimator(replicates, setting.target)
        if self.experiment.estimator == "optimizer":
            estimator = OptimizerEstimator(replicates, setting.target.penalty, self.stream)
        return Sample(
            **vars(replace(self._batch, p=setting.model.dimension)),
            replicates=replicates,
            estimator=estimator,
            truth=setting.truth,
            target=setting.target,
            conditions=setting.conditions,
            skew_directions=setting.skew_directions,
            x=self.experiment.x,
        )

    @property
    def _batch(self) -> Batch:
        return Batch(self.n, self.p, self.replicates, self.draws, self.stream)

    def run(self) -> dict[str, pd.DataFrame]:
        """A table for each claim, and one row of conditions."""
        with one_thread():
            conditions, tables = self._measure()
        place = {"n": self.n, "p": self.p, "block": self.index}
        path = {} if self.power is None else {"c": self.power}
        return {
            CONDITIONS: pd.DataFrame([place | path | conditions]),
            **{name: pd.DataFrame({**place, **columns}) for name, columns in tables.items()},
        }

    def _measure(self) -> tuple[dict[str, float], dict[str, Columns]]:
        claims = [self.experiment.claim(claim) for claim in self.experiment.claims]
        if self.experiment.model is None:
            return {}, {claim.id: claim.measure(self._batch) for claim in claims if isinstance(claim, ModelFreeClaim)}
        try:
            sample = self.sample()
        except FitError as error:
            # A random design can be singular. Its replicates count as failed; it is not drawn again.
            failed: Columns = {"replicate": range(self.replicates), "status": str(error)}
            return {field.name: np.nan for field in fields(Conditions)}, dict.fromkeys(self.experiment.claims, failed)
        tables = {claim.id: claim.measure(sample) for claim in claims}
        return asdict(sample.conditions) | sample.estimator.errors(), tables
