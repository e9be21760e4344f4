"""A bound with all its constants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from theorycheck.arrays import Array
from theorycheck.engine.cells import Cell
from theorycheck.engine.claims.evidence import RESIDUE, Evidence, per_row
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.claims.figures import panel
from theorycheck.engine.claims.formula import FormulaClaim, Part, compared, contains_zero, rounding_of
from theorycheck.engine.claims.premises import FormulaText, Premise
from theorycheck.engine.claims.typesetting import subject_of, typeset
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.judges.comparisons import Comparison, judge_all, judge_every, with_constant
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, note, undecided
from theorycheck.stats.estimate import Estimate, current_error_rate, error_rate, proportion
from theorycheck.stats.statistics import StatisticName
from theorycheck.stats.verdict import Side

CERTAIN = "1.0"
RELATIONS = {"upper": r"\le", "lower": r"\ge", "both": "="}


@dataclass(frozen=True, eq=False, kw_only=True)
class Replicates:
    """Those of one cell, against their bounds."""

    cell: Cell
    chance: float  # the least with which each must obey its bound
    excess: Array  # how far each lies beyond what is allowed; negative within
    is_out: Array
    is_doubtful: Array  # its own error leaves that open
    has_residue: bool  # some meet a bound of 0 only but for rounding
    used: Estimate | None  # the share of the bound, at the quantile `chance`


class Bound(FormulaClaim):
    """A column is at most a formula, constant and all: in each replicate, or in a `statistic` over them.

    Parameters
    ----------
    column, formula, where, premises, name, breaks, **more
        As for `Rate`. A `column` that holds statistics is bounded in each cell, and not in each replicate.
    probability
        The least with which a replicate obeys the bound: a number, or a formula in the axes.
    statistic
        "mean", "rms" or "median", to bound that and not each replicate.
    side
        "upper" for at most, "lower" for at least, "both" for equal.
    tolerance
        By how much the bound may be missed, in the column's units.

    Examples
    --------
    >>> claim = tc.Bound("deviation", "t", probability="1 - exp(-2 * n * t**2)")
    >>> claim = tc.Bound("fdp", "pi0 * q", statistic="mean", side="both", tolerance=0.01)
    """

    is_cellwise = True

    kind: Literal["bound"] = "bound"
    probability: FormulaText
    statistic: StatisticName | None
    side: Side
    tolerance: float = Field(ge=0)

    def __init__(
        self,
        column: str | Sequence[str],
        formula: str | float | Sequence[str | float],
        probability: str | float = 1.0,
        statistic: StatisticName | None = None,
        where: str | None = None,
        *,
        side: Side = "upper",
        tolerance: float = 0.0,
        premises: Sequence[Premise] = (),
        name: str | None = None,
        breaks: str | None = None,
        **more: Any,
    ) -> None:
        super().__init__(
            column=column, formula=formula, probability=probability, statistic=statistic, where=where,
            side=side, tolerance=tolerance, premises=premises, name=name, breaks=breaks, **more,
        )  # fmt: skip

    @model_validator(mode="after")
    def _check_probability(self) -> Self:
        if self.statistic and self.probability != CERTAIN:
            raise ConfigError("probability", "has no meaning for a bound on a statistic")
        if not (probability := Formula(self.probability)).names and not 0 < probability({}) <= 1:
            raise ConfigError("probability", "must be above 0, and at most 1")
        return self

    def sentence(self, column: str, formula: str) -> str:
        chance = "" if self.probability == CERTAIN else f", with probability at least ${typeset(self.probability)}$"
        within = f", to within {self.tolerance:g}," if self.tolerance else ""
        return (
            f"{subject_of(column, self.statistic)} is ${RELATIONS[self.side]} {formula}${within} {self.extent}{chance}."
        )

    def other_formulas(self) -> list[Formula]:
        return [Formula(self.probability)]

    def check_part(self, part: Part) -> None:
        if part.subject.statistics and self.probability != CERTAIN:
            raise ConfigError("probability", "has no meaning for a bound on a statistic")
        if part.formula.statistics and not (self.statistic or part.subject.statistics):
            raise ConfigError("formula", "holds a statistic, which single replicates cannot be bounded by")

    def allows_zero(self, part: Part, evidence: Evidence) -> bool:
        return contains_zero(part.formula, evidence, self.tolerance, self.side)

    def judge_part(self, part: Part, evidence: Evidence) -> Judgement:
        is_summary = self.statistic or part.subject.statistics
        with np.errstate(all="ignore"):
            judgement = (self._judge_statistic if is_summary else self._judge_replicates)(part, evidence)
        if judgement.points.empty:
            return judgement
        labels = {
            self._exceedances(part): "share beyond the bound",
            part.ratio: f"{'statistic' if is_summary else 'largest' if self.probability == CERTAIN else 'quantile of'}"
            f"{'' if is_summary else ' value'} / bound",
            part.level: part.label if part.subject.statistics else f"{self.statistic or 'mean'} of {part.label}",
        }
        scales: dict[str, Any] = {self._exceedances(part): {"log_y": True}, part.ratio: {"log_y": False}}
        points, guide = judgement.points, {"reference": "bound", "reference_per_line": True}
        panels = [
            panel(name, label, evidence.varied()[0], points, evidence, **guide, **scales.get(name, {}))
            for name, label in labels.items()
            if name in set(points.statistic)
        ]
        return replace(judgement, panels=tuple(panels[:2]))

    def _judge_statistic(self, part: Part, evidence: Evidence) -> Judgement:
        statistic = self.statistic or "mean"
        subject, bound = part.subject.summarised(statistic), evidence.summary(part.formula, statistic)
        comparisons = [compared(subject, bound, evidence, cell, self.tolerance, self.side) for cell in evidence.cells]
        points, shares = [], []
        for cell in evidence.drawn:
            level, limit = evidence.estimate(subject, cell), evidence.value(bound, cell)
            points.append(cell.point(part.level, level, reference=limit, in_region=cell not in evidence.outside))
            if cell in evidence.outside:
                continue
            if np.isnan([level.value, limit]).any():
                return undecided(Reason.UNDEFINED, cell=cell.axes)
            if (share := self._share(subject, bound)) and (self.side == "both" or min(limit, level.value) >= 0 < limit):
                shares.append(evidence.estimate(share, cell))
                points += [cell.point(part.ratio, shares[-1], reference=1.0)] * (self.side != "both")
        label = part.label if part.subject.statistics or self.labels else f"{statistic} of {part.label}"
        # A bound beyond the range of its column says nothing.
        low, high = evidence.range_of(part.subject)
        vacuous = sum(each.allowed[0] <= low and high <= each.allowed[1] for each in comparisons)
        notes = (note(Reason.ABOVE_THE_RANGE, label=part.label, count=vacuous, cells=len(comparisons)),) * (vacuous > 0)
        return self._with_largest(combine(judge_all(label, comparisons), points=points, notes=notes), shares)

    def _judge_replicates(self, part: Part, evidence: Evidence) -> Judgement:
        measured = [self._replicates(part, evidence, cell) for cell in evidence.cells]
        for each in measured:
            if np.isnan(each.excess).any() or not each.chance <= 1:
                return undecided(Reason.UNDEFINED, cell=each.cell.axes)
            if 0 < each.chance < 1 and each.cell.is_exact:
                return undecided(Reason.NOT_RANDOM, cell=each.cell.axes)
        judged, points, tests = [each for each in measured if each.chance > 0], [], []
        for each in measured:
            cell, limit = each.cell, evidence.value(evidence.summary(part.formula, "mean"), each.cell)
            points.append(
                cell.point(part.level, evidence.estimate(part.subject.summarised("mean"), cell), reference=limit)
            )
            if 0 < each.chance < 1:
                tests.append(Comparison(proportion(each.is_out, cell.failed), (-np.inf, 1 - each.chance), cell.axes))
                points.append(cell.point(self._exceedances(part), tests[-1].estimate, reference=1 - each.chance))
            if each.used and self.side != "both":
                # The largest of a sample has no standard error, and must not pass for exact.
                points.append(
                    cell.point(part.ratio, each.used, reference=1.0) | ({"stderr": np.nan} if each.chance == 1 else {})
                )

        label = "" if isinstance(self.column, str) else part.label
        parts = [judge_all(f"share of {part.label} beyond the bound", tests)] if tests else []
        if certain := [each for each in judged if each.chance == 1]:
            worst = max(
                certain, key=lambda each: (each.is_out.any(), each.used.value if each.used else each.excess.max())
            )
            exceptions, count = sum(each.is_out.sum() for each in certain), sum(len(each.is_out) for each in certain)
            parts.append(judge_every(label, int(exceptions), count, worst.cell.axes))
            if not exceptions and (doubtful := [each for each in certain if each.is_doubtful.any()]):
                count = sum(int(each.is_doubtful.sum()) for each in doubtful)
                parts.append(undecided(Reason.IMPRECISE, count=count, cell=doubtful[0].cell.axes))
        vacuous = {"count": len(measured) - len(judged), "cells": len(measured)}
        if not judged:
            return combine(undecided(Reason.VACUOUS, **vacuous), points=points)
        notes = [note(Reason.VACUOUS, **vacuous)] * (vacuous["count"] > 0)
        if any(each.has_residue for each in judged):
            notes.append(note(Reason.TAKEN_AS_ZERO, residue=RESIDUE))
        judgement = combine(*parts, points=points, notes=tuple(notes))
        return self._with_largest(judgement, [each.used for each in judged if each.used])

    def _replicates(self, part: Part, evidence: Evidence, cell: Cell) -> Replicates:
        chance = float(per_row(Formula(self.probability).substituted(self.definitions(evidence.columns)), cell).mean())
        values, bounds = per_row(part.subject, cell), per_row(part.formula, cell)
        allowance = self.tolerance + rounding_of(bounds) + evidence.numerical_errors(part.subject, cell)

        def excess(low: Array, high: Array) -> Array:
            """Of values that lie between these two, at least."""
            above, below = np.where(low == bounds, 0, low - bounds), np.where(high == bounds, 0, bounds - high)
            return {"upper": above, "lower": below, "both": np.maximum(above, below)}[self.side] - allowance

        is_out = is_doubtful = excess(values, values) > 0
        if chance == 1:
            is_doubtful = excess(*evidence.intervals(part.subject, cell)[::-1]) > 0
            with error_rate(current_error_rate() / sum(len(each.rows) for each in evidence.cells)):
                is_out = excess(*evidence.intervals(part.subject, cell)) > 0

        used, share = None, self._share(part.subject, part.formula)
        if (
            share
            and 0 < chance <= 1
            and (self.side == "both" or ((bounds if self.side == "upper" else values) > 0).all())
        ):
            largest = Estimate(float(per_row(share, cell).max()), 0.0)
            used = largest if chance == 1 else evidence.estimate(share.summarised("quantile", chance), cell)
        return Replicates(
            cell=cell,
            chance=chance,
            excess=excess(values, values),
            is_out=is_out,
            is_doubtful=is_doubtful,
            has_residue=bool(np.any((bounds == 0) & (values != 0) & (np.abs(values) <= RESIDUE))),
            used=used,
        )

    def _share(self, subject: Formula, bound: Formula) -> Formula | None:
        """How much of what the claim allows is used. It is above 1 where the claim fails."""
        if self.side == "both":
            return (subject - bound).applied("abs") / Formula(repr(self.tolerance)) if self.tolerance else None
        return subject / bound if self.side == "upper" else bound / subject

    def _with_largest(self, judgement: Judgement, shares: list[Estimate]) -> Judgement:
        if not shares:
            return judgement
        largest = with_constant(judgement, max(shares, key=lambda each: np.nan_to_num(each.value, nan=-np.inf)))
        return replace(largest, sharpness=None) if self.side == "both" else largest

    def _exceedances(self, part: Part) -> str:
        return "exceedances" if isinstance(self.column, str) else f"exceedances of {part.label}"
