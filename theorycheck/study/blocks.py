"""The unit of work: one block of replicates in one cell. Its results depend on nothing but its own fields."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from threading import RLock

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from theorycheck.arrays import Array
from theorycheck.claims.base import Claim, ModelFreeClaim
from theorycheck.claims.sample import Batch, Columns, Sample
from theorycheck.errors import FitError
from theorycheck.inference.conditions import Conditions
from theorycheck.inference.fit.estimators import Estimator, NewtonEstimator, OptimizerEstimator
from theorycheck.study.experiment import Experiment
from theorycheck.study.failures import Errors, Measured, all_failed, attempt, measure_apart, simulate_apart
from theorycheck.study.settings import Recipe, keyed_generator, prepare

CONDITIONS = "conditions"
PLACE = ["n", "p", "block", "replicate"]
_ONE_AT_A_TIME = RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """A context in which sums are taken in one order, so that no result depends on the number of cores.

    The limit, the cache of `prepare` and a user's model belong to the whole process, so its threads take turns.
    """
    with _ONE_AT_A_TIME, _thread_pools().limit(limits=1):
        yield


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

    @property
    def key(self) -> str:
        """What tells it from the other blocks of its experiment, whatever the grid and the total of replicates."""
        place = f"n={self.n},p={self.p},c={self.power},block={self.index}"
        return f"{place},replicates={self.replicates},draws={self.draws}"

    def sample(self, data: Array | None = None) -> Sample:
        """Of the block's own data sets, or of those given."""
        setting = prepare(self.recipe)
        data = self._simulate()[0] if data is None else data
        replicates = setting.model.replicates(data)
        estimator: Estimator = NewtonEstimator(replicates, setting.target)
        if self.experiment.estimator == "optimizer":
            estimator = OptimizerEstimator(replicates, setting.target.penalty, self.stream)
        return Sample(
            **vars(replace(self._batch, p=setting.model.dimension, count=len(data))),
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
        conditions, measured = self.measure()
        path = {} if self.power is None else {"c": self.power}
        tables = {claim: self.placed(each.table) for claim, each in measured.items()}
        return {CONDITIONS: self.placed(pd.DataFrame([path | conditions])), **tables}

    def placed(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"n": self.n, "p": self.p, "block": self.index, **table}, index=table.index)

    def measure(self) -> tuple[dict[str, float], dict[str, Measured]]:
        """The conditions, and what each claim measured or raised."""
        claims = [self.experiment.claim(claim) for claim in self.experiment.claims]
        with one_thread():
            if self.experiment.model is None:
                return {}, {each.id: self._measure_without_model(each) for each in claims}
            outcome = attempt(self._measure_on_model, claims)
        if not isinstance(outcome, Exception):
            return outcome
        # A random design can be singular. Its replicates count as failed; it is not drawn again.
        failed = all_failed(self.replicates, outcome, str(outcome) if isinstance(outcome, FitError) else None)
        return {field.name: np.nan for field in fields(Conditions)}, dict.fromkeys(self.experiment.claims, failed)

    def _measure_without_model(self, claim: Claim) -> Measured:
        assert isinstance(claim, ModelFreeClaim)
        table = attempt(lambda: _as_table(claim.measure(self._batch)))
        return all_failed(self.replicates, table) if isinstance(table, Exception) else Measured(table)

    def _measure_on_model(self, claims: list[Claim]) -> tuple[dict[str, float], dict[str, Measured]]:
        data, errors = self._simulate()
        samples: dict[tuple[int, ...], Sample] = {}  # of the block's full size: the claims share their fits

        def table_of(claim: Claim, chosen: tuple[int, ...]) -> pd.DataFrame:
            sample = samples.get(chosen) or self.sample(data if chosen == everyone else data[list(chosen)])
            if len(chosen) == self.replicates:
                samples[chosen] = sample
            return _as_table(claim.measure(sample))

        everyone = tuple(range(self.replicates))
        measured = {claim.id: measure_apart(partial(table_of, claim), self.replicates, errors) for claim in claims}
        of_fits = [sample.estimator.errors() for sample in samples.values()] or [{}]
        largest = {name: max(each[name] for each in of_fits) for name in of_fits[0]}
        return asdict(prepare(self.recipe).conditions) | largest, measured

    def _simulate(self) -> tuple[Array, Errors]:
        setting = prepare(self.recipe)
        return simulate_apart(
            lambda count, rng: setting.model.simulate(setting.truth, count, rng=rng),
            self.replicates,
            lambda: self.stream("data"),
        )


def _as_table(columns: Columns) -> pd.DataFrame:
    if not {"replicate", "status"} <= set(columns):
        raise ValueError("measure must return the columns replicate and status, as sample.rows does")
    single_row = all(np.isscalar(column) for column in columns.values())
    return pd.DataFrame(columns, index=[0] if single_row else None).reset_index(drop=True)
