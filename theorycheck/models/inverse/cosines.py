"""The orthonormal cosine basis of the unit square, ordered by frequency."""

from math import isqrt

import numpy as np

from theorycheck.arrays import Array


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


def pixel_centres(side: int) -> Array:
    """x and y, in two rows. On these the cosines of frequency below `side` are exactly orthonormal."""
    centres = (np.arange(side) + 0.5) / side
    return np.array(np.meshgrid(centres, centres)).reshape(2, -1)
