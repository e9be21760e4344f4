"""A rate: a statistic is of the order of a formula, whatever the constant."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.arrays import Array
from theorycheck.engine.claim import Finding
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.formulas.claim import FormulaClaim, FormulaText
from theorycheck.engine.formulas.expressions import Formula
from theorycheck.engine.formulas.typesetting import typeset
from theorycheck.engine.judges import MARGIN, combine, judge_exponent
from theorycheck.engine.panels import Panel
from theorycheck.engine.wording import quoted, signed, with_interval
from theorycheck.stats.estimate import Estimate, current_error_rate, error_rate
from theorycheck.stats.exponents import PowerLaw, geometric_mean, identifiable, local_exponents
from theorycheck.stats.statistics import STATISTICS, StatisticName
from theorycheck.stats.verdict import Side, Verdict, all_within

RELATIONS = {"both": r"\asymp", "upper": r"\lesssim", "lower": r"\gtrsim"}
BEND = 2  # a local exponent may stray this many tolerances
LONGEST_LABEL = 40  # of a formula on a figure's axis


class Rate(FormulaClaim):
    """The `statistic` of a column is of the order of a formula, up to a constant.

    Parameters
    ----------
    column
        A name that the simulator returns; "value" if it returns one number.
    formula
        Arithmetic in the axes and the returned columns.
    side
        "both" for ≍, "upper" for ≲, "lower" for ≳.
    statistic
        "mean", "rms" or "median", over a cell's replicates.
    tolerance
        On the exponent of statistic/formula in each axis.
    where
        A condition on the axes, such as "n >= 100". Other cells are not judged.
    name
        Of its table and its verdict. By default, the column's.
    breaks
        Marks a claim that is false on purpose, and says how.

    Examples
    --------
    >>> claim = tc.Rate("error", "s * log(p) / n")
    """

    kind: Literal["rate"] = "rate"
    formula: FormulaText
    side: Side
    statistic: StatisticName
    tolerance: float = Field(gt=0)

    def __init__(
        self,
        column: str,
        formula: str | float,
        side: Side = "both",
        statistic: StatisticName = "mean",
        tolerance: float = MARGIN,
        where: str | None = None,
        *,
        name: str | None = None,
        breaks: str | None = None,
    ) -> None:
        super().__init__(
            column=column, formula=formula, side=side, statistic=statistic, tolerance=tolerance,
            where=where, name=name, breaks=breaks,
        )  # fmt: skip

    @property
    def statement(self) -> str:
        return (
            f"The {self.statistic} of {quoted(self.column)} is ${RELATIONS[self.side]} {typeset(self.formula)}$ "
            f"{self.scope}, to within {self.tolerance:g} in the exponent of each axis."
        )

    def formulas(self) -> list[Formula]:
        return [Formula(self.formula)]

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        """Only a positive number has an exponent."""
        return [axis for axis in grid.listed if not _is_size(conditions[axis])]

    def judge(self, table: pd.DataFrame) -> Finding:
        statistic, levels, ratios, rows = STATISTICS[self.statistic], [], [], []
        for cell, values, formula in self.compared(self.formula, table):
            with np.errstate(all="ignore"):
                level, scale = statistic(values), statistic(formula)
                levels.append(cell.with_error(level))
                ratios.append(cell.with_error(level / scale))
            rows += [cell.point("level", levels[-1], formula=scale.value), cell.point("ratio", ratios[-1])]
        points = pd.DataFrame(rows)
        places = points[points.statistic == "level"].reset_index(drop=True)

        sizes = identifiable({axis: places[axis].to_numpy(float) for axis in self.axes if _is_size(places[axis])})
        if reason := self._obstacle(places, levels, sizes):
            panel = self.panel("level", self._label, self.varied(places)[0], points)
            largest = float(np.fmax.reduce([each.value for each in ratios]))
            finding = Finding(Verdict.INCONCLUSIVE, "no power law", reading=reason, points=points, panels=(panel,))
            return replace(finding, constant=largest if (places.formula > 0).all() else None)

        with error_rate(current_error_rate() / len(sizes)):  # any axis could raise a false alarm
            verdicts = [self._judge_axis(axis, sizes, levels, ratios).verdict for axis in sizes]
        parts = [self._judge_axis(axis, sizes, levels, ratios) for axis in sizes]
        parts = [
            replace(part, verdict=verdict) if part.verdict is Verdict.VIOLATED else part
            for part, verdict in zip(parts, verdicts, strict=True)
        ]
        least, most = (int(extreme([each.value for each in ratios])) for extreme in (np.argmin, np.argmax))
        typical = geometric_mean(ratios).value
        finding = combine(*parts, points=points.assign(reference=typical * points.formula.fillna(1)))
        return replace(
            finding,
            reading=f"Statistic/formula runs from {ratios[least]} at {self.place(places.loc[least].to_dict())} to "
            f"{ratios[most]} at {self.place(places.loc[most].to_dict())}. {finding.reading}",
            constant=ratios[most].value,
            panels=self._panels(next(iter(sizes)), points),
        )

    def _obstacle(self, places: pd.DataFrame, levels: list[Estimate], sizes: dict[str, Array]) -> str | None:
        for level, place in zip(levels, places.to_dict("records"), strict=True):
            if not (0 < level.value < np.inf and np.isfinite(level.stderr)):
                return f"A slope needs a positive statistic, but it is {level} at {self.place(place)}."
            if not 0 < place["formula"] < np.inf:
                return f"A slope needs a positive formula, but it is {place['formula']:g} at {self.place(place)}."
        return None if sizes else "A slope needs an axis with two or more positive values."

    def _judge_axis(
        self, axis: str, sizes: dict[str, Array], levels: list[Estimate], ratios: list[Estimate]
    ) -> Finding:
        exponent, growth = (PowerLaw(sizes, each).exponents[axis] for each in (levels, ratios))
        # A one-sided rate speaks of the far end: infinity, or 0 for a step or a bandwidth.
        shrinks = sizes[axis].min() * sizes[axis].max() < 1
        side: Side = self.side if self.side == "both" or not shrinks else "lower" if self.side == "upper" else "upper"
        claimed = exponent.value - growth.value
        fitted = judge_exponent(axis, [growth.shifted(claimed)], claimed, side=side, margin=self.tolerance)

        # The fit averages over the grid, and so would pass an error that first falls too fast and then stops.
        lines = [line[::-1] if shrinks else line for line in local_exponents(axis, sizes, ratios)]
        tested = [each for line in lines for each in (line if side == "both" else line[-1:])]
        bends = all_within(tested, BEND * self.tolerance, side) is Verdict.VIOLATED
        explanation = (
            f"As {axis} {'shrinks' if shrinks else 'grows'}, the formula has slope {signed(claimed, 3)}, and "
            f"statistic/formula {with_interval(growth, 3)}."
        )
        if lines and len(slopes := local_exponents(axis, sizes, levels)[0]) > 1:
            explanation += f" The statistic's local slopes: {', '.join(map(str, slopes))}."
        if fitted.verdict is not Verdict.HOLDS or bends:
            explanation += self._diagnosis(axis, lines, shrinks, bends)
        return replace(
            fitted,
            verdict=Verdict.VIOLATED if bends else fitted.verdict,
            measured=fitted.measured
            + (", not a power law" if bends and fitted.verdict is not Verdict.VIOLATED else ""),
            sharpness="" if bends and fitted.verdict is not Verdict.VIOLATED else fitted.sharpness,
            reading=explanation,
        )

    def _diagnosis(self, axis: str, lines: list[list[Estimate]], shrinks: bool, bends: bool) -> str:
        if not lines:
            return ""
        first, last = lines[0][0], lines[0][-1]
        change = abs(first.value) - abs(last.value)
        same_sign = first.value * last.value > 0 or abs(last.value) < self.tolerance + 2 * last.stderr
        if same_sign and change > max(self.tolerance / 2, np.hypot(first.stderr, last.stderr)):
            return (
                f" The slopes are still drifting towards the formula's, as a term of lower order or a missing "
                f"logarithm makes them: {'lower' if shrinks else 'raise'} the sizes of {axis} to tell which."
            )
        straight = all_within([each.shifted(-last.value) for each in lines[0]], self.tolerance) is not Verdict.VIOLATED
        return f" Statistic/formula is not a power law on these sizes of {axis}." if bends and not straight else ""

    @property
    def _label(self) -> str:
        return f"{self.statistic} of {self.column}"

    def _panels(self, axis: str, points: pd.DataFrame) -> tuple[Panel, ...]:
        collapsed = replace(
            self.panel("level", self._label, axis, points, log_x=True, log_y=True),
            x="formula",
            x_label=f"${typeset(self.formula)}$" if len(self.formula) <= LONGEST_LABEL else "value of the formula",
            reference="formula × fitted constant",
        )
        return collapsed, self.panel("ratio", f"{self._label} / formula", axis, points, log_x=True, log_y=False)


def _is_size(values: "pd.Series[float]") -> bool:
    return values.dtype.kind in "if" and bool((values > 0).all())
