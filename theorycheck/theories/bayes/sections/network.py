"""The table [model] of a regression on a neural network, whose truth is a fixed teacher of the same shape."""

from typing import Literal

import numpy as np
from pydantic import Field

from theorycheck.engine.config.section import ConfigError
from theorycheck.models.designs import share_out
from theorycheck.models.glm.model import GLM
from theorycheck.models.nonlinear.network import UNIT_SIZE, Network, activations, input_grid, teacher
from theorycheck.models.nonlinear.regression import NonlinearRegression
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN, ModelSection


class NetworkSection(ModelSection):
    weights: Literal["last-layer", "all"]  # those that are fitted
    input_side: int = Field(12, ge=2)  # of the square grid of inputs

    expectations = "E L and V² are exact. The mode studied is the local one beside the teacher's weights."

    def check_cell(self, n: int, p: int) -> None:
        super().check_cell(n, p)
        if self.weights == "all" and p % UNIT_SIZE:
            raise ConfigError("grid.p", f"is {p}, but must be a multiple of {UNIT_SIZE}, the weights of a hidden unit")
        if self.input_side**2 * p > LARGEST_DESIGN:
            raise ConfigError("model.input_side", f"gives too many inputs for p = {p}")

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[Model, Truth]:
        inputs, units = input_grid(self.input_side), teacher(p // UNIT_SIZE if self.weights == "all" else p)
        if self.weights == "all":
            return NonlinearRegression(Network(inputs, units), n), Truth(units.ravel())
        features, repeats = activations(inputs, units).T, share_out(n, np.ones(len(inputs)))
        return GLM(features[repeats > 0], "gaussian", repeats=repeats[repeats > 0]), Truth(units[:, -1])
