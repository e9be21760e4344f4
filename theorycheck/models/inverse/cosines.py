"""The orthonormal cosine basis of the unit square, ordered by frequency."""

from collections.abc import Sequence
from math import isqrt

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.designs import pixel_centres

PROJECTION_SIDE = 64


def frequencies(count: int) -> Array:
    """The first pairs (j, k) in order of j² + k², and so of the Laplacian's eigenvalues."""
    side = 2 * isqrt(count) + 1
    j, k = np.divmod(np.arange(side**2), side)
    return np.column_stack([j, k])[np.lexsort((k, j**2 + k**2))[:count]]


def cosine(frequency: Array | int, t: Array) -> Array:
    """1, √2 cos πt, √2 cos 2πt, ..."""
    return np.where(frequency, np.sqrt(2), 1.0) * np.cos(np.pi * frequency * t)


def cosines(count: int, places: Array) -> Array:
    """One row per basis function, at the `places` whose x and y are the two rows."""
    return cosine(frequencies(count).T[:, :, None], places[:, None, :]).prod(axis=0)


def bump_coefficients(bumps: Sequence[tuple[float, float, float, float]], count: int) -> Array:
    """The first coefficients of a sum of Gaussian bumps, each given by its x, y, width and height."""
    if not bumps:
        return np.zeros(count)
    places = pixel_centres(max(PROJECTION_SIDE, 2 * int(frequencies(count).max())))
    field = np.zeros(places.shape[1])
    for *centre, width, height in bumps:
        field += height * np.exp(-np.sum((places.T - centre) ** 2, axis=1) / (2 * width**2))
    return cosines(count, places) @ field / len(field)
