"""A bound with all its constants."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from theorycheck.engine.claim import Finding, undecided
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.formulas.claim import FormulaClaim, FormulaText
from theorycheck.engine.formulas.expressions import Formula
from theorycheck.engine.formulas.typesetting import typeset
from theorycheck.engine.judges import combine, judge_bound, judge_every, judge_probability, with_share
from theorycheck.engine.wording import quoted
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.statistics import STATISTICS, StatisticName, mean, quantile

ROUNDING = 1e-12  # relative: a bound that is attained exactly must not fail by its last digits
CERTAIN = "1.0"


class Bound(FormulaClaim):
    """A column is at most a formula, constant and all: in each replicate, or in a `statistic` over them.

    Parameters
    ----------
    column, formula, where, name, breaks
        As for `Rate`.
    probability
        The least with which a replicate obeys the bound: a number, or a formula in the axes.
    statistic
        "mean", "rms" or "median", to bound that and not each replicate.

    Examples
    --------
    >>> claim = tc.Bound("deviation", "t", probability="1 - exp(-2 * n * t**2)")
    """

    kind: Literal["bound"] = "bound"
    formula: FormulaText
    probability: FormulaText
    statistic: StatisticName | None

    def __init__(
        self,
        column: str,
        formula: str | float,
        probability: str | float = 1.0,
        statistic: StatisticName | None = None,
        where: str | None = None,
        *,
        name: str | None = None,
        breaks: str | None = None,
    ) -> None:
        super().__init__(
            column=column, formula=formula, probability=probability, statistic=statistic,
            where=where, name=name, breaks=breaks,
        )  # fmt: skip

    @model_validator(mode="after")
    def _check_probability(self) -> Self:
        if self.statistic and self.probability != CERTAIN:
            raise ConfigError("probability", "has no meaning for a bound on a statistic")
        if not (probability := Formula(self.probability)).names and not 0 < probability({}) <= 1:
            raise ConfigError("probability", "must be above 0, and at most 1")
        return self

    @property
    def statement(self) -> str:
        subject = f"The {self.statistic} of" if self.statistic else "Each replicate's"
        chance = "" if self.probability == CERTAIN else f", with probability at least ${typeset(self.probability)}$"
        return rf"{subject} {quoted(self.column)} is $\le {typeset(self.formula)}$ {self.scope}{chance}."

    def formulas(self) -> list[Formula]:
        return [Formula(self.formula), Formula(self.probability)]

    def judge(self, table: pd.DataFrame) -> Finding:
        chances = self.evaluated(self.probability, table)
        if np.isnan(self.evaluated(self.formula, table)).any() or not (chances <= 1).all():
            return undecided("In some replicate the formula is not a number, or the probability is above 1.")
        with np.errstate(all="ignore"):
            finding, points = self._judge_statistic(table) if self.statistic else self._judge_replicates(table)
        frame, x = pd.DataFrame(points), self.varied(table)[0]
        labels = {
            "level": f"{self.statistic or 'mean'} of {self.column}",
            "exceedances": "share above the bound",
            "ratio": f"{self.statistic or ('largest' if self.probability == CERTAIN else 'quantile of')} value / bound",
        }
        panels = tuple(
            self.panel(name, labels[name], x, frame, reference="bound", reference_per_line=True, **scale)
            for name, scale in (("exceedances", {"log_y": True}), ("ratio", {"log_y": False}), ("level", {}))
            if name in set(frame.statistic)
        )[:2]
        ratios = frame[frame.statistic == "ratio"].to_dict("records")
        if not ratios:
            return combine(finding, points=frame, panels=panels)
        worst = max(ratios, key=lambda each: each["value"])
        explanation = f"The {labels['ratio']} reaches {worst['value']:.3g}, at {self.place(worst)}. {finding.reading}"
        finding = with_share(finding, Estimate(worst["value"], worst["stderr"]), (worst["low"], worst["high"]))
        return combine(finding, points=frame, panels=panels, reading=explanation.strip())

    def _judge_statistic(self, table: pd.DataFrame) -> tuple[Finding, list[dict[str, Any]]]:
        statistic, excesses, points = STATISTICS[self.statistic or "mean"], [], []
        for cell, values, formula in self.compared(self.formula, table):
            level, bound = statistic(values), statistic(formula)
            excesses.append(cell.with_error(level - bound).shifted(-ROUNDING * abs(bound.value)))
            points.append(cell.point("level", cell.with_error(level), reference=bound.value))
            if bound.value > 0:
                points.append(cell.point("ratio", cell.with_error(level / bound), reference=1.0))
        return judge_bound("largest excess", excesses, 0), points

    def _judge_replicates(self, table: pd.DataFrame) -> tuple[Finding, list[dict[str, Any]]]:
        certain, tests, points, vacuous = [], [], [], 0
        for cell, values, bounds in self.compared(self.formula, table):
            chance = float(self.evaluated(self.probability, cell.rows).mean())
            exceeds = pd.Series(values > bounds + ROUNDING * np.nan_to_num(np.abs(bounds)))
            points.append(cell.point("level", cell.with_error(mean(values)), reference=bounds.mean()))
            if chance <= 0:
                vacuous += 1
                continue
            if chance == 1:
                certain.append(exceeds)
            else:
                tests.append((exceeds, 1 - chance))
                points.append(cell.share("exceedances", exceeds, reference=1 - chance))
            if (bounds > 0).all():
                ratios = values / bounds
                reached = Estimate(ratios.max(), np.nan) if chance == 1 else cell.with_error(quantile(ratios, chance))
                limits = {"low": reached.value, "high": reached.value} if chance == 1 else {}
                points.append(cell.point("ratio", reached, reference=1.0, **limits))
        parts = [judge_every(np.concatenate(certain), np.nan)] if certain else []
        parts += [judge_probability("closest share", tests)] if tests else []
        note = f"The probability is not above 0, and so the bound vacuous, in {vacuous} cells." if vacuous else ""
        return combine(*parts or [undecided("")], reading=note, constant=None, sharpness=""), points
