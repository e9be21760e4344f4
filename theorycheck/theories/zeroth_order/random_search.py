from itertools import islice

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import at_largest, cells
from theorycheck.engine.claims.base import NamedClaim
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.judges.comparisons import (
    judge_bound,
    judge_exponent,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.engine.panels import Panel
from theorycheck.engine.simulator import Batch
from theorycheck.optimizers.random_search import random_search_steps, safe_step_size, smoothing_bias
from theorycheck.stats.exponents import slope

SMOOTHINGS = (0.3, 0.6, 1.2, 2.4)
SEARCH_SMOOTHING = 1e-5
REDUCTION = 1e-3
COST_MARGIN = 0.2  # on the exponent of p, whose range is short


def concave_function(points: Array) -> Array:
    """Not quadratic; its curvature lies between 1/2 and L = 1, and its maximum is 0 at the origin."""
    return -np.sum(points**2 / 4 + np.log(np.cosh(points)) / 2, axis=-1)


class RandomSearch(NamedClaim):
    id = "random-search"
    title = "Random search"
    statement = r"""
Nesterov and Spokoiny's search follows the gradient of the smoothed function $f_\mu(x) = E f(x + \mu\gamma)$. If the
gradient of $f$ is Lipschitz with constant $L$, then

$$
|f_\mu(x) - f(x)| \le \mu^2 L p / 2,
$$

and with the step $1/(4(p + 4)L)$ the cost grows linearly with $p + 4$. Measured, for a strongly concave $f$ that is not
quadratic: the bias at its maximum, and the evaluations that cut the gap to that maximum a thousandfold.
"""
    needs = {"n": 1, "p": 2}

    def measure(self, sample: Batch) -> Columns:
        n, p = int(sample.cell["n"]), int(sample.cell["p"])
        rng, start = sample.stream(self.id), np.full((sample.count, p), p**-0.5)
        size, goal = safe_step_size(p, curvature=1), REDUCTION * concave_function(start)
        iterates = random_search_steps(concave_function, start, step_size=size, smoothing=SEARCH_SMOOTHING, rng=rng)
        cost = np.full(sample.count, np.nan)
        for step, points in enumerate(islice(iterates, n // 2), start=1):
            cost[np.isnan(cost) & (concave_function(points) >= goal)] = 2 * step
            if not np.isnan(cost).any():
                break
        biases = {
            f"bias_{smoothing:g}": [
                -smoothing_bias(concave_function, np.zeros(p), smoothing=smoothing, draws=sample.draws, rng=rng).mean()
                for _ in range(sample.count)
            ]
            for smoothing in SMOOTHINGS
        }
        status = np.where(np.isnan(cost), "n evaluations were not enough", OK)
        return {"replicate": range(sample.count), "status": status, "evaluations": cost, **biases}

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel("bias", r"bias / ($\mu^2 L p/2$)", "mu", r"smoothing $\mu$", "p", reference="bound", log_y=False),
            Panel("cost", "evaluations", "p + 4", "$p + 4$", None, slope=1),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        grid = list(cells(at_largest(table, "n")))
        shares = {
            (cell, mu): cell.estimate(np.mean, f"bias_{mu:g}").scaled(2 / (mu**2 * cell.p))
            for cell in grid
            for mu in SMOOTHINGS
        }
        costs = [cell.estimate(np.mean, "evaluations") for cell in grid]
        points = [cell.point("bias", share, mu=mu, reference=1.0) for (cell, mu), share in shares.items()]
        points += [cell.point("cost", cost, **{"p + 4": cell.p + 4}) for cell, cost in zip(grid, costs, strict=True)]
        growth = slope([cell.p + 4 for cell in grid], costs)
        return combine(
            judge_bound("bias over bound", [({**cell.axes, "mu": mu}, each) for (cell, mu), each in shares.items()], 1),
            judge_exponent("p", [({}, growth)], 1, margin=COST_MARGIN),
            details={"evaluations": (costs[0].value, costs[-1].value)},
            points=points,
        )
