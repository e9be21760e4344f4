from collections.abc import Callable

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.arrays import row_dot
from theorycheck.engine.cells import at_largest, cells
from theorycheck.engine.claim import Finding
from theorycheck.engine.judges import (
    MARGIN,
    combine,
    judge_exponent,
)
from theorycheck.engine.simulator import OK, Columns
from theorycheck.engine.wording import signed
from theorycheck.inference.distance.weighted import weighted_mean
from theorycheck.stats.estimate import root_mean
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

MOST_BIAS = 3  # squared, over p_G: within the class, bias and noise are of one order

EXPONENTS = {"error": "n", "radius": "n_radius", "p_G": "n_effective_dimension"}


class EstimationRate(Claim):
    id = "estimation-rate"
    title = "The rate of estimation"
    statement = r"""
For a truth on the edge of the class of smoothness $s$, under the prior with variances $j^{-(2s+1)}$, the pMLE's error
and the posterior's radius fall at the nonparametric rate:

$$
\|\tilde v - v^*\| \asymp \sqrt{E(\|v - \tilde v\|^2 \mid Y)} \asymp n^{-s/(2s+1)}, \qquad p_G \asymp n^{1/(2s+1)} .
$$

Measured: the three exponents, at the largest $p$. Each must be within 0.05 of its value.
"""
    formula = r"n^{-s/(2s+1)}"
    needs = {"n": 2}

    smoothness: float = Field(1.0, gt=0, description="the s whose rate is claimed")

    def measure(self, sample: Sample) -> Columns:
        def sizes(first: MeasuredPosterior) -> Columns:
            errors, drawn = sample.estimator.modes - sample.truth.parameter, first.weighted
            steps = first.fit.metric.unwhiten(drawn.points)
            radius = weighted_mean(row_dot(steps, steps), drawn.posterior)
            status = {} if first.status == OK else {"status": first.status}
            return {**status, "squared_error": row_dot(errors, errors), "squared_radius": radius}

        return sample.of_first(sizes, count=None)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        labels = {"error": "error of the pMLE", "radius": "radius of the posterior", "p_G": "effective dimension $p_G$"}
        return tuple(Panel(name, label, series=None) for name, label in labels.items())

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        by_size = at_largest(conditions, "p").groupby("n")[["p", "effective_dimension", "squared_bias"]].mean()
        growth = np.log(by_size.iloc[-1] / by_size.iloc[0]) / np.log(by_size.index[-1] / by_size.index[0])
        return {
            "p_G nears p": (by_size.effective_dimension > by_size.p / 2).any(),
            "the prior's smoothness is not s": abs(growth.effective_dimension - self._growth) > MARGIN,
            "the truth is rougher than the prior": (
                by_size.squared_bias > MOST_BIAS * by_size.effective_dimension
            ).any(),
        }

    @property
    def _growth(self) -> float:
        return 1 / (2 * self.smoothness + 1)

    def judge(self, table: pd.DataFrame) -> Finding:
        grid, growth = list(cells(at_largest(table, "p"))), self._growth
        quantities: dict[str, tuple[Callable[..., float], str, float]] = {
            "error": (root_mean, "squared_error", -self.smoothness * growth),
            "radius": (root_mean, "squared_radius", -self.smoothness * growth),
            "p_G": (np.mean, "effective_dimension", growth),
        }
        parts, points = [], []
        for name, (statistic, column, claimed) in quantities.items():
            values = [cell.estimate(statistic, column) for cell in grid]
            parts.append(
                judge_exponent(EXPONENTS[name], [slope([cell.n for cell in grid], values)], claimed, side="both")
            )
            points += [cell.point(name, value, slope=claimed) for cell, value in zip(grid, values, strict=True)]
        return combine(
            *parts,
            measured="; ".join(
                part.measured.replace(f"in {key}", f"of {name}")
                for part, (name, key) in zip(parts, EXPONENTS.items(), strict=True)
            ),
            reading=f"For s = {self.smoothness:g} the claimed slopes are {signed(-self.smoothness * growth, 3)} and "
            f"{growth:.3f}. p_G reaches {grid[-1].p_G:.0f} of p = {grid[-1].p}.",
            points=points,
        )
