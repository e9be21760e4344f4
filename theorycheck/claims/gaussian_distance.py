"""What the two theorems on the Gaussian approximation share."""

from typing import ClassVar

import numpy as np

from theorycheck.claims.base import Cell
from theorycheck.claims.premises import FOR_THE_POSTERIOR
from theorycheck.claims.rate import MEAN, RateClaim
from theorycheck.claims.sample import Columns, Sample
from theorycheck.inference.conditions import contraction_radius
from theorycheck.stats.estimate import Estimate


class GaussianDistance(RateClaim):
    distance: ClassVar[str]  # its name in LaplaceError
    premises = FOR_THE_POSTERIOR
    is_probability = True

    def measure(self, sample: Sample) -> Columns:
        conditions = sample.conditions
        radius = contraction_radius(conditions.effective_dimension, sample.x, conditions.omega3_high_d)
        # δ_m = ω_m r0², and ω_m grows as r^(m-2). The searched ω_m is used: the proven one is looser by √p_G or more.
        shrinkage = radius / conditions.radius
        return {
            **sample.laplace_row(self.distance),
            "delta3": conditions.omega3_low_d * shrinkage * radius**2,
            "delta4": conditions.omega4_low_d * shrinkage**2 * radius**2,
        }

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        return {MEAN: cell.estimate(np.mean, self.distance)}

    def abscissae(self, cell: Cell) -> dict[str, float]:
        delta3, delta4 = cell.rows.delta3.mean(), cell.rows.delta4.mean()
        return {"delta3": delta3, "diamond": 4 * delta3**2 + 4 * delta4}
