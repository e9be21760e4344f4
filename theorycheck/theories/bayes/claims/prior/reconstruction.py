import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell, at_largest, axes_of, cells
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.engine.panels import FieldMap
from theorycheck.errors import InputError
from theorycheck.inference.fit.result import Fit
from theorycheck.models.designs import pixel_centres
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.stats.estimate import binomial_interval
from theorycheck.theories.bayes.claims.base import Claim
from theorycheck.theories.bayes.claims.prior.credible_coverage import COVERAGE_PREMISES, JUDGED, judge_coverage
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
    premises = COVERAGE_PREMISES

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

    def is_measured(self, cell: Cell) -> Array:
        """Only a block's first data set fills the columns of the pixels."""
        return np.asarray(cell.values["status"] == OK)

    def judge(self, table: pd.DataFrame) -> Judgement:
        data_sets = table.drop_duplicates([*axes_of(table), "block", "replicate"])
        coverages = {cell: cell.estimate(np.mean, "coverage") for cell in cells(data_sets)}
        pixels, mapped = at_largest(table, "n", "p").dropna(subset="truth"), at_largest(data_sets, "n", "p")
        least = int(pixels.groupby(["x", "y"]).times_covered.sum().min())
        error, sd = np.sqrt(mapped[["squared_error", "variance"]].mean())
        maps = pixels[pixels.block == pixels.block.min()].melt(["n", "p", "x", "y"], MAPS, "statistic")
        return combine(
            judge_coverage([(cell.axes, each) for cell, each in coverages.items()]),
            details={
                "coverage at the worst mapped point": binomial_interval(least, len(mapped), among=PLACES.shape[1]),
                "root mean square of the error": error,
                "of the sd": sd,
            },
            points=pd.concat([pd.DataFrame(cell.point("coverage", each) for cell, each in coverages.items()), maps]),
        )
