from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from theorycheck.arrays import Array
from theorycheck.claims.base import Cell, Claim, Finding, Panel, cells, point, with_interval
from theorycheck.claims.fisher import fisher_remainder
from theorycheck.claims.premises import FOR_THE_ESTIMATE
from theorycheck.claims.sample import OK, Columns, Sample
from theorycheck.claims.wilks import wilks_remainder
from theorycheck.inference.laplace import laplace_error
from theorycheck.models.priors import Penalty
from theorycheck.optimizers.maximization import maximize
from theorycheck.optimizers.weights import weighted_step
from theorycheck.stats.estimate import Estimate, jackknife, ratio_of_means
from theorycheck.stats.exponents import PowerLaw
from theorycheck.stats.rates import SIZE_MARGIN, Edge
from theorycheck.stats.verdict import all_at_most, jointly

REMAINDERS = {"fisher": fisher_remainder, "wilks": wilks_remainder}
# The output aims at a posterior mean. Its shift from the mode is the expectation of the Fisher remainder's vector, so
# adding it can at most double that vector's root mean square.
ALLOWED_FACTOR = 4


class OptimizerOutput(Claim):
    id = "optimizer-output"
    title = "Output of the Bayesian optimizer"
    statement = r"""
The talk's optimizer draws $M$ points a step from a shrinking Gaussian prior, and moves to their mean weighted by
$\exp L_G$. Its output $\hat v$ estimates the mean $\bar v$ of the last step's posterior, whose precision is $D_k^2$:

$$
E\|D_k(\hat v - \bar v)\|^2 \lesssim p/M .
$$

With $\hat v$ in place of the pMLE, the relative Fisher and Wilks remainders $R$ follow their rates down to that floor:
$R(\hat v) \le 4\,(R(\tilde v) + 1/M)$ in every cell. The factor 4 allows for the shift from mode to mean.
"""
    formula = r"p/M"
    premises = FOR_THE_ESTIMATE

    draws: tuple[Annotated[int, Field(ge=16)], ...] = Field((64, 512, 8192), description="the values of M")
    scale: float = Field(1.0, gt=0, description="the first prior's sd, around the experiment's prior mean")
    shrink: float = Field(0.7, gt=0, lt=1, description="the factor on the prior's sd at each step")
    redraws: int = Field(11, ge=0, description="further copies of the last step, which sharpen its mean squared error")

    @field_validator("draws")
    @classmethod
    def _has_a_slope(cls, draws: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(draws)) < max(2, len(draws)):
            raise ValueError("needs two or more values, all different")
        return draws

    def measure(self, sample: Sample) -> Columns:
        tables = []
        for draws in self.draws:
            outputs, errors, statuses = zip(*self._runs(sample, draws), strict=True)
            columns = sample.rows(status=statuses, M=draws, squared_error=errors, scale=sample.squared_score)
            for name, remainder in REMAINDERS.items():
                columns[name] = np.abs(remainder(sample, sample.whiten(np.array(outputs))))
                columns[f"{name}_of_pmle"] = np.abs(remainder(sample, sample.whitened_error))
            tables.append(pd.DataFrame(columns))
        return dict(pd.concat(tables))

    def _runs(self, sample: Sample, draws: int) -> Iterator[tuple[Array, float, str]]:
        """For each replicate: the output, its squared error per coordinate, and a status."""
        rng, prior = sample.stream(f"{self.id} {draws}"), sample.target.penalty
        for replicate in range(len(sample)):
            if replicate in sample.fits.failures:
                yield sample.fits.modes[replicate], np.nan, sample.fits.failures[replicate]
                continue
            objective = sample.posterior(replicate).log_posterior
            options: dict[str, Any] = {"scale": self.scale, "draws": draws, "shrink": self.shrink}
            result = maximize(objective, prior.centre, method="weights", vectorized=True, rng=rng, **options)
            last = result.history[-1]
            again = [weighted_step(objective, last.prior_mean, last.prior_sd, draws, rng) for _ in range(self.redraws)]
            step_posterior = sample.posterior(replicate, prior + Penalty(np.diag(last.prior_sd**-2), last.prior_mean))
            exact_mean = laplace_error(step_posterior, draws=sample.draws, rng=rng).posterior_mean
            errors = step_posterior.metric.whiten(np.array([result.x, *(step.mean for step in again)]) - exact_mean)
            # A stall is the optimizer's own answer, to be judged like any other, and no failure of the measurement.
            yield result.x, float(np.mean(errors**2)), OK

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel("squared error", "squared error / $p$", "M", "draws per step $M$", None, slope=-1),
            Panel("fisher", r"Fisher remainder / $\|\xi\|^2$", series="M", slope=-1 / 2, reference="pMLE"),
            Panel("wilks", r"Wilks remainder / $\|\xi\|^2$", series="M", slope=-1 / 2, reference="pMLE"),
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        errors = {draws: _pooled_error(rows) for draws, rows in table.groupby("M")}
        law = PowerLaw({"M": list(errors)}, list(errors.values()))
        edge = Edge(law.contrast({"M": 1}, 1), SIZE_MARGIN)
        points = [point("squared error", error, M=draws) for draws, error in errors.items()]
        factors = []
        for draws, rows in table.groupby("M"):
            for cell in cells(rows):
                for name in REMAINDERS:
                    of_pmle = _relative(cell, f"{name}_of_pmle").value
                    points.append(cell.point(name, _relative(cell, name), M=draws, reference=of_pmle))
                    factors.append(_factor_over_floor(cell, name, draws))

        exponents, largest = law.exponents, max(factors, key=lambda factor: factor.value)
        reading = f"A remainder is at most {with_interval(largest)} times the pMLE's plus 1/M."
        for name, slope in _slopes_above_floor(table[table.M.eq(table.M.max())]):
            exponents[f"n_{name}"] = slope
            reading += (
                f" Above its floor at M = {table.M.max():,}, {name.title()} has slope {with_interval(slope)} in n."
            )
        return Finding(
            jointly([edge.verdict, all_at_most(factors, ALLOWED_FACTOR)]),
            f"slope in M: {with_interval(exponents['M'], 3)}",
            f"{edge.sharpness} in M",
            reading,
            pd.DataFrame(points),
            exponents,
        )


def _pooled_error(table: pd.DataFrame) -> Estimate:
    """Whitened and per coordinate, the error is alike in all cells."""
    blocks = table.groupby(["n", "p", "block"]).ngroup()
    return jackknife(np.mean, table.squared_error.to_numpy(), blocks=blocks.to_numpy())


def _relative(cell: Cell, remainder: str) -> Estimate:
    return cell.estimate(ratio_of_means, remainder, "scale")


def _factor_over_floor(cell: Cell, name: str, draws: int) -> Estimate:
    """R(output) / (R(pMLE) + 1/M), on the same data sets."""
    return cell.estimate(
        lambda output, pmle, scale: ratio_of_means(output, pmle + scale / draws), name, f"{name}_of_pmle", "scale"
    )


def _slopes_above_floor(table: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    """For one M, at the largest p. The pMLE's remainder picks the cells, so the optimizer's own noise cannot."""
    grid = list(cells(table[table.p == table.p.max()]))
    for name in REMAINDERS:
        above = [cell for cell in grid if _relative(cell, f"{name}_of_pmle").value > 1 / table.M.max()]
        if len(above) > 1:
            yield name, PowerLaw({"n": [cell.n for cell in above]}, [_relative(c, name) for c in above]).exponents["n"]
