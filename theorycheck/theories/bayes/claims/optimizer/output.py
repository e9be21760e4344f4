from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell, at_largest, cells, point, pooled
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    judge_bound,
    judge_exponent,
)
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.inference.distance.laplace import laplace_error
from theorycheck.optimizers.weights import weighted_step
from theorycheck.stats.estimate import Estimate, ratio_of_means
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Panel
from theorycheck.theories.bayes.claims.optimizer.schedule import DrawCounts, ScheduleClaim, step_posterior
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample

REMAINDERS = {"fisher": Sample.fisher_remainder, "wilks": Sample.wilks_remainder}
# The output aims at a posterior mean. Its shift from the mode is the expectation of the Fisher remainder's vector, so
# adding it can at most double that vector's root mean square.
ALLOWED_FACTOR = 4


class OptimizerOutput(ScheduleClaim):
    id = "optimizer-output"
    title = "Output of the Bayesian optimizer"
    statement = r"""
The optimizer draws $M$ points a step from a shrinking Gaussian prior, and moves to their mean weighted by
$\exp L_G$. Its output $\hat v$ estimates the mean $\bar v$ of the last step's posterior, whose precision is $D_k^2$:

$$
E\|D_k(\hat v - \bar v)\|^2 \lesssim 1/M .
$$

With $\hat v$ in place of the pMLE, the relative Fisher and Wilks remainders $R$ follow their rates down to that floor:
$R(\hat v) \le 4\,(R(\tilde v) + 1/M)$ in every cell. The factor 4 allows for the shift from mode to mean. A run
that stalls is judged like any other; a larger scale, shrink or $M$ prevents that. The figure shows the largest $p$.
"""
    premises = premises_of("estimate")

    draws: DrawCounts = Field((64, 512, 8192), description="the values of M")
    redraws: int = Field(11, ge=0, description="further copies of the last step, which sharpen its mean squared error")

    def measure(self, sample: Sample) -> Columns:
        tables = []
        for draws in self.draws:
            outputs, errors, converged = zip(*self._runs(sample, draws), strict=True)
            # A stall is the optimizer's own answer, to be judged like any other, and no failure of the measurement.
            columns = sample.rows(M=draws, converged=converged, squared_error=errors, scale=sample.squared_score)
            for name, remainder in REMAINDERS.items():
                columns[name] = np.abs(remainder(sample, sample.whiten(np.array(outputs))))
                columns[f"{name}_of_pmle"] = np.abs(remainder(sample, sample.whitened_error))
            tables.append(pd.DataFrame(columns))
        return dict(pd.concat(tables))

    def _runs(self, sample: Sample, draws: int) -> Iterator[tuple[Array, float, int]]:
        """For each replicate: the output, its squared error per coordinate, and 1 if it claims to have converged."""
        rng = sample.stream(f"{self.id} {draws}")
        for replicate in range(sample.count):
            if sample.estimator.failure(replicate):
                yield np.full(sample.p, np.nan), np.nan, 0
                continue
            fit = sample.estimator.posterior(replicate)
            result = self.optimize(fit, draws, rng)
            prior = result.history[-1].prior_mean, result.history[-1].prior_sd
            again = [weighted_step(fit.log_posterior, *prior, draws, rng).mean for _ in range(self.redraws)]
            posterior = step_posterior(fit, *prior)
            exact_mean = laplace_error(posterior, draws=sample.draws, rng=rng).posterior_mean
            errors = posterior.metric.whiten(np.array([result.x, *again]) - exact_mean)
            yield result.x, float(np.mean(errors**2)), int(result.success)

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel("squared error", "squared error / $p$", "M", "draws per step $M$", None, slope=-1),
            Panel(
                "fisher", r"Fisher remainder / $\|\xi\|^2$", series="M", slope=-1 / 2, reference="pMLE", at_largest="p"
            ),
            Panel(
                "wilks", r"Wilks remainder / $\|\xi\|^2$", series="M", slope=-1 / 2, reference="pMLE", at_largest="p"
            ),
        )

    def judge(self, table: pd.DataFrame) -> Judgement:
        errors = {draws: pooled(rows, np.mean, "squared_error") for draws, rows in table.groupby("M")}
        in_draws = judge_exponent("M", [({}, slope(list(errors), list(errors.values())))], -1)
        points = [point("squared error", error, M=draws) for draws, error in errors.items()]
        factors = []
        for draws, rows in table.groupby("M"):
            for cell in cells(rows):
                for name in REMAINDERS:
                    of_pmle = _relative(cell, f"{name}_of_pmle").value
                    points.append(cell.point(name, _relative(cell, name), M=draws, reference=of_pmle))
                    factors.append(({**cell.axes, "M": draws}, _factor_over_floor(cell, name, draws)))

        above_floor = {f"n_{name}": each for name, each in _slopes_above_floor(at_largest(table, "M", "p"))}
        return combine(
            in_draws,
            judge_bound("largest factor", factors, ALLOWED_FACTOR),
            exponents={**in_draws.exponents, **above_floor},
            details={"runs": len(table), "runs that stalled": int(np.sum(table.converged == 0))},
            points=points,
        )


def _relative(cell: Cell, remainder: str) -> Estimate:
    return cell.estimate(ratio_of_means, remainder, "scale")


def _factor_over_floor(cell: Cell, name: str, draws: int) -> Estimate:
    """R(output) / (R(pMLE) + 1/M), on the same data sets."""
    return cell.estimate(
        lambda output, pmle, scale: ratio_of_means(output, pmle + scale / draws), name, f"{name}_of_pmle", "scale"
    )


def _slopes_above_floor(table: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    """For one M and p. The pMLE's remainder picks the cells, so the optimizer's own noise cannot."""
    for name in REMAINDERS:
        above = [cell for cell in cells(table) if _relative(cell, f"{name}_of_pmle").value > 1 / table.M.max()]
        if len(above) > 1:
            yield name, slope([cell.n for cell in above], [_relative(cell, name) for cell in above])
