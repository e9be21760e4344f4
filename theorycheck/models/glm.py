"""Generalised linear models with the canonical link: S = X'y/φ and K(v) = Σ m_i b(x_i'v + offset_i)/φ."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array, require
from theorycheck.errors import InputError
from theorycheck.models.families import FAMILIES
from theorycheck.models.linear import StochasticallyLinear
from theorycheck.models.protocols import Remainder, Truth
from theorycheck.models.row_sums import glm_remainder, gram, tiles
from theorycheck.models.row_totals import RowTotals
from theorycheck.models.separation import separating_direction


class GLM(StochasticallyLinear):
    """Row i of X is observed `repeats[i]` times, and y[i] is the total of those observations.

    `family` is "gaussian", "binomial" or "poisson". `dispersion` is the known variance of a Gaussian observation.
    """

    def __init__(
        self,
        X: ArrayLike,
        family: str,
        *,
        repeats: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        dispersion: float = 1.0,
        names: Sequence[str] | None = None,
    ) -> None:
        if family not in FAMILIES:
            raise InputError(f"family is {family!r}, but must be one of {', '.join(FAMILIES)}")
        self.family = FAMILIES[family](dispersion)
        self.X = np.array(finite_array("X", X), order="C")
        if self.X.ndim != 2 or not self.X.size:
            raise InputError(f"X has shape {self.X.shape}, but must be a matrix with rows and columns")
        self.offset = self._per_row("offset", 0.0 if offset is None else offset)
        self.repeats = self._per_row("repeats", 1.0 if repeats is None else repeats)
        require((self.repeats >= 1) & (self.repeats % 1 == 0), "repeats", self.repeats, "a whole number, 1 or more")
        self.names = [str(column) for column in range(self.dimension)] if names is None else list(names)
        if len(set(self.names)) != self.dimension:
            raise InputError(f"names must be {self.dimension} different texts, one for each column of X")

    def with_dispersion(self, dispersion: float) -> "GLM":
        return self._with(family=type(self.family)(dispersion))

    def with_repeats(self, repeats: Array) -> "GLM":
        return self._with(repeats=repeats)

    def _with(self, **changes: object) -> "GLM":
        """It shares X, which may be large."""
        changed = copy(self)
        vars(changed).update(changes)
        vars(changed).pop("_weights", None)
        return changed

    @cached_property
    def _weights(self) -> Array:
        return self.repeats / self.family.dispersion

    def _per_row(self, name: str, values: ArrayLike) -> Array:
        array = finite_array(name, values)
        if array.shape not in {(), (len(self.X),)}:
            raise InputError(f"{name} has shape {array.shape}, but X has {len(self.X)} rows")
        return array + np.zeros(len(self.X))

    @property
    def dimension(self) -> int:
        return self.X.shape[1]

    @property
    def sample_size(self) -> int:
        return int(self.repeats.sum())

    def predictor(self, point: Array) -> Array:
        """η = Xv + offset."""
        return self.X @ point + self.offset

    # The data

    def checked(self, data: ArrayLike) -> Array:
        totals = finite_array("y", data)
        if totals.shape[-1:] != (len(self.X),):
            raise InputError(f"y has shape {totals.shape}, but X has {len(self.X)} rows")
        self.family.check(totals, self.repeats)
        return totals

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        return self.score_law(truth).draw(replicates, np.random.default_rng(rng))

    def expected_data(self, truth: Truth) -> Array:
        return self.repeats * self.family.derivative(self.score_law(truth).eta, 1)

    def statistic(self, data: Array) -> Array:
        return data @ self.X / self.family.dispersion

    def log_base_measure(self, data: Array) -> Array:
        return (
            self.family.log_base_measure(data, self.repeats).sum(axis=-1) + data @ self.offset / self.family.dispersion
        )

    def score_law(self, truth: Truth) -> RowTotals:
        if not isinstance(truth, Truth) or np.shape(truth.parameter) != (self.dimension,):
            raise InputError(f"truth must be a Truth whose parameter has {self.dimension} entries")
        eta = self.predictor(finite_array("parameter", truth.parameter))
        return RowTotals(self.family, self.X, eta, self.repeats, truth)

    # K and its derivatives

    def cumulant(self, points: Array) -> Array:
        batch = np.atleast_2d(points)
        total = np.zeros(len(batch))
        with np.errstate(over="ignore"):
            for some, rows, eta in tiles(batch, self.X):
                total[some] += self.family.derivative(eta + self.offset[rows], 0) @ self._weights[rows]
        return total.reshape(points.shape[:-1])

    def cumulant_gradient(self, points: Array) -> Array:
        batch = np.atleast_2d(points)
        total = np.zeros(batch.shape)
        for some, rows, eta in tiles(batch, self.X):
            eta += self.offset[rows]
            means = self.family.derivative(eta, 1)
            means *= self._weights[rows]
            total[some] += means @ self.X[rows]
        return total.reshape(points.shape)

    def information(self, point: Array) -> Array:
        return gram(self.X, self._weights * self.family.derivative(self.predictor(point), 2))

    def remainder(self, point: Array) -> Remainder:
        return glm_remainder(self.family, self.X, self.predictor(point), self._weights)

    def cumulant_derivative(self, point: Array, order: int) -> Callable[[Array], Array]:
        row_weights = self._weights * self.family.derivative(self.predictor(point), order)

        def contract(steps: Array) -> Array:
            total = np.zeros(steps.shape)
            for some, rows, t in tiles(steps, self.X):
                terms = row_weights[rows] * t
                for _ in range(order - 2):
                    terms *= t
                total[some] += terms @ self.X[rows]
            return total

        return contract

    def curvature_rates(self) -> Array:
        return self.X if self.family.steepness else np.zeros((1, self.dimension))

    # Help for Newton's method

    def initial_guess(self, data: Array) -> Array:
        """Weighted least squares on the link's scale."""
        eta = self.family.rough_predictor(data, self.repeats)
        row_weights = self.repeats * self.family.derivative(eta, 2)
        normal, moments = gram(self.X, row_weights), (row_weights * (eta - self.offset)) @ self.X
        # Any point will do as a start, so a touch of ridge may settle collinear and empty columns.
        return np.linalg.solve(normal + np.diag(1e-10 * np.diag(normal) + (np.diag(normal) == 0)), moments)

    def escape_direction(self, data: Array, free_directions: Array) -> Array | None:
        low, high = self.family.support
        sides = (data >= high * self.repeats).astype(int) - (data <= low * self.repeats)
        direction = separating_direction(self.X @ free_directions, sides)
        return None if direction is None else free_directions @ direction
