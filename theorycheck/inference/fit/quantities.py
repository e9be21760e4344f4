"""Named functions of a fit's coordinates: parameters on their own scale, and whatever is derived from them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from math import prod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array
from theorycheck.errors import InputError


@dataclass(frozen=True, eq=False)
class Quantities:
    """Arrays with these `shapes`. `function` maps points, one per row, to rows that hold all their entries in order.

    Without a function they are the coordinates themselves.
    """

    shapes: Mapping[str, tuple[int, ...]]
    function: Callable[[Array], Array] | None = None

    @classmethod
    def of(
        cls, names: Iterable[str] | Mapping[str, tuple[int, ...]], function: Callable[[Array], Array] | None = None
    ) -> Self:
        """Names without shapes are those of numbers."""
        return cls(dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, ()), function)

    @cached_property
    def names(self) -> list[str]:
        """Of each entry, such as sigma, theta[0] and L[1, 0]."""
        return [
            f"{name}{list(index)}" if shape else name
            for name, shape in self.shapes.items()
            for index in np.ndindex(shape)
        ]

    def __call__(self, points: Array) -> Array:
        if self.function is None:
            return points
        with np.errstate(all="ignore"):
            values = np.asarray(self.function(points), dtype=float)
        if values.shape != (expected := (len(points), len(self.names))):
            raise InputError(f"the quantities' function returned shape {values.shape}, but must return {expected}")
        return values

    def split(self, values: Array) -> dict[str, Array]:
        """The last axis of `values`, as an array for each name."""
        ends = pairwise(accumulate(map(prod, self.shapes.values()), initial=0))
        return {
            name: values[..., first:last].reshape(values.shape[:-1] + tuple(shape))
            for (name, shape), (first, last) in zip(self.shapes.items(), ends, strict=True)
        }

    def join(self, label: str, arrays: Mapping[str, ArrayLike]) -> Array:
        """The inverse of `split`, for one point. `label` names the arrays in an error."""
        if set(arrays) != set(self.shapes):
            raise InputError(f"{label} has the names {list(arrays)}, but must have {list(self.shapes)}")
        for name, shape in self.shapes.items():
            if np.shape(arrays[name]) != shape:
                raise InputError(f"{label}[{name!r}] has shape {np.shape(arrays[name])}, but must have {shape}")
        return np.concatenate([np.ravel(arrays[name]) for name in self.shapes])
