from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import cells_by
from theorycheck.engine.claim import Finding, undecided
from theorycheck.engine.judges import (
    combine,
    judge_exponent,
)
from theorycheck.engine.simulator import Columns
from theorycheck.stats.exponents import slope
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.resolution import is_quadratic, zero_distance
from theorycheck.theories.bayes.sample import Sample

SATURATED = 1.25  # the most that p_G may grow across the grid's p
UNJUDGED_DRAWS = 200


class DimensionFree(Claim):
    id = "dimension-free"
    title = "The effective dimension, not the full one"
    statement = r"""
The errors depend on $p_G$, and not on $p$. Under a fixed smoothness prior $p_G$ stops growing, and so must the error of
the Gaussian approximation on all sets, even for $p > n$:

$$
\frac{d \log \mathrm{TV}}{d \log p} = 0 \pm 0.05 .
$$
"""
    formula = r"p^0"
    needs = {"p": 2}

    judged_from: int = Field(1, ge=1, description="cells of smaller p only show p_G still rising")

    def measure(self, sample: Sample) -> Columns:
        if sample.p < self.judged_from:
            sample = replace(sample, draws=min(sample.draws, UNJUDGED_DRAWS))
        return sample.laplace_row("tv")

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        against_p = "p", "dimension $p$", "n"
        return Panel("tv", "error on all sets", *against_p), Panel("p_G", "effective dimension $p_G$", *against_p)

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        at_each_n = conditions[conditions.p >= self.judged_from].groupby("n").effective_dimension
        growth = (at_each_n.max() / at_each_n.min()).max()
        return {f"p_G grows {growth:.1f}-fold with p": growth > SATURATED}

    def judge(self, table: pd.DataFrame) -> Finding:
        if is_quadratic(table):
            return zero_distance(table, table.tv)
        slopes, points, sentences = [], [], []
        for n, grid in cells_by("n", table):
            distances = [cell.estimate(np.mean, "tv") for cell in grid]
            points += [
                cell.point("tv" if cell.p >= self.judged_from else "unjudged tv", distance)
                for cell, distance in zip(grid, distances, strict=True)
            ]
            points += [cell.point("p_G", cell.estimate(np.mean, "effective_dimension")) for cell in grid]
            skipped = sum(cell.p < self.judged_from for cell in grid)
            grid, distances = grid[skipped:], distances[skipped:]
            if len(grid) < 2:
                return undecided(f"Fewer than two values of p are {self.judged_from} or more.")
            slopes.append(slope([cell.p for cell in grid], distances))
            first, last = grid[0], grid[-1]
            sentences.append(
                f"At n = {n:,}, from p = {first.p} to {last.p:,}: p_G goes from {first.p_G:.1f} to "
                f"{last.p_G:.1f}, and the error from {distances[0]} to {distances[-1]}."
            )
        return combine(judge_exponent("p", slopes, 0, side="both"), reading=" ".join(sentences), points=points)
