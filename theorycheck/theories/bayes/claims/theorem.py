"""Bounds in the measured smoothness, with the constant 1. The rates in p_G and n follow from them if τ√n is bounded."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells
from theorycheck.engine.claim import Finding
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.judges import combine, judge_bound
from theorycheck.engine.panels import Scatter
from theorycheck.stats.estimate import ratio_of_means
from theorycheck.theories.bayes.claims.base import Claim
from theorycheck.theories.bayes.resolution import exactly_zero, is_quadratic


class TheoremClaim(Claim):
    labels: ClassVar[dict[str, tuple[str, str]]]  # of each measured column, and of its bound
    vacuous_from: ClassVar[float] = float("inf")

    @abstractmethod
    def bounds(self, table: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
        """On each measured column, row by row."""

    @abstractmethod
    def floor(self, rows: pd.DataFrame) -> float:
        """The least error that these rows can resolve."""

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        return []  # each cell is judged by itself

    @classmethod
    def panels(cls) -> tuple[Scatter, ...]:
        return tuple(
            Scatter(column, label, x="bound", x_label=bound, diagonal="bound, with constant 1")
            for column, (label, bound) in cls.labels.items()
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        if is_quadratic(table):
            return exactly_zero(table[list(self.labels)].max(axis=None), self.floor(table))
        parts, points, vacuous = [], [], 0
        for column, bounds in self.bounds(table).items():
            ratios = []
            for cell in cells(table.assign(bound=bounds)):
                floor, bound = self.floor(cell.rows), cell.rows.bound.mean()
                ratios.append(
                    cell.estimate(
                        lambda error, limit, floor=floor: ratio_of_means(error, limit + floor), column, "bound"
                    )
                )
                points.append(cell.point(column, cell.estimate(lambda error: error.mean(), column), bound=bound))
                vacuous += bound >= self.vacuous_from
            name = f", {self.labels[column][0]}" * (len(self.labels) > 1)
            parts.append(judge_bound(f"largest constant{name.replace(' error on', '')}", ratios, 1))
        worst = max(parts, key=lambda part: part.constant or 0)
        details = {"vacuous bounds": f"{vacuous} of {len(points)}"} if np.isfinite(self.vacuous_from) else {}
        return combine(*parts, sharpness=worst.sharpness, details=details, points=points)
