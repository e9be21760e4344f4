import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import at_largest, cells
from theorycheck.engine.claims.base import NamedClaim
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.judges.comparisons import (
    judge_limit,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.engine.panels import Panel
from theorycheck.engine.simulator import Batch
from theorycheck.optimizers.gradient_estimators import per_coordinate, reinforce
from theorycheck.stats.exponents import slope

TERM_VARIANCE = 6  # of x² - 2, for x = 1 + ε
OWN_VARIANCE = 18  # of ε(x² - 2)
TOLERANCE = 0.05


def terms(points: Array) -> Array:
    return points**2 - 2


class ReinforceDimension(NamedClaim):
    id = "reinforce-dimension"
    title = "REINFORCE and the dimension"
    statement = r"""
For $f = \sum_i f_i(x_i)$ in $d$ dimensions, with $E f_i = 0$ and $\mathrm{Var} f_i = a$, every other term adds its
noise to coordinate $j$ of REINFORCE:

$$
\mathrm{Var}\, \varepsilon_j f = (d - 1)\,a + \mathrm{Var}\, \varepsilon_j f_j .
$$

Taking the other expectations first leaves $\varepsilon_j f_j$, whose variance is free of $d$. Measured: both variances,
for $f_i = x_i^2 - 2$ at $\mu = 1$, which must be within 5% of $6(d - 1) + 18$ and of 18.
"""
    needs = {"n": 1, "p": 2}

    def measure(self, sample: Batch) -> Columns:
        n, p = int(sample.cell["n"]), int(sample.cell["p"])
        rng, mean, variances = sample.stream(self.id), np.ones(p), []
        for _ in range(sample.count):
            noise = rng.standard_normal((n // p + 2, p))
            both = reinforce(lambda points: terms(points).sum(axis=-1), mean, noise), per_coordinate(terms, mean, noise)
            variances.append([estimates.var(axis=0, ddof=1).mean() for estimates in both])
        plain, separate = np.transpose(variances)
        return {"replicate": range(sample.count), "status": OK, "reinforce": plain, "per_coordinate": separate}

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        label = "variance of one coordinate"
        return (
            Panel("variance", label, "p", "dimension $d$", "estimator", reference="formula", reference_per_line=True),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        grid, ratios, points, exponents = list(cells(at_largest(table, "n"))), [], [], {}
        for column, name, growth in ("reinforce", "REINFORCE", TERM_VARIANCE), ("per_coordinate", "per coordinate", 0):
            variances = [cell.estimate(np.mean, column) for cell in grid]
            exponents[f"p_{column}"] = slope([cell.p for cell in grid[-2:]], variances[-2:])
            for cell, variance in zip(grid, variances, strict=True):
                formula = growth * (cell.p - 1) + OWN_VARIANCE
                ratios.append(({**cell.axes, "estimator": name}, variance.scaled(1 / formula)))
                points.append(cell.point("variance", variance, estimator=name, reference=formula))
        return combine(
            judge_limit("variance over formula", ratios, 1, TOLERANCE),
            points=points,
            exponents=exponents,
        )
