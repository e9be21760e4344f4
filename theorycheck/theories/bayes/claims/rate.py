"""Claims of the form statistic ≲ (p_G^k/n)^s."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell, cells
from theorycheck.engine.claim import Finding, Looseness
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.wording import signed
from theorycheck.errors import InputError
from theorycheck.stats.estimate import Estimate, ratio_of_means
from theorycheck.stats.exponents import identifiable, local_exponents
from theorycheck.stats.verdict import Verdict, jointly
from theorycheck.theories.bayes.claims.base import DIMENSION_LABEL, Claim, Panel
from theorycheck.theories.bayes.claims.power_bound import PowerBound
from theorycheck.theories.bayes.premises import scaled_smoothness_growth
from theorycheck.theories.bayes.resolution import exactly_zero, is_quadratic, resolution

MEAN = "mean"
UPPER_QUANTILE = "90% quantile"


class RateClaim(Claim):
    """A `Claim` that some statistics are of the order of `bound`, judged and drawn like the shipped rates.

    A subclass also sets `bound`, a `PowerBound`, and `y_label`. Instead of `judge` it has `statistics(cell)`, which
    returns estimates by name; one must be named "mean". It sets `zero_if_quadratic = True` if they must vanish in a
    Gaussian model.

    Examples
    --------
    >>> class Fisher(tc.RateClaim):
    ...     id, title, formula = "own-fisher", "Fisher's expansion", "p_G^2/n"
    ...     statement, y_label = "The error is the score, up to this.", "squared remainder"
    ...     bound = tc.PowerBound(dimension_power=2, exponent=1)
    ...
    ...     def measure(self, sample):
    ...         return sample.rows(gap=np.sum((sample.whitened_error - sample.whitened_score) ** 2, axis=1))
    ...
    ...     def statistics(self, cell):
    ...         return {"mean": cell.estimate(np.mean, "gap")}
    >>> [panel.x for panel in Fisher().panels()]
    ['n', 'p_G']
    """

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

    def details(self, points: pd.DataFrame) -> dict[str, str]:
        """More columns for the appendix."""
        return {}

    def looseness(self, corner: Cell) -> tuple[Looseness, ...]:
        """For a bound that also has an explicit form."""
        return ()

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        k, s = cls.bound.dimension_power, cls.bound.exponent
        return Panel(MEAN, cls.y_label, slope=-s), Panel(MEAN, cls.y_label, "p_G", DIMENSION_LABEL, "n", slope=k * s)

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        """The prior's strength enters the bound through p_G."""
        strength = grid.inputs(["prior.precision", "prior.smoothness"])
        return [axis for axis in super().case_axes(grid, conditions) if axis not in strength]

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        growth = scaled_smoothness_growth(conditions)
        return {growth: True} if growth else {}

    def judge(self, table: pd.DataFrame) -> Finding:
        grid = list(cells(table))
        with np.errstate(invalid="ignore"):  # an infinite statistic has no error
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
        n, p_g = np.array([[cell.n, cell.p_G] for cell in grid]).T
        with np.errstate(invalid="ignore", divide="ignore"):
            bounds = self.bound(n, p_g)
        # A distance saturates at 1 beyond the region, which would flatten its slope.
        inside = np.flatnonzero(bounds <= 1)
        points["in_region"] = np.repeat(bounds <= 1, len(measured[0]))
        closest = int(np.argmax(np.nan_to_num([each.value for each in means] / bounds, nan=-np.inf)))
        constant = means[closest].scaled(1 / bounds[closest])
        known: dict[str, Any] = {"points": points, "constant": constant.value, "constant_stderr": constant.stderr}
        if infinite := sum(np.isposinf(means[place].value) for place in inside):
            explanation = "It reaches a point where the likelihood is zero, so no constant bounds it."
            measure = f"infinite in {infinite} of {len(grid)} cells"
            return Finding(Verdict.VIOLATED, measure, "too strong", explanation, **known)
        unresolved = sum(
            not all(each.value > floors[place] and np.isfinite(each.stderr) for each in measured[place].values())
            for place in inside
        )
        if unresolved or len(set(n[inside])) < 2:
            explanation = (
                f"It is lost in numerical error or noise in {unresolved} cells: lower n, or draw more."
                if unresolved
                else "Fewer than two values of n have a cell in the bound's region."
            )
            return Finding(Verdict.INCONCLUSIVE, "no power law", reading=explanation, **known)

        parts = {
            name: self.bound.judge(n[inside], p_g[inside], [measured[place][name] for place in inside])
            for name in measured[0]
        }
        main, others = parts[MEAN], {name: part for name, part in parts.items() if name != MEAN}
        growths = [main.reading, *(f"{name}: {part.reading}" for name, part in others.items())]
        details = {
            "exponent of statistic/bound": "; ".join(growths),
            "local slopes": _local_slopes(grid, means),
            "cells fitted": f"{len(inside)} of {len(grid)}",
        }
        sentences = [
            "" if "p_G" in main.exponents else "The cells that are fitted cannot test the dependence on p_G.",
            "Most of p_G counts auxiliary coordinates, which inflates a slope in it unless they grow with p."
            * any(cell.p_G > 2 * cell.p for cell in grid),
        ]
        differing = [f"{name}: {part.verdict}" for name, part in others.items() if part.verdict is not main.verdict]
        return replace(
            main,
            verdict=jointly(part.verdict for part in parts.values()),
            measured="; ".join([main.measured, *differing]),
            reading=" ".join(filter(None, sentences)),
            details=details | self.details(points),
            looseness=self.looseness(grid[-1]),
            **known,
        )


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


def _local_slopes(grid: list[Cell], means: list[Estimate]) -> str:
    axes = pd.DataFrame(cell.axes for cell in grid).drop(columns="p_G").select_dtypes("number")
    sizes = identifiable({axis: values.to_numpy(float) for axis, values in axes.items() if (values > 0).all()})
    parts = [
        f"in {axis}: " + ", ".join(f"{signed(each.value, 3)} ± {each.stderr:.3f}" for each in lines[0])
        for axis in sizes
        if (lines := local_exponents(axis, sizes, means))
    ]
    return "; ".join(parts)
