"""The table [model] of a user's own model, whose family is "module:factory"."""

from inspect import signature
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, JsonValue

from theorycheck.engine.config.user_code import load
from theorycheck.errors import InputError
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import ModelSection


class UserSection(ModelSection):
    arguments: dict[str, JsonValue] = Field(default_factory=dict)

    expectations: ClassVar[str] = "E L and V² are the model's own."

    @property
    def is_random(self) -> bool:
        return True  # there is no telling

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        factory = load(self.family)
        try:
            signature(factory).bind(n, p, rng, **self.arguments)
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
