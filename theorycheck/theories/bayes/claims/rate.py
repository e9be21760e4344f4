"""A user's class for a claim statistic ≲ (p_G^k/n)^s. It supplies the statistics, and `Rate` judges them."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, axes_of
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.rate import Level, Rate
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.judges.comparisons import judge_zero
from theorycheck.engine.judges.outcomes import Judgement
from theorycheck.errors import InputError
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.base import DIMENSION_LABEL, Claim, Panel
from theorycheck.theories.bayes.columns.floors import is_quadratic, resolution
from theorycheck.theories.bayes.columns.table import MEASURED_AXES
from theorycheck.theories.bayes.definitions import premises_of

MEAN = "mean"


@dataclass(frozen=True)
class PowerBound:
    """The bound (p_G^k/n)^s, up to a constant.

    Parameters
    ----------
    dimension_power
        k.
    exponent
        s.

    Examples
    --------
    >>> tc.PowerBound(dimension_power=3, exponent=1 / 2)(n=6400, effective_dimension=4)
    0.1
    """

    dimension_power: float  # k
    exponent: float  # s

    def __call__(self, n: Array, effective_dimension: Array) -> Array:
        return (effective_dimension**self.dimension_power / n) ** self.exponent

    def rate(self, *names: str) -> Rate:
        """That the statistics with these names obey the bound, in the region where it is at most 1."""
        dimension = f"p_G**{float(self.dimension_power)!r}"
        formula = f"({dimension} / n)**{float(self.exponent)!r}"
        return Rate(names, formula, "upper", where=f"{dimension} <= n", along=["n", "p_G"])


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
    premises = premises_of("posterior", "bounded-tau")
    needs = {"n": 2}

    @abstractmethod
    def statistics(self, cell: Cell) -> dict[str, Estimate]:
        """Each must obey the bound. The one named MEAN is plotted, and gives the exponents."""

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        k, s = cls.bound.dimension_power, cls.bound.exponent
        return Panel(MEAN, cls.y_label, slope=-s), Panel(MEAN, cls.y_label, "p_G", DIMENSION_LABEL, "n", slope=k * s)

    def asymptotic_axes(self, evidence: Evidence) -> set[str]:
        return self.bound.rate(MEAN).asymptotic_axes(evidence)

    def case_labels(self, evidence: Evidence) -> list[Axes]:
        return self.bound.rate(MEAN).case_labels(evidence)

    def scope(self, evidence: Evidence) -> Evidence:
        return self.bound.rate(MEAN).scope(evidence)

    def judge(self, table: pd.DataFrame) -> Judgement:
        grid = Grid({axis: table[axis].unique().tolist() for axis in axes_of(table) if axis not in MEASURED_AXES})
        return self.assess(self.scope(Evidence.of(table, table, grid=grid, measured_axes=MEASURED_AXES)))

    def assess(self, evidence: Evidence) -> Judgement:
        with np.errstate(invalid="ignore"):  # an infinite statistic has no error
            measured = {cell: self.statistics(cell) for cell in evidence.drawn}
        if MEAN not in (names := list(measured[evidence.cells[0]])):
            raise InputError(f"the statistics of the claim {self.id!r} must include one named {MEAN!r}")
        if self.zero_if_quadratic and is_quadratic(evidence.table):
            return judge_zero((cell.axes, each[MEAN].value, resolution(cell.rows)) for cell, each in measured.items())

        def level(cell: Cell, estimate: Estimate) -> Level:
            bound = float(self.bound(np.float64(cell.n), np.float64(cell.p_G)))  # type: ignore[arg-type]
            is_lost = estimate.value <= resolution(cell.rows)
            return Level(cell=cell, estimate=estimate, formula=bound, ratio=estimate.scaled(1 / bound), is_lost=is_lost)

        rate = self.bound.rate(MEAN, *(name for name in names if name != MEAN))
        parts = rate.parts(names, {})
        judgements = [
            rate.judge_levels(part, [level(cell, each[part.label]) for cell, each in measured.items()], evidence)
            for part in parts
        ]
        return replace(rate.join(judgements, parts), panels=())
