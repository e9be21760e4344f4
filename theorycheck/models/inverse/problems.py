"""The three equations, and what is measured of each.

Measurements are coefficients in an orthogonal basis. Independent noise on them is then white noise on what is measured,
and the information converges as their number grows.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError, unknown
from theorycheck.models.inverse.cosines import cosine, frequencies
from theorycheck.models.inverse.elliptic import EllipticMap
from theorycheck.models.inverse.equation import Equation

if TYPE_CHECKING:
    from theorycheck.models.inverse.elements import Elements, Form

# Orthonormal currents that are constant on each side, and sum to zero. The sides are y = 0, y = 1, x = 0 and x = 1.
SIDE_CONTRASTS = np.array([[1, -1, 0, 0], [0, 0, 1, -1], [1, 1, -1, -1]]) / np.sqrt([[2], [2], [4]])


def schrodinger(elements: Elements, frequency: int) -> Equation:
    """Δu/2 = c u, with u = 1 on the boundary. The potential c is seen through u, inside the square."""
    laplacian = elements.stiffness.matrices(np.full((1, elements.places.shape[1]), 1 / 2))
    return _seen_inside(elements, frequency, elements.mass, laplacian, source=0.0, on_boundary=1.0)


def darcy(elements: Elements, frequency: int) -> Equation:
    """-∇·(c ∇u) = 1, with u = 0 on the boundary. The diffusion coefficient c is seen through u, inside the square."""
    return _seen_inside(elements, frequency, elements.stiffness, 0.0, source=1.0, on_boundary=0.0)


def calderon(elements: Elements, frequency: int) -> Equation:
    """∇·(c ∇u) = 0, with a given current c ∂u/∂ν. The conductivity c is seen through u on the boundary alone.

    The measurements are the matrix of the Neumann-to-Dirichlet map. It is symmetric, so each entry off the diagonal is
    taken once, times √2, which carries the information of both.
    """
    currents = elements.boundary.integrate(boundary_currents(frequency, elements.boundary.places))
    loads, sensors = np.triu_indices(len(currents))
    # The currents sum to zero, so it changes no measurement that the first node is grounded.
    free = np.arange(len(elements.on_boundary)) > 0
    gains = np.where(loads == sensors, 1.0, np.sqrt(2))
    return Equation(elements, elements.stiffness, 0.0, currents, free, 0.0, currents, (loads, sensors), gains)


PROBLEMS: dict[str, Callable[[Elements, int], Equation]] = {
    "schrodinger": schrodinger,
    "darcy": darcy,
    "calderon": calderon,
}


@lru_cache(maxsize=16)
def inverse_problem(name: str, dimension: int, *, mesh: int, frequency: int) -> EllipticMap:
    """The forward map of `dimension` cosines, on `mesh` × `mesh` squares, measured up to `frequency`."""
    if name not in PROBLEMS:
        raise InputError(unknown("inverse problem", name, list(PROBLEMS)))
    if min(dimension, frequency) < 1:
        raise InputError(f"dimension is {dimension} and frequency is {frequency}, but both must be 1 or more")
    if mesh < (least := least_mesh(dimension, frequency)):
        raise InputError(f"mesh is {mesh}, but must be at least {least} to resolve the basis and the measurements")
    from theorycheck.models.inverse.elements import Elements

    return EllipticMap(PROBLEMS[name](Elements(mesh), frequency), dimension)


def least_mesh(dimension: int, frequency: int) -> int:
    """With fewer cells, the mesh cannot tell the highest frequency from a lower one."""
    return max(int(frequencies(dimension).max()), frequency) + 1


def sines(frequency: int, places: Array) -> Array:
    """2 sin jπx sin kπy for j and k up to `frequency`, one per row."""
    along_x, along_y = np.sqrt(2) * np.sin(np.pi * np.arange(1, frequency + 1)[:, None] * places[:, None])
    return (along_x[:, None] * along_y).reshape(frequency**2, -1)


def boundary_currents(frequency: int, places: Array) -> Array:
    """One per row: the three contrasts between sides, then √2 cos(kπt)/k on each side alone, up to `frequency`.

    At equal amplitudes the information would converge only as 1/frequency.
    """
    x, y = places
    side = np.argmin([y, 1 - y, x, 1 - x], axis=0)
    k = np.arange(1, frequency + 1)[:, None, None]
    waves = cosine(k, np.where(side < 2, x, y)) / k
    return np.vstack([SIDE_CONTRASTS[:, side], *(waves * (side == np.arange(4)[:, None]))])


def _seen_inside(
    elements: Elements, frequency: int, form: Form, known_part: Array | float, *, source: float, on_boundary: float
) -> Equation:
    interior = elements.interior
    sensors = interior.integrate(sines(frequency, interior.places))
    loads = interior.integrate(np.full((1, interior.places.shape[1]), source))
    readings = np.zeros(len(sensors), dtype=int), np.arange(len(sensors))
    return Equation(elements, form, known_part, loads, ~elements.on_boundary, on_boundary, sensors, readings)
