"""A limit: a mean comes within a stated distance of a formula."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from theorycheck.engine.claim import Finding
from theorycheck.engine.formulas.claim import FormulaClaim, FormulaText
from theorycheck.engine.formulas.expressions import Formula
from theorycheck.engine.formulas.typesetting import typeset
from theorycheck.engine.judges import combine, judge_limit
from theorycheck.engine.wording import quoted
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.statistics import mean


class Limit(FormulaClaim):
    """The mean of a column ends within `tolerance` of a formula, as the first axis grows.

    Parameters
    ----------
    column, formula, where, name, breaks
        As for `Rate`.
    tolerance
        In the column's units. It applies at the largest value of the first numeric axis, for each value of the others.

    Examples
    --------
    >>> claim = tc.Limit("inflation", 1.499, tolerance=0.03)
    """

    kind: Literal["limit"] = "limit"
    formula: FormulaText
    tolerance: float = Field(gt=0)

    def __init__(
        self,
        column: str,
        formula: str | float,
        tolerance: float,
        where: str | None = None,
        *,
        name: str | None = None,
        breaks: str | None = None,
    ) -> None:
        super().__init__(column=column, formula=formula, tolerance=tolerance, where=where, name=name, breaks=breaks)

    @property
    def statement(self) -> str:
        return (
            f"As the first axis grows, the mean of {quoted(self.column)} comes within {self.tolerance:g} of "
            f"${typeset(self.formula)}${f', {self.scope}' if self.where else ''}."
        )

    def formulas(self) -> list[Formula]:
        return [Formula(self.formula)]

    def judge(self, table: pd.DataFrame) -> Finding:
        growing = next((axis for axis in self.axes if table[axis].dtype.kind in "if"), None)
        lines: dict[tuple[object, ...], list[tuple[str, Estimate]]] = {}  # the cells come in increasing order
        points = []
        for cell, values, formula in self.compared(self.formula, table):
            others = tuple(cell.axes[axis] for axis in self.axes if axis != growing)
            with np.errstate(all="ignore"):
                lines.setdefault(others, []).append((self.place(cell.axes), cell.with_error(mean(values - formula))))
                points.append(cell.point("level", cell.with_error(mean(values)), reference=formula.mean()))
        worst = max(lines.values(), key=lambda line: abs(line[-1][1].value))
        frame = pd.DataFrame(points)
        label, x = f"mean of {self.column}", growing or self.axes[0]
        return combine(
            judge_limit("final gap", [line[-1][1] for line in lines.values()], 0, self.tolerance),
            reading=f"The mean less the formula is {', '.join(f'{gap} at {place}' for place, gap in worst)}.",
            points=frame,
            constant=abs(worst[-1][1].value) / self.tolerance,
            panels=(self.panel("level", label, x, frame, reference="claimed limit", reference_per_line=True),),
        )
