"""Design matrices: the distinct rows of X."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from theorycheck.arrays import Array, finite_array
from theorycheck.errors import InputError


def checked_design(X: ArrayLike, *, keep_sparse: bool = False) -> Array:
    """A copy in floats. With `keep_sparse`, a scipy sparse matrix becomes a `csr_array`; without, it is written out."""
    design: Any = X if sparse.issparse(X) else np.array(finite_array("X", X), order="C")
    if design.ndim != 2 or 0 in design.shape:
        raise InputError(f"X has shape {design.shape}, but must be a matrix with rows and columns")
    if not sparse.issparse(design):
        return design
    entries = sparse.coo_array(design, dtype=float, copy=True)
    entries.sum_duplicates()
    if len(bad := np.flatnonzero(~np.isfinite(entries.data))):
        first = bad[0]
        raise InputError(
            f"X[{entries.row[first]}, {entries.col[first]}] is {entries.data[first]:g}, but must be finite"
        )
    return entries.tocsr() if keep_sparse else entries.toarray()


def checked_names(names: Sequence[str] | None, dimension: int) -> list[str]:
    chosen = [str(column) for column in range(dimension)] if names is None else list(names)
    if len(set(chosen)) != dimension:
        raise InputError(f"names must be {dimension} different texts, one for each column of X")
    return chosen


def gaussian(rows: int, dimension: int, rng: np.random.Generator) -> Array:
    """Independent standard normal entries."""
    return rng.standard_normal((rows, dimension))


def correlated(rows: int, dimension: int, correlation: float, rng: np.random.Generator) -> Array:
    """Standard normal entries, with correlation^|j - k| between columns j and k."""
    return gaussian(rows, dimension, rng) @ linalg.cholesky(linalg.toeplitz(correlation ** np.arange(dimension)))


def signs(rows: int, dimension: int, rng: np.random.Generator) -> Array:
    """An intercept, then independent ±1 entries."""
    design = 2.0 * rng.integers(2, size=(rows, dimension), dtype=np.int8) - 1
    design[:, 0] = 1
    return design


def groups(dimension: int) -> Array:
    """One parameter for each group."""
    return np.eye(dimension)


def cosine(rows: int, dimension: int) -> Array:
    """1, √2 cos πt, √2 cos 2πt, ... at the midpoints of equal cells of [0, 1]. X'X = rows × I if p ≤ rows."""
    design = np.sqrt(2) * np.cos(np.pi * np.outer((np.arange(rows) + 0.5) / rows, np.arange(dimension)))
    design[:, 0] = 1
    return design


def pixel_centres(side: int) -> Array:
    """x and y on the unit square, in two rows. On these the cosines of frequency below `side` are orthonormal."""
    centres = (np.arange(side) + 0.5) / side
    return np.array(np.meshgrid(centres, centres)).reshape(2, -1)


def share_out(sample_size: int, proportions: Array) -> Array:
    """Whole numbers of repeats that sum to `sample_size`, each within 1 of its row's share."""
    return np.diff(np.round(np.cumsum(proportions) / proportions.sum() * sample_size), prepend=0.0)
