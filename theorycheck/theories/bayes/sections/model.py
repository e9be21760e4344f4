"""What the table [model] provides, whatever its family."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from theorycheck.arrays import Array
from theorycheck.engine.config.section import ConfigError, Section
from theorycheck.models.glm.real_data import RealDataSet
from theorycheck.models.protocols import Model, Truth

LARGEST_DESIGN = 2**27  # entries: a gibibyte


class ModelSection(Section, ABC):
    family: str

    extra: ClassVar[tuple[str, str] | None] = None  # the name of an extra that it needs, and the module that shows it
    expectations: ClassVar[str] = "E L and V² are exact."  # for the report, where (E) fails

    @abstractmethod
    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        """The model of one block. It may have more than p coordinates; the prior is flat on the rest."""

    @property
    def is_random(self) -> bool:
        """Whether `build` uses its generator."""
        return False

    def code(self) -> object:
        """What builds the model, if the table alone does not determine it."""
        return None

    def varies(self, n: int, p: int) -> bool:
        """Whether each block of this cell has a design of its own."""
        return self.is_random

    @property
    def data_set(self) -> RealDataSet | None:
        return None

    def check_cell(self, n: int, p: int) -> None:
        """Raise a `ConfigError` if the model cannot be built at this size."""


class SectionWithTruth(ModelSection):
    truth: float | tuple[float, ...] | None = None
    truth_smoothness: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _check_truth(self) -> Self:
        if self.data_set:
            for key in ("truth_smoothness", "truth"):
                self.check_use(key, False, "a real design, whose own fit is the truth")
        else:
            smooth = self.truth_smoothness is not None
            self.check_use("truth", not smooth, "a smooth truth" if smooth else f"the family {self.family!r}")
        return self

    def check_cell(self, n: int, p: int) -> None:
        super().check_cell(n, p)
        if isinstance(self.truth, tuple) and len(self.truth) > p:
            raise ConfigError("model.truth", f"has {len(self.truth)} coefficients, but the grid has p = {p}")

    def parameter(self, p: int) -> Array:
        if self.truth_smoothness:
            # Each coefficient is one sd of the prior of that smoothness, which puts the truth on the edge of its class.
            return np.arange(1.0, p + 1) ** -(self.truth_smoothness + 1 / 2)
        given = np.asarray(self.truth, dtype=float)
        return np.pad(given, (0, p - len(given))) if given.ndim else np.full(p, given)
