"""The law of a regression's data. The rows are independent, so that of the score Σ w_i (y_i - E y_i) x_i is exact."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.models.glm.families import Family, Gaussian
from theorycheck.models.glm.sums import gram, row_lengths
from theorycheck.models.protocols import Truth
from theorycheck.models.scores import ScoreLaw


@dataclass(frozen=True, eq=False)
class RowTotals(ScoreLaw):
    family: Family
    design: Array
    score_weights: Array
    eta: Array
    repeats: Array
    truth: Truth

    def __post_init__(self) -> None:
        # A sum of Student variables has no simple law.
        if self._is_student and not (isinstance(self.family, Gaussian) and (self.repeats == 1).all()):
            raise InputError("tail_degrees needs a Gaussian model in which no row is repeated")

    @property
    def _is_student(self) -> bool:
        return self.truth.tail_degrees < np.inf

    @property
    def _rows(self) -> tuple[Array, Array, float]:
        return self.eta, self.repeats, self.truth.overdispersion

    def draw(self, replicates: int, rng: np.random.Generator) -> Array:
        totals = self.family.draw(*self._rows, replicates, rng).astype(float)
        if self._is_student:
            degrees = self.truth.tail_degrees
            totals = self.eta + (totals - self.eta) * np.sqrt((degrees - 2) / rng.chisquare(degrees, totals.shape))
        return totals

    @cached_property
    def variance(self) -> Array:
        return gram(self.design, self.family.variance(*self._rows) * self.score_weights**2)

    def cumulant(self, directions: Array) -> Array:
        if self._is_student:
            return np.full(len(directions), np.inf)
        return self.family.centred_cumulant(*self._rows, directions @ self.design.T * self.score_weights).sum(axis=1)

    def variance_ratio_bound(self, axes: Array) -> float:
        reach = row_lengths(self.design, axes) * np.abs(self.score_weights)
        return np.inf if self._is_student else float(self.family.variance_ratio_bound(*self._rows, reach).max())

    def exact_tail(self, deviation: float) -> float:
        if self.design.shape != (1, 1) or self._is_student or self.truth.overdispersion > 1:
            raise InputError("an exact tail needs one row, one column, and data from the model itself")
        law = self.family.law(self.eta.item(), self.repeats.item())
        gap = deviation / abs(self.design[0, 0] * self.score_weights.item())
        return float(law.sf(law.mean() + gap) + law.cdf(np.nextafter(law.mean() - gap, -np.inf)))
