"""The table [model] of proportional hazards."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from theorycheck.engine.config.section import ConfigError
from theorycheck.models import designs
from theorycheck.models.cox.model import Cox
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.design import SectionWithDesign
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN

TIME_NODES = 64  # about as many as the limit of E L takes


class CoxSection(SectionWithDesign):
    design: Literal["gaussian", "correlated", "signs", "cosine"]
    censoring: float = Field(0.5, ge=0)
    follow_up: float = Field(1.0, gt=0)

    expectations: ClassVar[str] = (
        "The score has mean 0 at the truth, exactly. E L and V² are their limits, by quadrature over time. They err by "
        "about 1 over the size of a risk set, against effects of order 1/√n."
    )

    def check_cell(self, n: int, p: int) -> None:
        super().check_cell(n, p)
        if n * max(p, TIME_NODES) > LARGEST_DESIGN:
            raise ConfigError("grid.n", f"{n:,} subjects are too many, since each one is drawn")

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        has_intercept = self.design in {"signs", "cosine"}  # the baseline hazard takes its place
        design = self.draw_design(n, p + has_intercept, rng)[:, -p:]
        subjects = np.repeat(design, designs.share_out(n, np.ones(len(design))).astype(int), axis=0)
        return Cox(subjects, censoring=self.censoring, follow_up=self.follow_up), Truth(self.parameter(p))
