"""One panel on one Axes, in whatever rcParams are in force."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from theorycheck.engine.panels import AnyPanel, FieldMap, Panel, PhaseDiagram
from theorycheck.reporting.charts import Chart
from theorycheck.reporting.field_maps import draw_field_map
from theorycheck.reporting.phase_diagram import draw_phase_diagram

MARKERS = "osD^PXh*<"  # so that the lines differ in grey print too; "v" is kept for upper limits
GUIDE_CLEARANCE = 1.6


@dataclass(frozen=True)
class Key:
    """Legend entries, by label."""

    lines: dict[str, Any]
    guides: dict[str, Any]


def draw_panel(ax: Axes, chart: Chart, panel: AnyPanel, colours: dict[str, int]) -> Key:
    """`colours` numbers the labels met so far in this figure, and gains the new ones."""
    points, key = chart.points[chart.points.statistic == panel.statistic], Key({}, {})
    if points.empty:
        ax.text(0.5, 0.5, chart.note if chart.points.empty else "no points", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[], ylabel=panel.y_label if isinstance(panel, Panel) else "")
        return key

    if isinstance(panel, FieldMap):
        draw_field_map(ax, chart.points, panel, chart.panels)
    elif isinstance(panel, PhaseDiagram):
        draw_phase_diagram(ax, points, panel)
    else:
        ax.set(xlabel=panel.x_label, ylabel=panel.y_label)
        ax.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
        lines = dict(_lines(chart, panel, points.sort_values(panel.x, kind="stable")))
        if chart.compares_experiments and panel.slope is not None:  # a lone point says nothing of a slope
            lines = {label: rows for label, rows in lines.items() if len(rows) > 1} or lines
        for label, rows in lines.items():
            index = (
                chart.experiments.index(label)
                if chart.compares_experiments
                else colours.setdefault(label, len(colours))
            )
            handle = _draw_line(ax, panel, rows, index)
            if label:
                key.lines[label.replace("$", r"\$") if chart.compares_experiments else label] = handle
        key.guides.update(_draw_guides(ax, panel, list(lines.values())))
    _label_sparsely(ax.xaxis, most=5)
    _label_sparsely(ax.yaxis, most=7)
    return key


def _lines(chart: Chart, panel: Panel, points: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """One experiment gets a line for each value of the series. Several get one each, at its last value."""
    for column, end in (panel.at_largest, "max"), (panel.at_smallest, "min"):
        if column:
            points = points[points[column] == points.groupby("experiment")[column].transform(end)]
    if chart.compares_experiments:
        for name in filter(set(points.experiment).__contains__, chart.experiments):
            rows = points[points.experiment == name]
            yield name, rows if panel.series is None else rows[rows[panel.series] == rows[panel.series].max()]
    elif panel.series is None:
        yield "", points
    else:
        for value, rows in points.groupby(panel.series):
            yield value if isinstance(value, str) else f"${panel.series} = {_number(value)}$", rows


def _draw_line(ax: Axes, panel: Panel, rows: pd.DataFrame, index: int) -> Any:
    x, y, low, high = rows[[panel.x, "value", "low", "high"]].to_numpy(float).T
    seen = y > 0 if panel.log_y else np.isfinite(y)
    if not seen.all():
        ax.plot(x[~seen], high[~seen], "v", color=f"C{index}", markerfacecolor="none")
    errors = np.abs([y - low, high - y])[:, seen]
    marker = MARKERS[index % len(MARKERS)]
    return ax.errorbar(x[seen], y[seen], errors, color=f"C{index}", marker=marker, capsize=1.5, elinewidth=0.7).lines[0]


def _draw_guides(ax: Axes, panel: Panel, lines: list[pd.DataFrame]) -> Iterator[tuple[str, Any]]:
    shown, ink = pd.concat(lines), mpl.rcParams["text.color"]
    x = shown[panel.x].to_numpy(float)
    if panel.slope is not None and np.ptp(x):
        # "≲" leaves the constant open, so the guide starts just above the lines. A slower one crosses it.
        starts = pd.concat([rows.head(1) for rows in lines])
        ends = np.array([x.min(), x.max()])
        height = GUIDE_CLEARANCE * (starts.value / starts[panel.x].to_numpy(float) ** panel.slope).max()
        slope = str(Fraction(panel.slope).limit_denominator(100)).replace("-", "−")
        yield f"bound's slope, {slope}", ax.plot(ends, height * ends**panel.slope, "--", color=ink)[0]
    if panel.reference is None:
        return
    for rows in lines if panel.reference_per_line else [shown]:
        curve = rows.reference.groupby(rows[panel.x].to_numpy(float)).mean()
        style = "_" if len(curve) == 1 else "--" if panel.slope is None and not panel.reference_per_line else ":"
        yield panel.reference, ax.plot(curve.index, curve, style, color=ink, markersize=12, zorder=3)[0]


def _label_sparsely(axis: Axis, most: int) -> None:
    if axis.get_scale() != "log":
        return
    low, high = axis.get_view_interval()
    axis.set_minor_locator(NullLocator())
    if high / low >= 100 or (high / low >= 10 and high >= 1e4):
        axis.set_major_locator(LogLocator(numticks=most))
        return
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high / low >= 6 else MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:g}")


def _number(value: float) -> str:
    if value < 10_000:
        return f"{value:g}"
    for base in (2, 10):
        if base ** (power := round(np.log(value) / np.log(base))) == value:
            return f"{base}^{{{power}}}"
    return f"{value:,.0f}".replace(",", r"\,")
