"""A linear elliptic equation K(c) u = b on a mesh, with linear measurements of u.

K is affine in the coefficient c. Write K'(d) for the change in K when d is added to c.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.inverse.banded import Cholesky

if TYPE_CHECKING:  # a dataclass reads its annotations, which would resolve a lazy import
    from theorycheck.models.inverse.elements import Elements, Form


@dataclass(frozen=True, eq=False)
class Solution:
    matrices: Array  # K(c)
    factors: Cholesky
    states: Array  # u, as [load, coefficient, node]


@dataclass(frozen=True, eq=False)
class Equation:
    """One equation with one or more loads, and what is measured of its solutions."""

    elements: Elements
    form: Form  # K'
    known_part: Array | float  # K(0)
    loads: Array  # [load, node]
    free: Array  # false at the nodes where u is prescribed
    prescribed: float  # u there
    sensors: Array  # [sensor, node]
    readings: tuple[Array, Array]  # the load and the sensor of each measurement
    gains: Array | float = 1.0  # of each measurement

    def solve(self, coefficients: Array) -> Solution:
        """For each row of values at the quadrature points."""
        band, matrices = self.elements.band, self.form.matrices(coefficients) + self.known_part
        factors, edge = band.factorise(matrices, self.free), self.prescribed * ~self.free
        states = edge + factors.solve(self.loads[:, None] - band.multiply(matrices, edge[None, None]))
        return Solution(matrices, factors, states)

    def measure(self, states: Array) -> Array:
        loads, sensors = self.readings
        return (states @ self.sensors.T)[loads, :, sensors].T * self.gains

    def adjoints(self, factors: Cholesky, weights: Array) -> Array:
        """The states z with which a change r in the loads changes <weights, measurements> by Σ z'r."""
        loads, sensors = self.readings
        spread = np.zeros((len(self.loads), len(weights), len(self.sensors)))
        spread[loads, :, sensors] = (weights * self.gains).T
        return factors.solve(spread @ self.sensors)

    def sensitivity(self, adjoints: Array, states: Array) -> Array:
        """The derivative of <weights, measurements> in the coefficient at each quadrature point: that of -z'Ku."""
        return -self.form.transpose(self.elements.band.pair(adjoints, states))
