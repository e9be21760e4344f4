import pandas as pd

from theorycheck.arrays import Array, row_dot
from theorycheck.engine.cells import Axes, cells
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import judge_limit, with_constant
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.inference.distance.weighted import weighted_mean
from theorycheck.inference.fit.result import Fit
from theorycheck.stats.estimate import Estimate, proportion
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

JUDGED = 0.95
LEVELS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, JUDGED)
SHORTFALL = 0.03
# Under the posterior, the squared distance from the mode has mean p_G and a spread of order √p_G. That from the truth
# must not be larger.
ROOM = "effective_dimension + 0.1 * sqrt(effective_dimension)"
COVERAGE_PREMISES = (
    *premises_of("posterior"),
    Premise("V² at most F", met=f"estimation_variance <= {ROOM}"),
    Premise("small bias", met=f"estimation_variance + squared_bias <= {ROOM} or estimation_variance > {ROOM}"),
)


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
    premises = COVERAGE_PREMISES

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

    def judge(self, table: pd.DataFrame) -> Judgement:
        coverages = {(cell, level): proportion(cell.rows.level <= level) for cell in cells(table) for level in LEVELS}
        return combine(
            judge_coverage([(cell.axes, each) for (cell, level), each in coverages.items() if level == JUDGED]),
            details={
                "largest squared bias": table.squared_bias.max(),
                "largest variance over p_G": (table.estimation_variance / table.effective_dimension).max(),
            },
            points=[cell.point("coverage", each, reference=level) for (cell, level), each in coverages.items()],
        )


def judge_coverage(coverages: list[tuple[Axes, Estimate]]) -> Judgement:
    """Its constant is measured against the nominal rate of misses, and not the margin with which it is judged."""
    least = min((each for _, each in coverages), key=lambda each: each.value)
    misses = least.scaled(-1).shifted(1).scaled(1 / (1 - JUDGED))
    return with_constant(judge_limit("least coverage", coverages, JUDGED, SHORTFALL, "lower"), misses)
