"""The misfit ‖g - A(v)‖²/2 around one point v and one target g."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.models.forward import Expansion


@dataclass(frozen=True, eq=False)
class Misfit:
    expansion: Expansion
    target: Array

    @cached_property
    def _residual(self) -> Array:
        return self.target - self.expansion.value

    @cached_property
    def _curvature(self) -> Array:
        return self.expansion.curvature(self._residual)

    @property
    def hessian(self) -> Array:
        """In v. Gauss and Newton would keep only J'J, which is off by as much as the errors that are measured."""
        return self.expansion.jacobian.T @ self.expansion.jacobian - self._curvature

    def remainder(self, steps: Array, target_steps: Array | float = 0.0) -> Array:
        """What the quadratic expansion leaves over, when v and g take these steps; inf outside the domain.

        Each term has a factor of second order in the step, so that nothing large cancels.
        """
        linear = steps @ self.expansion.jacobian.T
        bend = self.expansion.increment(steps) - linear
        third_order = bend @ self._residual - row_dot(steps @ self._curvature, steps) / 2
        return np.fmin(row_dot(bend, linear - target_steps + bend / 2) - third_order, np.inf)
