"""The table [model] of a log-density or a Poisson process."""

import numpy as np
from pydantic import Field

from theorycheck.engine.config.section import ConfigError
from theorycheck.models.points import BINS, LogDensity, PoissonProcess
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN, SectionWithTruth

POINT_MODELS = {"log-density": LogDensity, "poisson-process": PoissonProcess}


class PointSection(SectionWithTruth):
    bins: int = Field(BINS, ge=2)

    def check_cell(self, n: int, p: int) -> None:
        super().check_cell(n, p)
        if not p < self.bins <= LARGEST_DESIGN / p:
            raise ConfigError("model.bins", f"must be above p = {p:,}, and at most {LARGEST_DESIGN // p:,}")

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        return POINT_MODELS[self.family](p, n, bins=self.bins), Truth(self.parameter(p))
