"""The table [model] of a user's own model, whose family is "module:factory"."""

from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, JsonValue

from theorycheck.engine.config.user_code import load, signature_of
from theorycheck.engine.run.failures import attempt
from theorycheck.errors import InputError
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import ModelSection


class UserSection(ModelSection):
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    needs: Literal["jax"] | None = None  # an extra, without which the experiment is skipped

    expectations: ClassVar[str] = (
        "E L and V² are the model's own. A JaxModel simulates them, and their error is carried into the verdicts."
    )

    @property
    def extra(self) -> tuple[str, str] | None:  # type: ignore[override]
        return None if self.needs is None else (self.needs, self.needs)

    def code(self) -> object:
        return load(self.family)

    def varies(self, n: int, p: int) -> bool:
        # What a factory raises is recorded when the block builds its model.
        return attempt(lambda: _is_shared(self, self.code(), n, p)) is not True

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        model, truth = self._from_factory(n, p, rng)
        return model.with_expectation(rng), truth

    def __hash__(self) -> int:
        return hash(self.family)

    def _from_factory(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        factory = load(self.family)
        try:
            signature_of(factory).bind(n, p, rng, **self.arguments)
        except TypeError as error:
            raise InputError(f"{self.family} cannot be called with n, p, rng and these arguments: {error}") from None
        built: Any = factory(n, p, rng, **self.arguments)
        match built:
            case Model() as model, Truth() as truth if getattr(model, "dimension", 0) >= p and hasattr(
                model, "sample_size"
            ):
                return model, Truth(np.asarray(truth.parameter, dtype=float), truth.overdispersion, truth.tail_degrees)
        raise InputError(
            f"{self.family} must return a Model, with a sample_size and a dimension of p or more, and a Truth"
        )


@lru_cache(maxsize=256)
def _is_shared(section: UserSection, code: object, n: int, p: int) -> bool:
    """Whether one simulated E L serves all blocks, as it does if the factory leaves its generator alone."""
    seeds = np.random.SeedSequence(0)
    rng = np.random.default_rng(seeds)
    before = rng.bit_generator.state
    model, _ = section._from_factory(n, p, rng)
    return bool(model.expectation_replicates and rng.bit_generator.state == before and not seeds.n_children_spawned)
