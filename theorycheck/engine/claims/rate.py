"""A rate: a statistic is of the order of a formula, whatever the constant."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, Cell, Value
from theorycheck.engine.claims.asymptotics import (
    Along,
    Directions,
    acting_through,
    agreed,
    check_along,
    directions_of,
    edges,
    readings,
)
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.claims.figures import panel
from theorycheck.engine.claims.formula import FormulaClaim, Part
from theorycheck.engine.claims.leading_terms import LeadingTerms
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.claims.typesetting import quoted, subject_of, typeset
from theorycheck.engine.config.grid import WHERE, Grid
from theorycheck.engine.judges.comparisons import MARGIN, REASONS, judge_zero
from theorycheck.engine.judges.growth import judge_growth
from theorycheck.engine.judges.outcomes import Judgement, Reason, Sharpness, combine, note, settled, undecided
from theorycheck.engine.panels import Panel
from theorycheck.stats.estimate import Estimate, Limits
from theorycheck.stats.exponents import PowerLaw, geometric_mean, local_exponents
from theorycheck.stats.statistics import StatisticName
from theorycheck.stats.verdict import Side, Verdict, jointly

RELATIONS = {"both": r"\asymp", "upper": r"\lesssim", "lower": r"\gtrsim"}
SIGNS: dict[int, Value] = {-1: "negative", 0: 0, 1: "positive"}
ROUNDING_ERRORS = 1e-17, 1e-14  # their sizes, in numbers near 1
LONGEST_LABEL = 40  # of a formula on a figure's axis


@dataclass(frozen=True, eq=False, kw_only=True)
class Level:
    """A statistic in one cell, beside its formula."""

    cell: Cell
    estimate: Estimate
    formula: float
    ratio: Estimate
    is_lost: bool  # in numerical error
    extremes: Limits | None = None  # of the ratio, if replicates have failed


class Rate(FormulaClaim):
    """A statistic is of the order of a formula, up to a constant.

    Parameters
    ----------
    column
        A name that the simulator returns, which is "value" if it returns one number; or a formula in such names. That
        may hold statistics of a cell, as "quantile(abs(error), 0.99)" does. Or a list of these, which must all hold.
    formula
        Arithmetic in the axes and the returned columns. For a list of columns it may be a list too.
    side
        "both" for ≍, "upper" for ≲, "lower" for ≳.
    statistic
        "mean", "rms" or "median", over a cell's replicates, where `column` holds no statistic itself.
    tolerance
        On the exponent of statistic/formula in each axis.
    where
        A condition. One on the axes, such as "p <= n", selects cells, and a one-sided rate is judged along the edges
        of that region. One on columns selects replicates.
    along
        The axis that grows, as "n"; or that shrinks, as "h -> 0"; or a list of them. Every other axis makes cases, each
        with a constant of its own. By default the rate is in all numeric axes, and those of whole numbers grow. If the
        direction of another matters, the verdict is `inconclusive`.
    premises
        A list of `Premise`. They file the verdict as met, unproven or failed.
    name
        Of its table and its verdict. By default, the column's.
    breaks
        Marks a claim that is false on purpose, and says how.
    **more
        The keys with which a shipped claim is described and drawn, such as `title` and `figure`.

    Examples
    --------
    >>> claim = tc.Rate("error", "s * log(p) / n")
    >>> claim = tc.Rate("abs(mean(error))", "h**2", side="upper", along="h -> 0")
    """

    kind: Literal["rate"] = "rate"
    side: Side
    statistic: StatisticName
    tolerance: float = Field(gt=0)
    along: Along | None

    def __init__(
        self,
        column: str | Sequence[str],
        formula: str | float | Sequence[str | float],
        side: Side = "both",
        statistic: StatisticName = "mean",
        tolerance: float = MARGIN,
        where: str | None = None,
        *,
        along: str | Sequence[str] | None = None,
        premises: Sequence[Premise] = (),
        name: str | None = None,
        breaks: str | None = None,
        **more: Any,
    ) -> None:
        super().__init__(
            column=column, formula=formula, side=side, statistic=statistic, tolerance=tolerance,
            where=where, along=along, premises=premises, name=name, breaks=breaks, **more,
        )  # fmt: skip

    def sentence(self, column: str, formula: str) -> str:
        axes = " and ".join(map(quoted, directions_of(self.along))) or "each axis"
        return (
            f"{subject_of(column, self.statistic)} is ${RELATIONS[self.side]} {formula}$ {self.extent}, "
            f"to within {self.tolerance:g} in the exponent of {axes}."
        )

    def mentions(self) -> set[str]:
        return super().mentions() | set(directions_of(self.along))

    def least_values(self, grid: Grid) -> Mapping[str, int]:
        return {axis: 2 for axis in directions_of(self.along) if axis in grid.axes}

    def check_grid(self, grid: Grid, measured_axes: Collection[str]) -> None:
        super().check_grid(grid, measured_axes)
        check_along(self.along, grid, measured_axes)

    def moving_axes(self, evidence: Evidence) -> list[str]:
        """Those in which the rate is stated. A measured axis that it names takes the place of those it stands for."""
        if self.along:
            return list(directions_of(self.along))
        named, grid = self.mentions(), evidence.grid
        measured = [axis for axis in evidence.measured_axes if axis in named]
        replaced = acting_through(measured, evidence) - named
        return [*(axis for axis in grid.listed if grid.is_numeric(axis) and axis not in replaced), *measured]

    def asymptotic_axes(self, evidence: Evidence) -> set[str]:
        return acting_through(self.moving_axes(evidence), evidence)

    def case_labels(self, evidence: Evidence) -> list[Axes]:
        """A slope joins only values of one sign, so the sign of a moving axis makes cases too."""
        axes = self.moving_axes(evidence)
        listed = [axis for axis in axes if axis in evidence.grid.axes]
        return [
            {**others, **{axis: SIGNS[int(np.sign(float(cell.axes[axis])))] for axis in listed}}
            for cell, others in zip(evidence.cells, evidence.apart_from(acting_through(axes, evidence)), strict=True)
        ]

    def scope(self, evidence: Evidence) -> Evidence:
        """A lone cell, as at p = 0 beside p = 10 and 100, has no slope and says nothing."""
        axes = [axis for axis in self.moving_axes(evidence) if axis in evidence.grid.axes]
        is_beside = any(_has_a_slope(evidence.grid.values(axis)) and (evidence.along(axis) <= 0).all() for axis in axes)
        evidence = super().scope(evidence)
        if is_beside and len(evidence.cells) == 1:
            return replace(evidence, cells=[], outside=frozenset(evidence.drawn))
        return evidence

    def allows_zero(self, part: Part, evidence: Evidence) -> bool:
        return self.side != "lower"

    def judge_part(self, part: Part, evidence: Evidence) -> Judgement:
        subject, formula = part.subject.summarised(self.statistic), evidence.summary(part.formula, self.statistic)

        def level(cell: Cell) -> Level:
            estimate, scale = evidence.estimate(subject, cell), evidence.value(formula, cell)
            with np.errstate(all="ignore"):
                ratio = (
                    evidence.estimate(subject / formula, cell)
                    if formula.statistics
                    else estimate.scaled(float(np.divide(1, scale)))
                )
            is_lost = any(
                np.abs(cell.values[name]).mean() <= floor for name, floor in evidence.floors(subject, cell).items()
            )
            return Level(
                cell=cell,
                estimate=estimate,
                formula=scale,
                ratio=ratio,
                is_lost=is_lost,
                extremes=evidence.extremes(subject / formula, cell) if cell.failed else None,
            )

        return self.judge_levels(part, [level(cell) for cell in evidence.drawn], evidence)

    def judge_levels(self, part: Part, levels: list[Level], evidence: Evidence) -> Judgement:
        """There is one for each cell that is drawn. Those outside the claim's region are not judged."""
        inside = [each for each in levels if each.cell not in evidence.outside]
        # Where both are 0, as they may be at p = 0, any constant serves.
        telling = [each for each in inside if each.formula or each.estimate.value or each.cell.failed]
        if telling:
            judgement = self._obstacle(telling) or self._judge_slopes(
                part, telling, replace(evidence, cells=[each.cell for each in telling])
            )
        else:
            judgement = judge_zero((each.cell.axes, 0.0, 0.0) for each in inside)
        points = pd.DataFrame(
            each.cell.point(name, estimate, formula=each.formula, in_region=each.cell not in evidence.outside)
            for each in levels
            for name, estimate in ((part.level, each.estimate), (part.ratio, each.ratio))
        )
        if judgement.exponents:
            typical = geometric_mean([each.ratio for each in telling]).value
            points["reference"] = typical * points.formula.where(points.statistic == part.level, 1)
        ratios = [each for each in inside if not np.isnan(each.ratio.value) and each.formula]
        worst = max(ratios, key=lambda each: each.ratio.value * (-1 if self.side == "lower" else 1), default=None)
        return replace(
            judgement,
            checks=tuple(replace(each, label=part.label) for each in judgement.checks),
            constant=max((each.ratio for each in ratios), key=lambda each: each.value, default=None),
            extreme=(worst.cell.axes, worst.ratio) if worst else None,
            points=points,
            panels=self._panels(part, judgement, points, evidence),
        )

    def join(self, judgements: list[Judgement], parts: list[Part]) -> Judgement:
        """The first part gives the exponents; one with a formula of its own adds its own. The worst gives the cell."""
        first, exponents = judgements[0], dict(judgements[0].exponents)
        for part, judgement in list(zip(parts, judgements, strict=True))[1:] if isinstance(self.formula, tuple) else ():
            exponents |= {f"{axis}_{part.label}": each for axis, each in judgement.exponents.items()}
        verdict = jointly(each.verdict for each in judgements)
        worst = next(each for each in judgements if each.verdict is verdict)
        own: dict[str, Any] = {"extreme": worst.extreme, "notes": worst.notes, "details": worst.details}
        if self.labels and isinstance(self.formula, str):  # several statistics of one error: the first is its measure
            own["constant"] = first.constant
        return combine(*judgements, exponents=exponents, **own)

    def _obstacle(self, levels: list[Level]) -> Judgement | None:
        infinite = [each for each in levels if np.isinf(each.estimate.value) and np.isposinf(each.ratio.value)]
        if infinite and self.side != "lower":
            facts = {"count": len(infinite), "cells": len(levels), "cell": infinite[0].cell.axes}
            return replace(settled(Verdict.VIOLATED, Reason.INFINITE, **facts), sharpness=Sharpness.TOO_STRONG)
        if lost := [each for each in levels if each.is_lost]:
            return undecided(Reason.NUMERICAL_ERROR, count=len(lost), cell=lost[0].cell.axes)
        # In a single cell that may be chance, and the noise in its level is wide in any case.
        unbounded = [each for each in levels if each.estimate.weakness and np.isinf(each.estimate.interval()).any()]
        if (weakness := unbounded[0].estimate.weakness if unbounded else None) and 2 * len(unbounded) >= len(levels):
            return undecided(REASONS[weakness], cell=unbounded[0].cell.axes)
        for each in levels:
            if not (0 < each.ratio.value < np.inf and np.isfinite(each.ratio.stderr)):
                return undecided(Reason.NOT_POSITIVE, level=each.estimate, formula=each.formula, cell=each.cell.axes)
        return None

    def _judge_slopes(self, part: Part, levels: list[Level], evidence: Evidence) -> Judgement:
        axes, named = self.moving_axes(evidence), self.mentions()
        for axis in [axis for axis in axes if axis in named and axis in evidence.grid.listed]:
            if len(values := evidence.grid.values(axis)) > 1 and not _has_a_slope(values):
                return undecided(Reason.NO_SLOPE_ACROSS_ZERO, axis=axis)
        if not (sizes := evidence.sizes(axes)):
            return undecided(Reason.NO_SIZE)
        region = self._region(sizes, evidence)
        terms = LeadingTerms(evidence.summary(part.formula, self.statistic), sizes, evidence)

        def judged(directions: Directions) -> Judgement:
            ways = edges(sizes, directions, region, evidence, self.tolerance)
            if not ways:
                return undecided(Reason.NO_SIZE)
            tested = {axis for each in ways for axis in each.direction}
            untested = [axis for axis in axes if axis in named and axis not in tested and evidence.along(axis).all()]
            notes = tuple(note(Reason.UNTESTED_AXIS, axis=axis) for axis in untested)
            whole = judge_growth([_law(sizes, levels)] * len(ways), ways, self.side)
            if whole.verdict is not Verdict.HOLDS and (crossovers := terms.crossovers()):
                # The ratio also moves while one term of the formula takes over from another, and that does not last.
                ways = edges(sizes, directions, region, evidence, self.tolerance, crossovers)
                far = judge_growth(
                    [_law(sizes, levels, terms.shares(each.direction)) for each in ways], ways, self.side
                )
                is_milder = whole.verdict is Verdict.VIOLATED and far.verdict is not Verdict.VIOLATED
                whole = far if is_milder or far.verdict is Verdict.HOLDS else whole
            return replace(whole, notes=notes)

        possible = [directions_of(self.along)] if self.along else readings(sizes, evidence)
        judgement = agreed([(each, judged(each)) for each in possible])
        estimates = [each.estimate.scaled(np.sign(each.formula)) for each in levels]
        least, most = (extreme(levels, key=lambda each: each.ratio.value) for extreme in (min, max))
        ends = {"least": least.ratio, "first": least.cell.axes, "most": most.ratio, "last": most.cell.axes}
        if judgement.verdict is Verdict.VIOLATED and ROUNDING_ERRORS[0] < abs(most.estimate.value) < ROUNDING_ERRORS[1]:
            doubt = undecided(Reason.MAY_BE_ROUNDING, cell=most.cell.axes, level=most.estimate.value)
            judgement = (
                judgement if evidence.columns or self.side == "lower" else replace(judgement, checks=doubt.checks)
            )
        listed = evidence.sizes(filter(evidence.grid.is_numeric, evidence.grid.listed))
        slopes = {axis: lines[0] for axis in listed if (lines := local_exponents(axis, listed, estimates))}
        return replace(
            judgement,
            exponents=PowerLaw(sizes, estimates).exponents,
            notes=(*judgement.notes, note(Reason.RATIO_RANGE, **ends)),
            details={"local slopes": slopes},
        )

    def _region(self, axes: Collection[str], evidence: Evidence) -> list[Formula]:
        """The conditions that bound it: the claim's, and those by which the grid ties these axes together."""
        if self.side == "both":
            return []
        own, trimming = self.condition(evidence.columns), Formula(evidence.grid.table.get(WHERE) or "1")
        tying = [each for each in trimming.conjuncts() if set(each.names) <= set(axes)]
        return [*(own.conjuncts() if own else ()), *tying]

    def _panels(self, part: Part, judgement: Judgement, points: pd.DataFrame, evidence: Evidence) -> tuple[Panel, ...]:
        label = part.label if part.subject.statistics else f"{self.statistic} of {part.label}"
        if not judgement.exponents:
            return (panel(part.level, label, evidence.varied()[0], points, evidence),)
        axis, is_positive = next(iter(judgement.exponents)), bool((points.formula > 0).all())
        text = part.formula.text
        collapsed = replace(
            panel(part.level, label, axis, points, evidence, log_x=is_positive, log_y=is_positive),
            x="formula",
            x_label=f"${typeset(text)}$" if len(text) <= LONGEST_LABEL else "value of the formula",
            reference="formula × fitted constant",
        )
        return collapsed, panel(part.ratio, f"{label} / formula", axis, points, evidence, log_y=False)


def _law(sizes: Mapping[str, Array], levels: list[Level], shares: Array | None = None) -> PowerLaw:
    """That of the statistic over its formula, or over these shares of it."""
    factors = np.ones(len(levels)) if shares is None else 1 / shares
    extremes = np.array([each.extremes or (each.ratio.value,) * 2 for each in levels]) * factors[:, None]
    return PowerLaw(sizes, [each.ratio.scaled(factor) for each, factor in zip(levels, factors, strict=True)], extremes)


def _has_a_slope(values: Sequence[Value]) -> bool:
    signs = np.sign(np.array(values, dtype=float))
    return bool(max(np.sum(signs > 0), np.sum(signs < 0)) > 1)
