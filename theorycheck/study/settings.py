"""What all replicates on one design share: the model, the truth, v*_G and the conditions."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.conditions import Conditions, measure_conditions
from theorycheck.inference.fit.fitting import Fit, fit_expected
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.study.sections.model import ModelSection
from theorycheck.study.sections.prior import PriorSection


def keyed_generator(*key: int | str) -> np.random.Generator:
    """Different keys give independent streams, in whatever order and process they are asked for."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()))


@dataclass(frozen=True, eq=False)
class Setting:
    model: Model
    truth: Truth
    target: Fit
    conditions: Conditions
    skew_directions: Array


@dataclass(frozen=True)
class Recipe:
    """All that determines a setting."""

    model: ModelSection
    prior: PriorSection
    x: float
    n: int
    p: int
    key: tuple[int | str, ...]  # of its random streams

    def model_and_truth(self) -> tuple[Model, Truth]:
        return self.model.build(self.n, self.p, keyed_generator(*self.key, "design"))

    def penalty(self, dimension: int) -> Penalty:
        """Flat on the model's coordinates beyond the first p."""
        own, extra = self.prior.build(self.n, self.p).sized(self.p), (0, dimension - self.p)
        return Penalty(np.pad(own.precision, extra), np.pad(own.centre, extra))


@lru_cache(maxsize=1)  # the blocks of a cell come in turn, and on a fixed design they have one recipe
def prepare(recipe: Recipe) -> Setting:
    model, truth = recipe.model_and_truth()
    target, rng = (
        fit_expected(model, truth, recipe.penalty(model.dimension)),
        keyed_generator(*recipe.key, "conditions"),
    )
    observed = model.log_likelihood(model.simulate(truth, 1, rng=rng)[0])
    return Setting(model, truth, target, *measure_conditions(model, truth, target, observed, recipe.x, rng))
