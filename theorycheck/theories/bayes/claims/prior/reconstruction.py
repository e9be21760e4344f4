from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import Array
from theorycheck.engine.cells import at_largest, axes_of, cells
from theorycheck.engine.claim import Finding
from theorycheck.engine.judges import (
    combine,
    judge_bound,
)
from theorycheck.engine.panels import FieldMap
from theorycheck.engine.simulator import OK, Columns
from theorycheck.engine.wording import with_interval
from theorycheck.errors import InputError
from theorycheck.inference.fit.fitting import Fit
from theorycheck.models.designs import pixel_centres
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.stats.estimate import binomial_interval
from theorycheck.theories.bayes.claims.base import Claim
from theorycheck.theories.bayes.claims.prior.credible_coverage import (
    JUDGED,
    SHORTFALL,
    coverage_premises,
    with_miss_rate,
)
from theorycheck.theories.bayes.sample import Sample

PLACES = pixel_centres(24)
HALF_WIDTH = special.ndtri((1 + JUDGED) / 2)  # of a band, in sds
MAPS = ["truth", "estimate", "sd"]
PIXEL_COLUMNS = ["x", "y", *MAPS, "times_covered"]


class Reconstruction(Claim):
    id = "reconstruction"
    title = "The reconstruction and its uncertainty"
    statement = r"""
Let $f_v$ be the function that the parameter describes; in an inverse problem, the logarithm of the coefficient. The
Gaussian approximation gives it a standard deviation $s(t)$ at each point $t$ of the square. If the prior's bias is
small, the pointwise 95% bands cover the truth, on average over the square:

$$
\int P\left(|f_{\tilde v}(t) - f_{v^*}(t)| \le 1.96\, s(t)\right) dt \ge 0.95 .
$$

Measured: that average, which must be at least 92% in every cell, and the coverage at the worst point. The maps show the
first data set at the largest $n$ and $p$.
"""
    formula = r"0.95"

    def check(self, model: Model, truth: Truth, prior: Penalty) -> None:
        if model.field_basis(PLACES) is None:
            raise InputError("this model's parameter describes no function on a square")

    def measure(self, sample: Sample) -> Columns:
        """A row for each data set. The block's first has one for each pixel instead, with its maps."""
        basis = sample.replicates.model.field_basis(PLACES)
        assert basis is not None
        truth, times_covered = sample.truth.parameter @ basis, np.zeros(PLACES.shape[1])
        maps: list[tuple[Array, ...]] = []

        def summary(fit: Fit) -> list[dict[str, object]]:
            estimate, sd = fit.mode @ basis, np.linalg.norm(fit.metric.whiten_gradient(basis.T), axis=1)
            covered = np.abs(estimate - truth) <= HALF_WIDTH * sd
            times_covered[covered] += 1
            maps.append((truth, estimate, sd))
            errors = {"squared_error": np.mean((estimate - truth) ** 2), "variance": np.mean(sd**2)}
            return [{"coverage": covered.mean(), **errors}]

        rows = pd.DataFrame(sample.each_posterior(summary))
        if maps:
            pixels = pd.DataFrame(dict(zip(PIXEL_COLUMNS, [*PLACES, *maps[0], times_covered], strict=True)))
            rows = rows.merge(pixels.assign(replicate=rows.replicate[rows.status == OK].iloc[0]), how="left")
        return {name: column.to_numpy() for name, column in rows.items()}

    @classmethod
    def panels(cls) -> tuple[FieldMap, ...]:
        return (
            FieldMap("truth", "truth", scale="field"),
            FieldMap("estimate", "reconstruction", scale="field"),
            FieldMap("sd", "posterior sd", scale="spread"),
        )

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        return coverage_premises(conditions)

    def conclude(self, table: pd.DataFrame, conditions: pd.DataFrame) -> Finding:
        """Judged on one row for each data set, without the pixels' columns, which only a block's first one fills."""
        data_sets = table.drop_duplicates([*axes_of(table), "block", "replicate"]).drop(
            columns=PIXEL_COLUMNS, errors="ignore"
        )
        finding = super().conclude(data_sets, conditions)
        if finding.points.empty:
            return finding
        pixels = at_largest(table, "n", "p").dropna()
        covered, count = (
            pixels.groupby(["x", "y"]).times_covered.sum(),
            at_largest(data_sets, "n", "p").coverage.count(),
        )
        low, high = binomial_interval(int(covered.min()), int(count), among=len(covered))
        maps = pixels[pixels.block == pixels.block.min()].melt(["n", "p", "x", "y"], MAPS, "statistic")
        x, y = covered.idxmin()
        return replace(
            finding,
            reading=f"{finding.reading} In the mapped cell the worst point, ({x:.2f}, {y:.2f}), is covered in "
            f"{covered.min() / count:.0%} [{low:.0%}, {high:.0%}] of the data sets.",
            points=pd.concat([finding.points, maps], ignore_index=True),
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        grid = list(cells(table))
        coverages = [cell.estimate(np.mean, "coverage") for cell in grid]
        least, cell = min(zip(coverages, grid, strict=True), key=lambda pair: pair[0].value)
        error, sd = np.sqrt(cell.rows[["squared_error", "variance"]].mean())
        finding = judge_bound("", [each.scaled(-1).shifted(JUDGED) for each in coverages], SHORTFALL)
        return combine(
            with_miss_rate(finding, least.value, *least.interval()),
            measured=f"least coverage: {with_interval(least, 3)}",
            reading=f"That is at n = {cell.n:,}, p = {cell.p} and p_G = {cell.p_G:.1f}. In root mean square "
            f"the error is {error:.2g}, and the sd {sd:.2g}.",
            points=[cell.point("coverage", each) for cell, each in zip(grid, coverages, strict=True)],
        )
