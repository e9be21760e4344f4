"""A limit: a statistic comes within a stated distance of a formula."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.cells import Cell
from theorycheck.engine.claims.asymptotics import (
    Along,
    Directions,
    acting_through,
    agreed,
    check_along,
    directions_of,
    readings,
)
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.figures import panel
from theorycheck.engine.claims.formula import FormulaClaim, Part, compared, contains_zero
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.claims.typesetting import quoted, subject_of
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.judges.comparisons import Comparison, judge_all
from theorycheck.engine.judges.outcomes import Judgement, Note, Reason, combine, note
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import PowerLaw
from theorycheck.stats.trends import Trend
from theorycheck.stats.verdict import Verdict

# The slopes at which a gap is still closing: in any case; and if it does not level off, as 1/log n does not.
SLOWEST_POWER, SLOWEST = -1 / 4, -0.075


class Limit(FormulaClaim):
    """The mean of a column, or another statistic, ends within `tolerance` of a formula.

    Parameters
    ----------
    column, formula, where, premises, name, breaks, **more
        As for `Rate`.
    tolerance
        In the column's units. It applies at the far end of `along`, for each value of the other axes.
    along
        The axis that grows, as "n"; or that shrinks, as "h -> 0"; or a list of them. Without it, there is a
        verdict only if every numeric axis gives the same one.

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

    def asymptotic_axes(self, evidence: Evidence) -> set[str]:
        return acting_through(directions_of(self.along) or evidence.grid.listed, evidence)

    def allows_zero(self, part: Part, evidence: Evidence) -> bool:
        return contains_zero(part.formula, evidence, self.tolerance, "both")

    def judge_part(self, part: Part, evidence: Evidence) -> Judgement:
        subject, target = part.subject.summarised("mean"), evidence.summary(part.formula, "mean")
        label = part.label if part.subject.statistics else f"mean of {part.label}"
        comparisons = {
            cell: compared(subject, target, evidence, cell, self.tolerance, "both") for cell in evidence.cells
        }
        possible = [directions_of(self.along)] if self.along else _all_readings(evidence)
        judgement = agreed([(each, self._judge_ends(label, comparisons, each, evidence)) for each in possible])

        points = pd.DataFrame(
            cell.point(part.level, evidence.estimate(subject, cell), reference=evidence.value(target, cell))
            for cell in evidence.cells
        )
        x = next(iter(possible[-1]), evidence.varied()[0])
        drawn = panel(part.level, label, x, points, evidence, reference="claimed limit", reference_per_line=True)
        return combine(judgement, points=points, panels=(drawn,))

    def _judge_ends(
        self, label: str, comparisons: Mapping[Cell, Comparison], directions: Directions, evidence: Evidence
    ) -> Judgement:
        lines, gaps = _lines(directions, evidence), {cell: _gap(each) for cell, each in comparisons.items()}
        ends = [comparisons[line[-1]] for line in lines]
        largest = max((gaps[line[-1]] for line in lines), key=lambda each: abs(each.value))
        constant = Estimate(abs(largest.value), largest.stderr).scaled(1 / self.tolerance)
        judgement = replace(judge_all(label, ends), constant=constant)
        if judgement.verdict is not Verdict.VIOLATED:
            return judgement
        violated = [line for line, end in zip(lines, ends, strict=True) if end.verdict(len(ends)) is Verdict.VIOLATED]
        causes = [_closing_in(line, gaps, directions) for line in violated]
        if not all(causes):
            return judgement
        return replace(judgement, checks=(replace(judgement.checks[0], verdict=Verdict.INCONCLUSIVE, cause=causes[0]),))


def _all_readings(evidence: Evidence) -> list[dict[str, int]]:
    """Each numeric axis by itself, and all together."""
    axes = sorted(
        axis for axis in evidence.grid.listed if evidence.grid.is_numeric(axis) and np.ptp(evidence.along(axis))
    )
    together = readings(axes, evidence) if len(axes) != 1 else []
    return [each for axis in axes for each in readings([axis], evidence)] + together


def _gap(comparison: Comparison) -> Estimate:
    return comparison.estimate.shifted(-sum(comparison.allowed) / 2)


def _closing_in(line: list[Cell], gaps: Mapping[Cell, Estimate], directions: Directions) -> Note | None:
    """A gap that still falls like a power or a logarithm may yet vanish."""
    end, sign = line[-1], np.sign(gaps[line[-1]].value)
    for axis, direction in directions.items():
        own = [
            cell for cell in line if all(cell.axes[other] == end.axes[other] for other in directions if other != axis)
        ]
        own = list(takewhile(lambda cell, axis=axis: sign * gaps[cell].value > 0 and cell.axes[axis], own[::-1]))  # type: ignore[misc]
        if len(own) < 2 or not np.isfinite(gaps[end].stderr):
            continue
        law = PowerLaw({axis: [abs(float(cell.axes[axis])) for cell in own]}, [gaps[cell].scaled(sign) for cell in own])
        overall, trend = law.contrast({axis: direction}), Trend.of(law, {axis: direction}, axis)
        last = law.combined(trend.last) if trend else overall
        is_slow = trend is not None and last.value < SLOWEST and trend.shortfall(-1).low <= 0
        if overall.high < 0 and (last.value < SLOWEST_POWER or is_slow):
            return note(Reason.CLOSING_IN, axis=axis, cell=end.axes, slope=last)
    return None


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
