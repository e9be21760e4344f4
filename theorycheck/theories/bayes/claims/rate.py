"""Claims of the form statistic ≲ (p_G^k/n)^s."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell, cells
from theorycheck.engine.claim import Finding, Looseness
from theorycheck.engine.wording import signed, with_interval
from theorycheck.errors import InputError
from theorycheck.stats.estimate import Estimate, ratio_of_means
from theorycheck.stats.exponents import geometric_mean, local_slopes
from theorycheck.stats.rates import PowerBound, Rate, judge_rate
from theorycheck.stats.verdict import Verdict, jointly
from theorycheck.theories.bayes.claims.base import DIMENSION_LABEL, Claim, Panel
from theorycheck.theories.bayes.premises import scaled_smoothness_growth
from theorycheck.theories.bayes.resolution import exactly_zero, is_quadratic, resolution

MEAN = "mean"
UPPER_QUANTILE = "90% quantile"
NOTABLE_DRIFT = 0.02  # of p_G with n


class RateClaim(Claim):
    bound: ClassVar[PowerBound]
    y_label: ClassVar[str]
    zero_if_quadratic: ClassVar[bool] = False  # whether a quadratic log-likelihood makes the statistic vanish
    needs = {"n": 2}

    @abstractmethod
    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        """Each must obey the bound. The one named MEAN is plotted, and gives the exponents."""

    def floor(self, rows: pd.DataFrame) -> float:
        """The least value of the statistic that these rows can resolve."""
        return resolution(rows)

    def abscissae(self, cell: Cell) -> dict[str, float]:
        """More columns for the panels to plot against."""
        return {}

    def remarks(self, points: pd.DataFrame) -> list[str]:
        """More sentences for the reading."""
        return []

    def looseness(self, corner: Cell) -> tuple[Looseness, ...]:
        """For a bound that also has an explicit form."""
        return ()

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        k, s = cls.bound.dimension_power, cls.bound.exponent
        return Panel(MEAN, cls.y_label, slope=-s), Panel(MEAN, cls.y_label, "p_G", DIMENSION_LABEL, "n", slope=k * s)

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        growth = scaled_smoothness_growth(conditions)
        return {growth: True} if growth else {}

    def judge(self, table: pd.DataFrame) -> Finding:
        grid = list(cells(table))
        measured = [self.statistics(cell) for cell in grid]
        if MEAN not in measured[0]:
            raise InputError(f"the statistics of the claim {self.id!r} must include one named {MEAN!r}")
        means = [statistics[MEAN] for statistics in measured]
        floors = [self.floor(cell.rows) for cell in grid]
        if self.zero_if_quadratic and is_quadratic(table):
            return exactly_zero(max(mean.value for mean in means), max(floors))

        points = pd.DataFrame(
            cell.point(name, estimate, **self.abscissae(cell))
            for cell, statistics in zip(grid, measured, strict=True)
            for name, estimate in statistics.items()
        )
        unresolved = sum(
            not all(estimate.value > floor and np.isfinite(estimate.stderr) for estimate in statistics.values())
            for statistics, floor in zip(measured, floors, strict=True)
        )
        if unresolved:
            reading = f"It is lost in numerical error or noise in {unresolved} cells: lower n, or draw more."
            return Finding(Verdict.INCONCLUSIVE, "no power law", "", reading, points)

        n, p_g = np.array([[cell.n, cell.p_G] for cell in grid]).T
        rates = {name: judge_rate(self.bound, n, p_g, [each[name] for each in measured]) for name in measured[0]}
        sentences = [self._edges(rates), _local_slopes(grid, means, rates[MEAN]), *self.remarks(points)]
        slopes = [f"slope in {name}: {with_interval(each, 3)}" for name, each in rates[MEAN].exponents.items()]
        doubtful = [
            f"{name}: {rate.verdict}" for name, rate in rates.items() if rate.verdict is not rates[MEAN].verdict
        ]
        return Finding(
            jointly(rate.verdict for rate in rates.values()),
            "; ".join([*slopes, *doubtful]),
            self._sharpness(rates[MEAN]),
            " ".join(sentences),
            points,
            rates[MEAN].exponents,
            self.looseness(grid[-1]),
        )

    @property
    def _diagonal(self) -> str:
        return f"n = p_G^{self.bound.dimension_power:g}".removesuffix("^1").replace("^2", "²").replace("^3", "³")

    def _edges(self, rates: dict[str, Rate]) -> str:
        parts = []
        for name, rate in rates.items():
            part = f"{with_interval(rate.size_edge.growth, 3)} in n"
            if rate.dimension_edge:
                part += f" and {with_interval(rate.dimension_edge.growth)} along {self._diagonal}"
            parts.append(part if name == MEAN else f"{part} for the {name}")
        untested = "" if rates[MEAN].dimension_edge else " This grid cannot test the dependence on p_G."
        return f"Divided by the bound, it grows with exponent {'; '.join(parts)}.{untested}"

    def _sharpness(self, rate: Rate) -> str:
        in_size = rate.size_edge.sharpness
        if rate.dimension_edge is None:
            return f"{in_size} " + ("in n" if abs(rate.drift) < NOTABLE_DRIFT else f"along p_G ∝ n^{rate.drift:.2f}")
        # Only where the exponent of n is attained is the second edge a statement about p_G alone.
        where = "in p_G" if in_size == "sharp" else f"along {self._diagonal}"
        return f"{in_size} in n, {rate.dimension_edge.sharpness} {where}"


class RemainderClaim(RateClaim):
    """|remainder| ≲ √(p_G/n) × scale on a set of high probability. Each replicate gives its `remainder` and `scale`."""

    bound = PowerBound(dimension_power=1, exponent=1 / 2)
    zero_if_quadratic = True

    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        return {
            MEAN: cell.estimate(_mean_size, "remainder", "scale"),
            UPPER_QUANTILE: cell.estimate(_upper_quantile, "remainder", "scale"),
        }


def _mean_size(remainder: Array, scale: Array) -> float:
    return ratio_of_means(np.abs(remainder), scale)


def _upper_quantile(remainder: Array, scale: Array) -> float:
    # Discrete data can hit their mean exactly, and then both are zero.
    return float(np.quantile(np.abs(remainder) / np.where(scale > 0, scale, np.inf), 0.9))


def _local_slopes(grid: list[Cell], means: list[Estimate], rate: Rate) -> str:
    if len(grid) < len({cell.n for cell in grid}) * len({cell.p for cell in grid}):
        return ""  # along paths, averages over p are not comparable from one n to the next
    parts = []
    for size in ("n", "p")[: len(rate.exponents)]:
        sizes = sorted({getattr(cell, size) for cell in grid})
        levels = [
            geometric_mean([mean for cell, mean in zip(grid, means, strict=True) if getattr(cell, size) == value])
            for value in sizes
        ]
        slopes = ", ".join(f"{signed(slope.value, 3)} ± {slope.stderr:.3f}" for slope in local_slopes(sizes, levels))
        parts.append(f"in {size}: {slopes}")
    return f"Local slopes {'; '.join(parts)}."
