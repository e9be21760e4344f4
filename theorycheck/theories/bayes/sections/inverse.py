"""The table [model] of an inverse problem."""

from typing import Annotated

import numpy as np
from pydantic import Field

from theorycheck.arrays import Array
from theorycheck.engine.config.section import ConfigError
from theorycheck.models.inverse.cosines import bump_coefficients
from theorycheck.models.inverse.problems import inverse_problem, least_mesh
from theorycheck.models.nonlinear.calmed import Calmed
from theorycheck.models.nonlinear.regression import NonlinearRegression
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN, SectionWithTruth

FINEST_MESH = 256
NARROWEST_BUMP = 0.01  # that its projection on the cosines resolves


class InverseSection(SectionWithTruth):
    mesh: int = Field(ge=2, le=FINEST_MESH)  # cells along each side
    frequency: int = Field(ge=1)  # the highest that is measured, along each axis
    bumps: tuple[
        tuple[float, float, Annotated[float, Field(ge=NARROWEST_BUMP)], float], ...
    ] = ()  # x, y, width and height; added to the truth
    calming: float | None = Field(None, gt=0)  # λ/n
    overdispersion: float = Field(1.0, ge=1)

    extra = "inverse", "skfem"

    def check_cell(self, n: int, p: int) -> None:
        super().check_cell(n, p)
        if self.mesh < (least := least_mesh(p, self.frequency)):
            raise ConfigError("model.mesh", f"must be at least {least} for p = {p} and frequency = {self.frequency}")
        # The sensors' values at the quadrature points, and the states' derivatives, are the largest arrays.
        loads, sensors = (4 * self.frequency + 3, 0) if self.family == "calderon" else (1, self.frequency**2)
        if self.mesh**2 * max(16 * sensors, 5 * p, loads * p) > LARGEST_DESIGN:
            raise ConfigError("model.mesh", f"is too fine for p = {p} and frequency = {self.frequency}")

    def parameter(self, p: int) -> Array:
        return super().parameter(p) + bump_coefficients(self.bumps, p)

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        plain = NonlinearRegression(inverse_problem(self.family, p, mesh=self.mesh, frequency=self.frequency), n)
        truth = Truth(self.parameter(p), self.overdispersion)
        if self.calming is None:
            return plain, truth
        calmed = Calmed(plain, self.calming)
        return calmed, calmed.extended(truth)
