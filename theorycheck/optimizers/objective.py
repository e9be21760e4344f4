"""The user's function, evaluated in batches and counted against a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError


class BudgetExhaustedError(Exception):
    """The next batch would exceed `max_evaluations`."""


@dataclass
class Objective:
    function: Callable[[Array], Any]
    vectorized: bool
    max_evaluations: float
    evaluations: int = 0

    def __call__(self, points: Array) -> Array:
        """One value per row of `points`. NaN counts as -inf: outside the domain."""
        if self.evaluations + len(points) > self.max_evaluations:
            raise BudgetExhaustedError
        self.evaluations += len(points)
        points = points.copy()  # the function may write to its argument
        values = np.asarray(self.function(points) if self.vectorized else [self.function(x) for x in points], float)
        if values.size != len(points):
            raise InputError(f"the function returned {values.size} values for {len(points)} points")
        return np.where(np.isnan(values), -np.inf, values).ravel()
