"""The keys of a model that has a design matrix."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from theorycheck.arrays import Array
from theorycheck.engine.config.section import ConfigError
from theorycheck.models import designs
from theorycheck.models.glm import real_data
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN, SectionWithTruth


class SectionWithDesign(SectionWithTruth):
    design: Literal["gaussian", "correlated", "signs", "groups", "cosine", "randhie", "anes96"]
    rows: int | None = Field(None, ge=1)
    correlation: float | None = Field(None, gt=-1, lt=1)

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        design = f"the design {self.design!r}"
        self.check_use("rows", not self.data_set and self.design != "groups", design, required=False)
        self.check_use("correlation", self.design == "correlated", design)
        if self.data_set and self.family != self.data_set.family:
            raise ConfigError("family", f"must be {self.data_set.family!r} for {design}")
        return self

    @property
    def data_set(self) -> real_data.RealDataSet | None:
        return real_data.REAL_DATA_SETS.get(self.design)

    @property
    def is_random(self) -> bool:
        return self.design in {"gaussian", "correlated", "signs"}

    def check_cell(self, n: int, p: int) -> None:
        if self.data_set and p != self.data_set.dimension:
            raise ConfigError("grid.p", f"must be [{self.data_set.dimension}], the columns of {self.design!r}")
        super().check_cell(n, p)
        if not self.data_set and self.row_count(n, p) * p > LARGEST_DESIGN:
            raise ConfigError("model.rows", f"a design of {self.row_count(n, p):,} rows by {p:,} columns is too large")

    def row_count(self, n: int, p: int) -> int:
        return p if self.design == "groups" else min(n, self.rows or n)

    def draw_design(self, n: int, p: int, rng: np.random.Generator) -> Array:
        rows = self.row_count(n, p)
        match self.design:
            case "gaussian":
                return designs.gaussian(rows, p, rng)
            case "correlated":
                return designs.correlated(rows, p, self.correlation or 0.0, rng)
            case "signs":
                return designs.signs(rows, p, rng)
            case "cosine":
                return designs.cosine(rows, p)
        return designs.groups(p)
