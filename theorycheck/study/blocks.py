"""The unit of work: one block of replicates in one cell. Its results depend on nothing but its own fields."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from theorycheck.claims.sample import Columns, Sample
from theorycheck.errors import FitError
from theorycheck.inference.conditions import Conditions, measure_conditions
from theorycheck.inference.fitting import Fit, fit_from
from theorycheck.models.linear import LinearLogLikelihood, StochasticallyLinear
from theorycheck.models.protocols import Truth
from theorycheck.study.experiment import Experiment

CONDITIONS = "conditions"


def keyed_generator(*key: int | str) -> np.random.Generator:
    """Different keys give independent streams, in whatever order and process they are asked for."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()))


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

    def stream(self, purpose: str) -> np.random.Generator:
        return keyed_generator(self.seed, self.experiment.name, self.n, self.p, self.index, purpose)

    def setting(self) -> tuple[StochasticallyLinear, Truth]:
        return self.experiment.model.build(self.n, self.p, self.stream("design"))

    def target(self, model: StochasticallyLinear, truth: Truth) -> Fit:
        """The fit to E L, whose mode is v*_G."""
        expected, penalty = model.expected_log_likelihood(truth), self.experiment.prior.build(self.p).sized(self.p)
        return fit_from(model, expected.data, expected, penalty, truth.parameter)

    def sample(self) -> Sample:
        model, truth = self.setting()
        target, x = self.target(model, truth), self.experiment.x
        data = model.simulate(truth, self.replicates, rng=self.stream("data"))
        first = LinearLogLikelihood(model, data[0])
        conditions, skew_directions = measure_conditions(model, truth, target, first, x, self.stream(CONDITIONS))
        return Sample(LinearLogLikelihood(model, data), target, conditions, skew_directions, x, self.draws, self.stream)

    def run(self) -> dict[str, pd.DataFrame]:
        """A table for each claim, and one row of conditions."""
        with one_thread():
            tables = self._measure()
        place = {"n": self.n, "p": self.p, "block": self.index}
        return {name: pd.DataFrame({**place, **columns}) for name, columns in tables.items()}

    def _measure(self) -> dict[str, Columns]:
        try:
            sample = self.sample()
        except FitError as error:
            # A random design can be singular. Its replicates count as failed; it is not drawn again.
            failed: Columns = {"replicate": range(self.replicates), "status": str(error)}
            unknown: Columns = {field.name: [np.nan] for field in fields(Conditions)}
            return {CONDITIONS: unknown, **dict.fromkeys(self.experiment.claims, failed)}
        conditions: Columns = {name: [value] for name, value in asdict(sample.conditions).items()}
        claims = map(self.experiment.claim, self.experiment.claims)
        return {CONDITIONS: conditions, **{claim.id: claim.measure(sample) for claim in claims}}
