"""The panels of a claim that is a formula: its kind's, or those that it states itself."""

import ast
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from theorycheck.engine.cells import POINT_COLUMNS
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.claims.typesetting import label_of
from theorycheck.engine.judges.outcomes import Judgement
from theorycheck.engine.panels import Panel, Scatter

MOST_PANELS = 6


def panel(statistic: str, y_label: str, x: str, points: pd.DataFrame, evidence: Evidence, **more: Any) -> Panel:
    """Against an axis, with a line for each value of the others."""
    shown = points[points.statistic == statistic]
    scales: dict[str, Any] = {"log_x": _is_wide(shown[x]), "log_y": _is_wide(shown.value)}
    series = tuple(axis for axis in evidence.varied() if axis != x)
    return Panel(statistic, y_label.replace("$", r"\$"), x, label_of(x), series, **scales | more)


def with_figure(
    judgement: Judgement,
    figure: Sequence[Panel | Scatter],
    own: Collection[str],
    evidence: Evidence,
    definitions: Mapping[str, ast.expr],
) -> Judgement:
    """A stated panel's `statistic`, `x` and `curve` are formulas, unless they name the judge's `own` points."""
    points, grid = judgement.points, evidence.drawn
    if not figure or points.empty:
        return replace(judgement, panels=judgement.panels[:MOST_PANELS])

    def summary(text: str) -> Formula:
        return evidence.summary(Formula(text).substituted(definitions), "mean")

    more = [
        cell.point(text, evidence.estimate(summary(text), cell))
        for text in dict.fromkeys(each.statistic for each in figure if each.statistic not in {*own, *points.statistic})
        for cell in grid
    ]
    texts = [
        text
        for each in figure
        for text in (each.x, getattr(each, "curve", each.x))
        if text not in {*points, *POINT_COLUMNS}
    ]
    places = pd.DataFrame(
        dict(cell.axes) | {text: evidence.value(summary(text), cell) for text in dict.fromkeys(texts)} for cell in grid
    )
    points = pd.concat([points, pd.DataFrame(more)], ignore_index=True).merge(places, how="left", on=evidence.axes)
    return replace(judgement, points=points, panels=tuple(_labelled(each, evidence) for each in figure))


def _labelled(stated: Panel | Scatter, evidence: Evidence) -> Panel | Scatter:
    known = evidence.columns.get(stated.x)
    return replace(stated, x_label=stated.x_label or (known and known.label) or label_of(stated.x))


def _is_wide(values: pd.Series[Any]) -> bool:
    """Whether they call for a logarithmic scale."""
    return values.dtype.kind in "if" and bool(0 < 4 * values.min() <= values.max())
