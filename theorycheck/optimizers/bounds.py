"""Limits on each coordinate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from theorycheck.arrays import Array, require
from theorycheck.errors import InputError


@dataclass(frozen=True)
class Bounds:
    """A closed box. A side without a limit is infinite."""

    lower: Array
    upper: Array

    def contain(self, points: Array) -> Array:
        return np.asarray(((self.lower <= points) & (points <= self.upper)).all(axis=-1))


def read_bounds(bounds: Any, dimension: int) -> Bounds:
    """From a (lower, upper) pair for each coordinate, where None means no limit, or from a `scipy.optimize.Bounds`."""
    try:
        if hasattr(bounds, "lb"):
            bounds = np.broadcast_to(np.column_stack([bounds.lb, bounds.ub]), (dimension, 2))
        pairs = [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in bounds]
        lower, upper = np.array(pairs, dtype=float).T
    except TypeError, ValueError:
        lower = upper = np.empty(0)
    if lower.shape != (dimension,):
        raise InputError(
            f"bounds must be {dimension} pairs (lower, upper) of numbers or None, one for each entry of x0"
        )
    require(lower < upper, "the lower end of bounds", lower, "below the upper end")
    return Bounds(lower, upper)
