"""What the two theorems on the Gaussian approximation share."""

from typing import ClassVar

import numpy as np
import pandas as pd

from theorycheck.engine.cells import Cell
from theorycheck.engine.claim import Looseness
from theorycheck.engine.simulator import Columns
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.base import Panel
from theorycheck.theories.bayes.claims.looseness import looseness
from theorycheck.theories.bayes.claims.rate import MEAN, RateClaim
from theorycheck.theories.bayes.resolution import precision_resolution, resolution
from theorycheck.theories.bayes.sample import Sample


class GaussianDistance(RateClaim):
    distance: ClassVar[str]  # its name in LaplaceError
    explicit_bound: ClassVar[tuple[str, str]]  # its column among the abscissae, and its symbol
    explicit_label: ClassVar[str]
    zero_if_quadratic = True

    def measure(self, sample: Sample) -> Columns:
        return sample.laplace_row(self.distance)

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        return {MEAN: cell.estimate(np.mean, self.distance)}

    def floor(self, rows: pd.DataFrame) -> float:
        return resolution(rows) + precision_resolution(rows)

    def abscissae(self, cell: Cell) -> dict[str, float]:
        delta3, diamond = explicit_bounds(cell.rows)
        bounds = {"delta3": delta3.mean(), "diamond": diamond.mean()}
        return bounds | {"reference": bounds[self.explicit_bound[0]]}

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        column, _ = cls.explicit_bound
        against_bound = Panel(MEAN, cls.y_label, column, cls.explicit_label, reference="bound, with constant 1")
        return *super().panels(), against_bound

    def looseness(self, corner: Cell) -> tuple[Looseness, ...]:
        column, symbol = self.explicit_bound
        bound, error = self.abscissae(corner)[column], self.statistics(corner)[MEAN]
        factor = error.scaled(bound / error.value**2)
        return (
            looseness(f"{symbol}, with constant 1", corner.rows, factor, corner.n * bound ** (1 / self.bound.exponent)),
        )

    def details(self, points: pd.DataFrame) -> dict[str, str]:
        column, symbol = self.explicit_bound
        return {f"cells where {symbol} > 1, so vacuous": str(np.sum(points[column] > 1))}


def explicit_bounds(rows: pd.DataFrame) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """δ_3 and ◇. δ_m = ω_m r0², where ω_m grows as r^(m-2); the least r0 and the lower ω_m make them smallest."""
    shrinkage = rows.least_radius / rows.radius
    delta3 = rows.omega3_low_d * shrinkage * rows.least_radius**2
    return delta3, 4 * delta3**2 + 4 * rows.omega4_low_d * shrinkage**2 * rows.least_radius**2
