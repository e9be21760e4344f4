"""Regression on a design whose row i is observed m_i times. The data are the totals of the rows."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from theorycheck.arrays import Array, Seed, finite_array, require
from theorycheck.errors import InputError
from theorycheck.models.designs import checked_design, checked_names
from theorycheck.models.glm.families import Family
from theorycheck.models.glm.responses import RowTotals
from theorycheck.models.glm.separation import separating_direction
from theorycheck.models.protocols import Model, Truth

LARGEST_EXACT_COUNT = 2.0**53


class RowModel(Model):
    """Each total follows `family`, at a natural parameter that depends on the row's predictor."""

    keeps_sparse = False  # whether a scipy sparse X stays so

    def __init__(
        self,
        X: ArrayLike,
        family: Family,
        repeats: ArrayLike | None,
        offset: ArrayLike | None,
        names: Sequence[str] | None,
    ) -> None:
        self.family, self.X = family, checked_design(X, keep_sparse=self.keeps_sparse)
        self.dimension = self.X.shape[1]
        self.offset = self._per_row("offset", 0.0 if offset is None else offset)
        self.repeats = self._per_row("repeats", 1.0 if repeats is None else repeats)
        require((self.repeats >= 1) & (self.repeats % 1 == 0), "repeats", self.repeats, "a whole number, 1 or more")
        self.sample_size, self._names = int(self.repeats.sum()), checked_names(names, self.dimension)

    @property
    def rows(self) -> int:
        """The number of rows of X. A sparse matrix has no `len`."""
        return self.X.shape[0]

    def _per_row(self, name: str, values: ArrayLike) -> Array:
        array = finite_array(name, values)
        if array.shape not in {(), (self.rows,)}:
            raise InputError(f"{name} has shape {array.shape}, but X has {self.rows} rows")
        return array + np.zeros(self.rows)

    @property
    def names(self) -> Sequence[str]:
        return self._names

    def with_repeats(self, repeats: Array) -> Self:
        return self._with(repeats=repeats, sample_size=int(repeats.sum()))

    def with_design(self, X: Array, names: Sequence[str]) -> Self:
        return self._with(X=X, dimension=X.shape[1], _names=list(names))

    def with_offset(self, offset: Array) -> Self:
        return self._with(offset=offset)

    def with_dispersion(self, dispersion: float) -> Self:
        return self._with(family=type(self.family)(dispersion))

    def _with(self, **changes: object) -> Self:
        """It shares X, which may be large."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def predictor(self, point: Array) -> Array:
        """η = Xv + offset."""
        return self.X @ point + self.offset

    @abstractmethod
    def natural_parameter(self, point: Array) -> Array:
        """The family's own, in each row."""

    @abstractmethod
    def score_weights(self, point: Array) -> Array:
        """The w_i in grad L = Σ w_i (y_i - E y_i) x_i."""

    @abstractmethod
    def row_derivatives(self, totals: Array, point: Array, order: int) -> Array:
        """Of each row's term in -L, by its predictor. The order is 2 or more."""

    def expected_totals(self, point: Array) -> Array:
        return self.repeats * self.family.mean(self.natural_parameter(point))

    def checked(self, data: ArrayLike) -> Array:
        totals = self._one_per_row(data)
        self.family.check(totals, self.repeats)
        return totals

    def _one_per_row(self, data: ArrayLike) -> Array:
        values = finite_array("y", data)
        if values.shape[-1:] != (self.rows,):
            raise InputError(f"y has shape {values.shape}, but X has {self.rows} rows")
        return values

    def check_truth(self, truth: Truth) -> None:
        with np.errstate(over="ignore"):
            if not np.abs(self.expected_totals(self._admissible(truth))).max() < LARGEST_EXACT_COUNT:
                raise InputError("the expected totals are too large to simulate")

    def _admissible(self, truth: Truth) -> Array:
        parameter = self._parameter_of(truth)
        if self.family.positive_predictor:
            require((eta := self.predictor(parameter)) > 0, "the truth's predictor", eta, "positive")
        return parameter

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        return self.score_law(truth, self._parameter_of(truth)).draw(replicates, np.random.default_rng(rng))

    def score_law(self, truth: Truth, point: Array) -> RowTotals:
        eta = self.natural_parameter(self._admissible(truth))
        return RowTotals(self.family, self.X, self.score_weights(point), eta, self.repeats, truth)

    def escape_direction(self, data: Array, free_directions: Array) -> Array | None:
        low, high = self.family.support
        sides = (data >= high * self.repeats).astype(int) - (data <= low * self.repeats)
        columns = sparse.csr_array(free_directions) if sparse.issparse(self.X) else free_directions
        direction = separating_direction(self.X @ columns, sides)
        return None if direction is None else free_directions @ direction
