from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import point, pooled
from theorycheck.engine.claims.base import NamedClaim
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.judges.comparisons import (
    judge_limit,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.engine.panels import Panel
from theorycheck.engine.simulator import Batch
from theorycheck.optimizers.gradient_estimators import best_baseline, reinforce, reinforce_with_baseline, reparametrized
from theorycheck.stats.estimate import ratio_of_means

MEANS = (0.0, 0.5, 1.0, 2.0, 3.0)
BASELINES = (-8.0, -6.0, -4.0, -2.0, 0.0)  # tried at μ = 1
GIVEN = "given baseline"
TOLERANCE = 0.05


def square(points: Array) -> Array:
    return points[:, 0] ** 2


class ReinforceVariance(NamedClaim):
    id = "reinforce-variance"
    title = "Variance of gradient estimators"
    statement = r"""
For $x = \mu + \varepsilon$ with $\varepsilon$ standard normal, three estimators of the gradient of $E x^2$ have mean
$2\mu$. The reparametrised one, $2x$, has variance 4. REINFORCE with a baseline, $\varepsilon(x^2 + \lambda)$, has

$$
\mathrm{Var} = (\mu^2 + \lambda)^2 + 6(\mu^2 + \lambda) + 8\mu^2 + 15,
$$

which is $\mu^4 + 14\mu^2 + 15$ at $\lambda = 0$, and least, $8\mu^2 + 6$, at $\lambda = -(\mu^2 + 3)$. Measured: each
variance, which must be within 5% of its formula, and each bias. The best baseline is estimated from separate draws.
"""
    needs = {"n": 1}

    def measure(self, sample: Batch) -> Columns:
        n = int(sample.cell["n"])
        rng = sample.stream(self.id)
        rows = [
            {"replicate": replicate, "status": OK, "mu": mu, "estimator": name, "baseline": baseline}
            | {"mean": values.mean(), "variance": values.var(ddof=1), "formula": formula}
            for replicate in range(sample.count)
            for mu in MEANS
            for name, baseline, values, formula in _estimates(mu, *rng.standard_normal((2, n + 1, 1)))
        ]
        return dict(pd.DataFrame(rows))

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        panel = partial(Panel, reference="formula", reference_per_line=True, log_x=False)
        return (
            panel("variance", "variance", "mu", r"$\mu$", "estimator"),
            panel(GIVEN, r"variance at $\mu = 1$", "baseline", r"baseline $\lambda$", None, log_y=False),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        table = table.assign(bias=(table["mean"] - 2 * table.mu) / np.sqrt(table.formula))
        ratios, biases, points = [], [], []
        for (name, mu, baseline), rows in table.groupby(["estimator", "mu", "baseline"], sort=False):
            place, variance = {"estimator": name, "mu": mu, "baseline": baseline}, pooled(rows, np.mean, "variance")
            ratios.append((place, pooled(rows, ratio_of_means, "variance", "formula")))
            biases.append((place, pooled(rows, np.mean, "bias")))
            points.append(
                point(GIVEN if name == GIVEN else "variance", variance, **place, reference=rows.formula.mean())
            )
        return combine(
            judge_limit("variance over formula", ratios, 1, TOLERANCE),
            judge_limit("bias in sds", biases, 0, TOLERANCE),
            points=points,
        )


def _estimates(mu: float, noise: Array, trial_noise: Array) -> Iterator[tuple[str, float, Array, float]]:
    """(name, the theory's λ, estimates of the gradient, their variance by the formula)."""
    mean = np.array([mu])
    yield "REINFORCE", 0.0, reinforce(square, mean, noise), mu**4 + 14 * mu**2 + 15
    best = reinforce_with_baseline(square, mean, noise, baseline=best_baseline(square, mean, trial_noise))
    yield "best baseline", -(mu**2 + 3), best, 8 * mu**2 + 6
    yield "reparametrised", 0.0, reparametrized(lambda points: 2 * points, mean, noise), 4.0
    for shift in BASELINES if mu == 1 else ():
        formula = (mu**2 + shift) ** 2 + 6 * (mu**2 + shift) + 8 * mu**2 + 15
        yield GIVEN, shift, reinforce_with_baseline(square, mean, noise, baseline=-shift), formula
