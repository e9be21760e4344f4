from dataclasses import replace

import numpy as np
import pandas as pd

from theorycheck.engine.cells import Cell
from theorycheck.engine.simulator import Columns
from theorycheck.inference.distance.draws import total_variation
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.base import Panel
from theorycheck.theories.bayes.claims.power_bound import PowerBound
from theorycheck.theories.bayes.claims.rate import MEAN, RateClaim
from theorycheck.theories.bayes.resolution import precision_resolution, resolution
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample


class SkewModal(RateClaim):
    id = "skew-modal"
    title = "The skew-modal correction"
    statement = r"""
With $T$ the whitened third derivative at the mode, the density

$$
2\,\varphi(z)\,\Phi(\sqrt{2\pi}\; T[z, z, z]/12)
$$

removes the Gaussian's error of order $n^{-1/2}$. Its error on all sets is $\lesssim p_G^3/n$.
"""
    formula = r"p_G^3/n"
    zero_if_quadratic = True
    bound = PowerBound(dimension_power=3, exponent=1)
    y_label = "skew-modal error on all sets"

    def measure(self, sample: Sample) -> Columns:
        def distances(first: MeasuredPosterior) -> Columns:
            draws = first.draws
            tv = total_variation(LeadingTerms(first.fit).skew_modal(draws), draws.posterior)
            uncorrected = total_variation(draws.gaussian, draws.posterior).value
            return {"status": first.draws_status, "tv": tv.value, "tv_stderr": tv.stderr, "gaussian_tv": uncorrected}

        return sample.of_first(distances)

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        return {MEAN: cell.estimate(np.mean, "tv")}

    def floor(self, rows: pd.DataFrame) -> float:
        return resolution(rows) + precision_resolution(rows)

    def abscissae(self, cell: Cell) -> dict[str, float]:
        return {"reference": cell.rows.gaussian_tv.mean()}

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        in_size, in_dimension = super().panels()
        return replace(in_size, reference="Gaussian", reference_per_line=True), in_dimension
