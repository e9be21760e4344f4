"""A limit: a statistic comes within a stated distance of a formula."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import Cell
from theorycheck.engine.claims.asymptotics import Along, Directions, acting_through, check_along, directions_of
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.figures import panel
from theorycheck.engine.claims.formula import FormulaClaim, Part, compared, contains_zero
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.claims.typesetting import quoted, subject_of
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.judges.comparisons import judge_all
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.stats.estimate import Estimate


class Limit(FormulaClaim):
    """The mean of a column, or another statistic, ends within `tolerance` of a formula.

    Parameters
    ----------
    column, formula, where, premises, name, breaks, **more
        As for `Rate`.
    tolerance
        In the column's units. It applies at the far end of `along`, for each value of the other axes.
    along
        The axis that grows, as "n"; or that shrinks, as "h -> 0"; or a list of them.

    Examples
    --------
    >>> claim = tc.Limit("inflation", 1.499, tolerance=0.03)
    >>> claim = tc.Limit("var(value)", 1, 0.02, along="h -> 0")
    """

    kind: Literal["limit"] = "limit"
    tolerance: float = Field(gt=0)
    along: Along | None

    def __init__(
        self,
        column: str | Sequence[str],
        formula: str | float | Sequence[str | float],
        tolerance: float,
        where: str | None = None,
        *,
        along: str | Sequence[str] | None = None,
        premises: Sequence[Premise] = (),
        name: str | None = None,
        breaks: str | None = None,
        **more: Any,
    ) -> None:
        super().__init__(
            column=column, formula=formula, tolerance=tolerance, where=where,
            along=along, premises=premises, name=name, breaks=breaks, **more,
        )  # fmt: skip

    def sentence(self, column: str, formula: str) -> str:
        ways = [
            f"{quoted(axis)} {'grows' if sign > 0 else 'shrinks'}" for axis, sign in directions_of(self.along).items()
        ]
        return (
            f"{subject_of(column, 'mean')} comes within {self.tolerance:g} of ${formula}$ "
            f"{'as ' + ' and '.join(ways) if ways else 'in the limit'}{f', {self.extent}' if self.where else ''}."
        )

    def mentions(self) -> set[str]:
        return super().mentions() | set(directions_of(self.along))

    def check_grid(self, grid: Grid, measured_axes: Collection[str]) -> None:
        super().check_grid(grid, measured_axes)
        check_along(self.along, grid, measured_axes)

    def allows_zero(self, part: Part, evidence: Evidence) -> bool:
        return contains_zero(part.formula, evidence, self.tolerance, "both")

    def judge_part(self, part: Part, evidence: Evidence) -> Judgement:
        subject, target = part.subject.summarised("mean"), evidence.summary(part.formula, "mean")
        first = [axis for axis in evidence.grid.listed if evidence.grid.is_numeric(axis)][:1]
        directions = directions_of(self.along) or dict.fromkeys(first, 1)
        ends = [line[-1] for line in _lines(directions, evidence)]
        comparisons = [compared(subject, target, evidence, cell, self.tolerance, "both") for cell in ends]
        gaps = [each.estimate.shifted(-sum(each.allowed) / 2) for each in comparisons]
        largest = max(gaps, key=lambda each: abs(each.value))

        label = part.label if part.subject.statistics else f"mean of {part.label}"
        points = pd.DataFrame(
            cell.point(part.level, evidence.estimate(subject, cell), reference=evidence.value(target, cell))
            for cell in evidence.cells
        )
        x, guide = (
            next(iter(directions), evidence.varied()[0]),
            {"reference": "claimed limit", "reference_per_line": True},
        )
        return combine(
            judge_all(label, comparisons),
            constant=Estimate(abs(largest.value), largest.stderr).scaled(1 / self.tolerance),
            points=points,
            panels=(panel(part.level, label, x, points, evidence, **guide),),
        )


def _lines(directions: Directions, evidence: Evidence) -> list[list[Cell]]:
    """The cells that differ only in these axes, each in the order in which it nears the limit."""
    lines: dict[tuple[object, ...], list[Cell]] = {}
    for cell, others in zip(evidence.cells, evidence.apart_from(acting_through(directions, evidence)), strict=True):
        lines.setdefault(tuple(others.values()), []).append(cell)

    def progress(cell: Cell) -> list[float]:
        return [
            float(cell.axes[axis]) if sign > 0 else -abs(float(cell.axes[axis]))
            for axis, sign in sorted(directions.items())
        ]

    return [sorted(line, key=progress) for line in lines.values()]
