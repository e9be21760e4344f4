"""The table [model] of a user's own model, whose family is "module:factory"."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, JsonValue

from theorycheck.engine.config import plugins
from theorycheck.errors import InputError
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import ModelSection


class UserSection(ModelSection):
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    folder: Path = Field(exclude=True, repr=False)  # of the experiment file

    expectations: ClassVar[str] = "E L and V² are the model's own."

    def __hash__(self) -> int:
        return hash(self.family)

    @property
    def is_random(self) -> bool:
        return True  # there is no telling

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        built: Any = plugins.call(self.family, self.folder, n, p, rng, **self.arguments)
        match built:
            case Model() as model, Truth() as truth if getattr(model, "dimension", 0) >= p and hasattr(
                model, "sample_size"
            ):
                return model, Truth(np.asarray(truth.parameter, dtype=float), truth.overdispersion, truth.tail_degrees)
        raise InputError(
            f"{self.family} must return a Model, with a sample_size and a dimension of p or more, and a Truth"
        )
