import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import Cell, cells, cells_by
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    judge_bound,
    judge_every,
)
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, undecided
from theorycheck.inference.fit.result import Fit
from theorycheck.stats.estimate import Estimate, combination, proportion
from theorycheck.theories.bayes.claims.base import Panel
from theorycheck.theories.bayes.claims.optimizer.schedule import ScheduleClaim
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample

ARRIVED = 0.25  # posterior sds per coordinate, from the pMLE
ALLOWED_GROWTH = 1.5


class LogNSteps(ScheduleClaim):
    id = "log-n-steps"
    title = "The number of steps is logarithmic"
    statement = r"""
If the prior's standard deviation shrinks geometrically, and slowly enough, the optimizer comes within $\sqrt{p}/4$
posterior standard deviations of the pMLE, and stays there, after

$$
k \lesssim \log n
$$

steps. Measured: the steps added per decade of $n$ in the upper half of the grid, which must be at most 1.5 times those
in the lower half. A run that stalls is a violation.
"""
    # The best of M draws lands about M^(-1/p) prior sds from the mode. The next prior must be wider than that.
    premises = (*premises_of("L"), Premise("a slow schedule", met="shrink >= 2 * draws**(-1 / p)"))
    needs = {"n": 3}

    draws: int = Field(1000, ge=16, description="M")

    def measure(self, sample: Sample) -> Columns:
        rng = sample.stream(self.id)

        def count_steps(fit: Fit) -> list[dict[str, object]]:
            path = np.array([fit.penalty.centre, *(step.mean for step in self.optimize(fit, self.draws, rng).history)])
            away = np.linalg.norm(fit.metric.whiten(path - fit.mode), axis=1) > ARRIVED * np.sqrt(sample.p)
            return [{"steps": np.inf if away[-1] else float(np.max(np.flatnonzero(away), initial=-1) + 1)}]

        return sample.each_posterior(count_steps)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return Panel("steps", "steps to arrive", log_y=False), Panel("stalls", "share of runs that stall", log_y=False)

    def judge(self, table: pd.DataFrame) -> Judgement:
        arrived = table[np.isfinite(table.steps)]
        points = [cell.point("steps", cell.estimate(np.mean, "steps")) for cell in cells(arrived)]
        points += [cell.point("stalls", proportion(np.isinf(cell.rows.steps))) for cell in cells(table)]
        if stalls := len(table) - len(arrived):
            first = next(cells(table[np.isinf(table.steps)]))
            return combine(judge_every("runs that stall", stalls, len(table), first.axes), points=points)

        if table.groupby(["n", "p"]).steps.mean().min() < 1:
            why = "In some cell the start is at the pMLE already, so there are no steps to count."
            return undecided(Reason.NOT_APPLICABLE, why=why, remedy="Raise n, or move the truth from the prior's mean.")
        halves = {p: _steps_per_decade(grid) for p, grid in cells_by("p", table)}
        lower, upper, _ = max(halves.values(), key=lambda half: half[2].value)
        return combine(
            judge_bound("steps a decade beyond those allowed", [({"p": p}, half[2]) for p, half in halves.items()], 0),
            details={
                "steps a decade, below": lower,
                "above": upper,
                "to keep pace with the posterior": np.log(10) / -2 / np.log(self.shrink),
            },
            points=points,
        )


def _steps_per_decade(grid: list[Cell]) -> tuple[Estimate, Estimate, Estimate]:
    """Below the middle n, above it, and the second less what the first allows."""
    ends = grid[0], grid[len(grid) // 2], grid[-1]
    steps, decades = [cell.estimate(np.mean, "steps") for cell in ends], np.diff(np.log10([cell.n for cell in ends]))
    lower, upper = np.array([-1, 1, 0]) / decades[0], np.array([0, -1, 1]) / decades[1]
    return combination(lower, steps), combination(upper, steps), combination(upper - ALLOWED_GROWTH * lower, steps)
