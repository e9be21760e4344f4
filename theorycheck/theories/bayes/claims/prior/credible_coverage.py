import numpy as np
import pandas as pd

from theorycheck.arrays import Array, row_dot
from theorycheck.engine.cells import cells
from theorycheck.engine.claim import Finding
from theorycheck.engine.judges import (
    combine,
    judge_probability,
    with_share,
)
from theorycheck.engine.simulator import Columns
from theorycheck.engine.wording import signed
from theorycheck.inference.distance.weighted import weighted_mean
from theorycheck.inference.fit.fitting import Fit
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

JUDGED = 0.95
LEVELS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, JUDGED)
SHORTFALL = 0.03
SLACK = 0.1  # times √p_G, which is the order of the squared radius's own spread


class CredibleCoverage(Claim):
    id = "credible-coverage"
    title = "Credible sets as confidence sets"
    statement = r"""
If the model's variance is right and the prior's bias is small, the ellipsoid $\|\tilde D(v - \tilde v)\| \le z_\alpha$
that holds posterior mass $1 - \alpha$ covers the true parameter $v^*$:

$$
P(\|\tilde D(v^* - \tilde v)\| \le z_\alpha) \ge 1 - \alpha .
$$

Measured: the coverage, with each data set's true posterior. For the 95% set it must be at least 92% in every cell. The
figure shows the largest $p$.
"""
    formula = r"1 - \alpha"

    def measure(self, sample: Sample) -> Columns:
        rng = sample.stream(self.id)

        def least_level_that_covers(fit: Fit) -> list[dict[str, object]]:
            def squared_norm(steps: Array) -> Array:
                return row_dot(steps @ fit.information, steps)

            posterior = MeasuredPosterior(fit, sample.draws, rng)
            drawn = posterior.weighted
            nearer = squared_norm(fit.metric.unwhiten(drawn.points)) < squared_norm(sample.truth.parameter - fit.mode)
            return [{"status": posterior.status, "level": weighted_mean(nearer, drawn.posterior)}]

        return sample.each_posterior(least_level_that_covers)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel(
                "coverage",
                "coverage",
                "reference",
                "posterior mass",
                "n",
                reference="equal",
                at_largest="p",
                log_x=False,
                log_y=False,
            ),
        )

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        return coverage_premises(conditions)

    def judge(self, table: pd.DataFrame) -> Finding:
        grid = list(cells(table))
        points = pd.DataFrame(
            cell.share("coverage", cell.rows.level <= level, reference=level) for cell in grid for level in LEVELS
        )
        judged = points[points.reference == JUDGED]
        worst = judged.loc[judged.value.idxmin()]
        finding = judge_probability("", [(cell.rows.level > JUDGED, 1 - JUDGED + SHORTFALL) for cell in grid])
        return combine(
            with_miss_rate(finding, worst.value, worst.low, worst.high),
            measured=f"least coverage: {worst.value:.3f} [{worst.low:.3f}, {worst.high:.3f}]",
            reading=f"That is at n = {worst.n:,} and p = {worst.p}. The squared bias is at most "
            f"{signed(table.squared_bias.max())}, and the "
            f"estimate's variance at most {(table.estimation_variance / table.effective_dimension).max():.2f} p_G.",
            points=points,
        )


def coverage_premises(conditions: pd.DataFrame) -> dict[str, bool]:
    # Under the posterior, the squared distance from the mode has mean p_G. That from the truth must not be larger.
    dimension = conditions.effective_dimension
    room = dimension + SLACK * np.sqrt(dimension) - conditions.estimation_variance
    if (room < 0).any():
        return {"V² exceeds F": True}
    return {"the prior's bias is not small": (conditions.squared_bias > room).any()}


def with_miss_rate(finding: Finding, coverage: float, low: float, high: float) -> Finding:
    """The bound is the nominal rate of misses, and not the margin with which it is judged."""
    misses = Estimate(1 - coverage, (high - low) / 4).scaled(1 / (1 - JUDGED))
    return with_share(finding, misses, ((1 - high) / (1 - JUDGED), (1 - low) / (1 - JUDGED)))
