import numpy as np
from pydantic import Field

from theorycheck.arrays import Array, unit_rows
from theorycheck.engine.cells import Cell
from theorycheck.engine.simulator import Columns
from theorycheck.inference.sphere import climb
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.rate import MEAN, RemainderClaim
from theorycheck.theories.bayes.premises import FOR_THE_ESTIMATE
from theorycheck.theories.bayes.sample import Sample

STEPS_FROM_SKEW = 1  # that direction already maximises the cubic term
STEPS_FROM_ERROR = 8


class WilksLocal(RemainderClaim):
    id = "wilks-local"
    title = "Wilks expansion around the estimate"
    statement = r"""
Near the pMLE the penalised log-likelihood is quadratic, in every direction:

$$
\left| 2L_G(\tilde v) - 2L_G(v) - \|D_G(\tilde v - v)\|^2 \right| \lesssim \sqrt{p_G/n}\, \|D_G(\tilde v - v)\|^2 .
$$

Measured: the mean ratio at the worst $v$ that a search finds at distance $\sqrt{p_G}$. Unlike the averages in the other
claims, this worst case needs $\tau\sqrt{n}$ to stay bounded as $p_G$ grows.
"""
    formula = r"\sqrt{p_G/n}"
    premises = FOR_THE_ESTIMATE
    y_label = "worst relative remainder"

    searches: int = Field(8, ge=1, description="how many replicates of each block are searched")

    def measure(self, sample: Sample) -> Columns:
        estimates, squared_distance = sample.whitened_error[: self.searches], sample.conditions.effective_dimension
        distance, peak = np.sqrt(squared_distance), sample.excess(estimates)

        def remainder(directions: Array) -> Array:
            return peak - sample.excess(estimates + distance * directions) - squared_distance

        def worst_from(starts: Array, step_count: int) -> Array:
            initial = remainder(starts)

            def outward(directions: Array) -> Array:
                steps = distance * directions
                return -np.sign(initial)[:, None] * (sample.excess_gradient(estimates + steps) + 2 * steps)

            return np.fmax(np.abs(initial), np.abs(remainder(climb(outward, starts, step_count))))

        # The remainder is near -T[d, d, d]/3 - T[d, d, error]: large along the most skewed direction, or the error's.
        skewed = np.broadcast_to(sample.skew_directions[0], estimates.shape)
        searches = (skewed, STEPS_FROM_SKEW), (-skewed, STEPS_FROM_SKEW), (unit_rows(estimates), STEPS_FROM_ERROR)
        worst = np.max([worst_from(*search) for search in searches], axis=0)
        return sample.rows(self.searches, remainder=worst, scale=squared_distance)

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        return {MEAN: super().statistics(cell)[MEAN]}
