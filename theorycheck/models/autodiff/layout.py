"""A user's data set, which may be several arrays of any type, as the one array of floats that a `Model` works with."""

from dataclasses import dataclass
from math import prod
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, finite_array, require
from theorycheck.errors import InputError

TYPES = {"b": bool, "i": int, "u": int, "f": float}  # by numpy's kind


@dataclass(frozen=True)
class Layout:
    """One array keeps its shape. A tuple or a dict of them is laid end to end."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]
    types: tuple[type, ...]

    @classmethod
    def of(cls, data: Any) -> Self:
        arrays, structure = _flattened(data)
        if not sum(each.size for each in arrays) or any(each.dtype.kind not in TYPES for each in arrays):
            raise InputError("simulate must return an array of real numbers, or a tuple or dict of such arrays")
        return cls(structure, tuple(each.shape for each in arrays), tuple(TYPES[each.dtype.kind] for each in arrays))

    @property
    def size(self) -> int:
        return sum(map(prod, self.shapes))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shapes[0] if len(self.shapes) == 1 else (self.size,)

    def packed(self, data: Any) -> Array:
        arrays, structure = _flattened(data)
        shapes = tuple(each.shape for each in arrays)
        if (structure, shapes) != (self.structure, self.shapes):
            raise InputError(f"every data set must have the same shapes, but one has {shapes} and one {self.shapes}")
        if not all(np.can_cast(each.dtype, kind, "same_kind") for each, kind in zip(arrays, self.types, strict=True)):
            raise InputError("every data set must have the same types, but one has floats where another has integers")
        return np.concatenate([each.ravel() for each in arrays], dtype=float).reshape(self.shape)

    def unpacked(self, packed: Any) -> Any:
        """Of a numpy or a JAX array."""
        parts = zip(self._pieces(packed.ravel()), self.shapes, self.types, strict=True)
        return jax.tree.unflatten(self.structure, [piece.reshape(shape).astype(kind) for piece, shape, kind in parts])

    def checked(self, packed: ArrayLike) -> Array:
        """One data set or several. Unpacking must not round any entry."""
        data = finite_array("y", packed)
        if data.shape[data.ndim - len(self.shape) :] != self.shape:
            raise InputError(f"y has shape {data.shape}, but a data set of this model has shape {self.shape}")
        for piece, kind in zip(self._pieces(data.reshape(-1, self.size)), self.types, strict=True):
            piece = piece.squeeze(0) if len(piece) == 1 else piece
            require(piece.astype(kind) == piece, "y", piece, f"of the type that simulate returns, {kind.__name__}")
        return data

    def _pieces(self, flat: Any) -> list[Any]:
        ends = np.cumsum([prod(shape) for shape in self.shapes])
        return [flat[..., end - prod(shape) : end] for end, shape in zip(ends, self.shapes, strict=True)]


def _flattened(data: Any) -> tuple[list[Array], Any]:
    """A list counts as one array."""
    leaves, structure = jax.tree.flatten(data, is_leaf=lambda each: isinstance(each, list))
    try:
        return [np.asarray(each) for each in leaves], structure
    except ValueError:
        raise InputError("a list in a data set must be one array; put arrays of different shapes in a tuple") from None
