"""The table [model] of a regression whose n observations are shared out over the rows of a design."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from theorycheck.arrays import Array
from theorycheck.engine.config.section import ConfigError
from theorycheck.inference.fit.fitting import fit
from theorycheck.models import designs
from theorycheck.models.glm import real_data
from theorycheck.models.glm.model import GLM
from theorycheck.models.glm.pareto import ParetoTail
from theorycheck.models.glm.probit import Probit
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.design import SectionWithDesign


class RegressionSection(SectionWithDesign):
    first_row_repeats: int | None = Field(None, ge=1)
    imbalance: float | None = Field(None, ge=0, le=10)  # row j has a share of the observations ∝ j^-imbalance
    tail_degrees: float | None = Field(None, gt=2)
    offset: float | None = None
    dispersion: float | None = Field(None, gt=0)
    overdispersion: float = Field(1.0, ge=1)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        for key in ("offset", "imbalance"):
            self.check_use(key, not self.data_set, f"the design {self.design!r}", required=False)
        scaled = self.family in {"gaussian", "gamma"}
        self.check_use("dispersion", scaled, f"the family {self.family!r}", required=False)
        return self

    def check_cell(self, n: int, p: int) -> None:
        super().check_cell(n, p)
        if self.first_row_repeats and (self.first_row_repeats >= n or (not self.data_set and self.row_count(n, p) < 2)):
            raise ConfigError(
                "model.first_row_repeats", f"leaves no observation or no row for the rest at n = {n}, p = {p}"
            )

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        if self.data_set:
            observed, responses = real_data.load(self.data_set)
            design, proportions, parameter = observed.X, observed.repeats, fit(observed, responses).mode
        else:
            design = self.draw_design(n, p, rng)
            proportions, parameter = np.arange(1.0, len(design) + 1) ** -(self.imbalance or 0), self.parameter(p)
        fixed = [self.first_row_repeats] if self.first_row_repeats else []
        repeats = np.concatenate([fixed, designs.share_out(n - sum(fixed), proportions[len(fixed) :])])
        seen = repeats > 0
        return self._on(design[seen], repeats[seen]), Truth(parameter, self.overdispersion, self.tail_degrees or np.inf)

    def _on(self, design: Array, repeats: Array) -> Model:
        match self.family:
            case "probit":
                return Probit(design, repeats=repeats, offset=self.offset)
            case "pareto":
                return ParetoTail(design, repeats=repeats, offset=self.offset)
        return GLM(design, self.family, repeats=repeats, offset=self.offset, dispersion=self.dispersion or 1)
