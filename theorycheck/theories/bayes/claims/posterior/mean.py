import numpy as np

from theorycheck.engine.cells import Cell
from theorycheck.engine.simulator import Columns
from theorycheck.stats.estimate import Estimate, square_root
from theorycheck.theories.bayes.claims.power_bound import PowerBound
from theorycheck.theories.bayes.claims.rate import MEAN, RateClaim
from theorycheck.theories.bayes.sample import Sample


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
    zero_if_quadratic = True
    bound = PowerBound(dimension_power=3, exponent=1 / 2)
    y_label = "whitened shift of the mean"

    def measure(self, sample: Sample) -> Columns:
        return sample.laplace_row("squared_mean_shift")

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        # The squares are unbiased, so they are averaged before the root is taken.
        return {MEAN: square_root(cell.estimate(np.mean, "squared_mean_shift"))}
