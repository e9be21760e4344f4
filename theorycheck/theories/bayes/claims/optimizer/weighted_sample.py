import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import row_dot
from theorycheck.engine.cells import Cell
from theorycheck.engine.simulator import OK, Columns
from theorycheck.inference.fit.fitting import Fit, refit
from theorycheck.models.priors import Penalty
from theorycheck.optimizers.maximization import maximize
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.power_bound import PowerBound
from theorycheck.theories.bayes.claims.rate import MEAN, RateClaim
from theorycheck.theories.bayes.sample import Sample


class WeightedSample(RateClaim):
    id = "weighted-sample"
    title = "The optimizer's own weighted sample is Gaussian"
    statement = r"""
The last step of the optimizer has draws $v_m$ from its prior, with weights $w_m \propto \exp L_G(v_m)$. Let $g_m$ be
the weights that make the same draws a sample of the Gaussian at the mode of that step's posterior. Then

$$
\sum_m |w_m - g_m| / 2 \lesssim \sqrt{p_G^3/n} .
$$

That is the largest difference between the two samples' probabilities of any set. The optimizer has its defaults.
"""
    formula = r"\sqrt{p_G^3/n}"
    algorithm = "weights, adaptive"
    bound = PowerBound(dimension_power=3, exponent=1 / 2)
    y_label = "error on the weighted sample"

    def measure(self, sample: Sample) -> Columns:
        rng = sample.stream(self.id)

        def last_step(fit: Fit) -> list[dict[str, object]]:
            result = maximize(fit.log_posterior, fit.penalty.centre, method="weights", vectorized=True, rng=rng)
            if not result.success or (drawn := result.sample) is None:
                return [{"status": result.message}]
            prior = Penalty(np.linalg.inv(drawn.prior_covariance), drawn.prior_mean)
            step = refit(fit, fit.penalty + prior)
            whitened = step.metric.whiten(drawn.draws - step.mode)
            gaussian = special.softmax(prior(drawn.draws) - row_dot(whitened, whitened) / 2)
            costs = {"steps": len(result.history), "evaluations": result.nfev}
            return [{"status": OK, "tv": np.abs(drawn.weights - gaussian).sum() / 2, **costs}]

        return sample.each_posterior(last_step)

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        return {MEAN: cell.estimate(np.mean, "tv")}

    def abscissae(self, cell: Cell) -> dict[str, float]:
        costs = cell.rows[["steps", "evaluations"]]
        return dict(costs.mean()) | dict(costs.sem().add_suffix("_stderr"))

    def details(self, points: pd.DataFrame) -> dict[str, str]:
        return {
            f"{name} a run": f"{points[name].min():,.0f} to {points[name].max():,.0f}"
            for name in ("steps", "evaluations")
        }
