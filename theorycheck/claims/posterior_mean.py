import numpy as np

from theorycheck.claims.cells import Cell
from theorycheck.claims.premises import FOR_THE_POSTERIOR
from theorycheck.claims.rate import MEAN, RateClaim
from theorycheck.claims.sample import Columns, Sample, laplace_row
from theorycheck.stats.estimate import Estimate, square_root
from theorycheck.stats.rates import PowerBound


class PosteriorMean(RateClaim):
    id = "posterior-mean"
    title = "Posterior mean"
    statement = r"""
The posterior mean can stand in for the mode:

$$
\|\tilde D_G (E(v \mid Y) - \tilde v)\| \lesssim \sqrt{p_G^3/n} .
$$

Measured: the root mean square of this shift over data sets.
"""
    formula = r"\sqrt{p_G^3/n}"
    premises = FOR_THE_POSTERIOR
    zero_if_quadratic = True
    bound = PowerBound(dimension_power=3, exponent=1 / 2)
    y_label = "whitened shift of the mean"

    def measure(self, sample: Sample) -> Columns:
        return laplace_row(sample, "squared_mean_shift")

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        # The squares are unbiased, so they are averaged before the root is taken.
        return {MEAN: square_root(cell.estimate(np.mean, "squared_mean_shift"))}
