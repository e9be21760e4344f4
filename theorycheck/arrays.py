"""Array types and the small helpers that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theorycheck.errors import InputError

type Array = NDArray[Any]
type Seed = int | np.random.SeedSequence | np.random.Generator | None


def finite_array(name: str, values: ArrayLike) -> Array:
    """`values` as floats, or an error that names the first entry that is not a finite number."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    require(np.isfinite(array), name, array, "finite")
    return array


def require(valid: Array, name: str, values: Array, expected: str) -> None:
    """Raise an error that names the first entry of `values` where `valid` is false."""
    if not np.all(valid):
        index = tuple(np.argwhere(~np.atleast_1d(valid))[0])
        place = f"[{', '.join(map(str, index))}]" if values.ndim else ""
        raise InputError(f"{name}{place} is {np.atleast_1d(values)[index]:g}, but must be {expected}")


def row_dot(left: Array, right: Array) -> Array:
    """Inner products along the last axis."""
    return np.einsum("...i,...i->...", left, right)


def unit_rows(vectors: Array) -> Array:
    """Each row scaled to length 1. A zero row stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1.0)
