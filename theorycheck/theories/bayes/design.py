"""What all replicates on one design share: the model, the truth, v*_G and the conditions."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from theorycheck.arrays import Array
from theorycheck.engine.simulator import Batch, keyed_generator
from theorycheck.inference.conditions import Conditions, measure_conditions
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.inference.fit.result import Fit
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import ModelSection
from theorycheck.theories.bayes.sections.prior import PriorSection
from theorycheck.theories.bayes.sections.settings import Settings


@dataclass(frozen=True, eq=False)
class Design:
    model: Model
    truth: Truth
    target: Fit
    conditions: Conditions
    skew_directions: Array


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that determines a design."""

    model: ModelSection
    prior: PriorSection
    x: float
    n: int
    p: int
    key: tuple[object, ...]  # of its random streams

    @classmethod
    def of(cls, common: Settings, batch: Batch) -> Self:
        settings = common.at(batch.cell)
        n, p = int(batch.cell["n"]), int(batch.cell["p"])
        return cls(
            model=settings.model,
            prior=settings.prior,
            x=settings.x,
            n=n,
            p=p,
            key=(*batch.key, batch.index if settings.model.varies(n, p) else 0),
        )

    def model_and_truth(self) -> tuple[Model, Truth]:
        return self.model.build(self.n, self.p, keyed_generator(*self.key, "design"))

    def penalty(self, dimension: int) -> Penalty:
        """Flat on the model's coordinates beyond the first p."""
        return self.prior.build(self.n, self.p).sized(self.p).padded(dimension)


def prepare(recipe: Recipe) -> Design:
    if recipe.model.varies(recipe.n, recipe.p):
        return _prepare.__wrapped__(recipe, None)
    design = _prepare(recipe, recipe.model.code())
    return replace(design, conditions=replace(design.conditions, shared_replicates=design.model.expectation_replicates))


@lru_cache(maxsize=1)  # the blocks of a cell come in turn, and on a fixed design they have one recipe
def _prepare(recipe: Recipe, code: object) -> Design:
    model, truth = recipe.model_and_truth()
    target = fit_expected(model, truth, recipe.penalty(model.dimension))
    rng = keyed_generator(*recipe.key, "conditions")
    observed = model.log_likelihood(model.simulate(truth, 1, rng=rng)[0])
    conditions, directions = measure_conditions(model, truth, target, observed, recipe.x, rng)
    return Design(model=model, truth=truth, target=target, conditions=conditions, skew_directions=directions)
