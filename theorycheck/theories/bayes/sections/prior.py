"""The table [prior]."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from theorycheck.engine.config.section import ConfigError, Section
from theorycheck.models.priors import GaussianPrior, smoothness_precision


class PriorSection(Section):
    kind: Literal["flat", "ridge", "smoothness", "matrix"]
    precision: float | None = Field(None, gt=0)
    smoothness: float | None = Field(None, ge=0)
    matrix: tuple[tuple[float, ...], ...] | None = None
    mean: float | tuple[float, ...] | None = None
    growth: float | None = Field(None, ge=0, le=2)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        kind = f"the kind {self.kind!r}"
        for key in ("precision", "mean", "growth"):
            self.check_use(key, self.kind != "flat", kind, required=False)
        self.check_use("smoothness", self.kind == "smoothness", kind)
        self.check_use("matrix", self.kind == "matrix", kind)
        return self

    @field_validator("matrix")
    @classmethod
    def _is_a_precision(cls, matrix: tuple[tuple[float, ...], ...] | None) -> tuple[tuple[float, ...], ...] | None:
        if matrix is not None:
            GaussianPrior(matrix)
        return matrix

    def check_dimension(self, p: int) -> None:
        for key, values in {"matrix": self.matrix, "mean": self.mean}.items():
            if isinstance(values, tuple) and len(values) != p:
                raise ConfigError(f"prior.{key}", f"has size {len(values)}, but the grid has p = {p}")

    def build(self, n: int, p: int) -> GaussianPrior:
        match self.kind:
            case "smoothness":
                shape = smoothness_precision(p, self.smoothness or 0.0)
            case "matrix":
                shape = np.array(self.matrix)
            case _:
                shape = np.full(p, float(self.kind == "ridge"))
        return GaussianPrior((self.precision or 1.0) * n ** (self.growth or 0.0) * shape, mean=self.mean or 0.0)
