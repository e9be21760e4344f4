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
from matplotlib.ticker import LogLocator, NullLocator

from theorycheck.claims.base import Panel
from theorycheck.reporting.charts import Chart

MARKERS = "osD^PXh*"  # so that the lines differ in grey print too; "v" is kept for upper limits
GUIDE_CLEARANCE = 1.6


@dataclass(frozen=True)
class Key:
    """Legend entries, by label."""

    lines: dict[str, Any]
    guides: dict[str, Any]


def draw_panel(ax: Axes, chart: Chart, panel: Panel) -> Key:
    ax.set(xlabel=panel.x_label, ylabel=panel.y_label)
    lines, key = list(_lines(chart, panel)), Key({}, {})
    if not lines:
        ax.text(0.5, 0.5, chart.note if chart.points.empty else "no points", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        return key

    ax.set(xscale="log", yscale="log" if panel.log_y else "linear")
    for label, index, rows in lines:
        handle = _draw_line(ax, panel, rows, index)
        if label:
            key.lines[label] = handle
    shown = pd.concat([rows for *_, rows in lines]).sort_values(panel.x)
    ink = mpl.rcParams["text.color"]
    if panel.slope is not None and shown[panel.x].nunique() > 1:
        # "≲" leaves the constant open, so the guide has the bound's slope, at a height just clear of the points.
        ends = shown[panel.x].to_numpy(float)[[0, -1]]
        height = GUIDE_CLEARANCE * (shown.value / shown[panel.x].astype(float) ** panel.slope).max()
        slope = str(Fraction(panel.slope).limit_denominator(100)).replace("-", "−")
        (key.guides[f"bound's slope, {slope}"],) = ax.plot(ends, height * ends**panel.slope, "--", color=ink)
    if panel.reference is not None:
        curve = shown.groupby(panel.x).reference.mean()
        style = "_" if len(curve) == 1 else "--" if panel.slope is None else ":"
        (key.guides[panel.reference],) = ax.plot(curve.index.to_numpy(float), curve, style, color=ink)
    _label_sparsely(ax.xaxis, most=5)
    _label_sparsely(ax.yaxis, most=7)
    return key


def _lines(chart: Chart, panel: Panel) -> Iterator[tuple[str, int, pd.DataFrame]]:
    """(label, colour number, points). One experiment gets a line for each value of the series; several, one each."""
    points = chart.points[chart.points.statistic == panel.statistic]
    if points.empty:
        return
    if panel.series not in {"p", None} and panel.x != "p_G":
        points = points[points.p == points.groupby("experiment").p.transform("max")]
    if chart.compares_experiments:
        for name, rows in points.groupby("experiment", sort=False):
            last = rows if panel.series is None else rows[rows[panel.series] == rows[panel.series].max()]
            yield name.replace("$", r"\$"), chart.experiments.index(name), last
    elif panel.series is None:
        yield "", len(MARKERS) - 1, points  # a colour that no series in a neighbouring panel has
    else:
        for index, (value, rows) in enumerate(points.groupby(panel.series)):
            yield f"${panel.series} = {_whole_number(int(value))}$", index, rows


def _draw_line(ax: Axes, panel: Panel, rows: pd.DataFrame, index: int) -> Any:
    rows = rows.sort_values(panel.x)
    x, y, low, high = rows[[panel.x, "value", "low", "high"]].to_numpy(float).T
    seen = y > 0 if panel.log_y else np.isfinite(y)
    if not seen.all():
        ax.plot(x[~seen], high[~seen], "v", color=f"C{index}", markerfacecolor="none")
    errors = np.abs([y - low, high - y])[:, seen]
    marker = MARKERS[index % len(MARKERS)]
    return ax.errorbar(x[seen], y[seen], errors, color=f"C{index}", marker=marker, capsize=1.5, elinewidth=0.7).lines[0]


def _label_sparsely(axis: Axis, most: int) -> None:
    if axis.get_scale() != "log":
        return
    low, high = axis.get_view_interval()
    axis.set_minor_locator(NullLocator())
    if high / low < 100:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
    else:
        axis.set_major_locator(LogLocator(numticks=most))


def _whole_number(value: int) -> str:
    if value > 10_000 and value.bit_count() == 1:
        return f"2^{{{value.bit_length() - 1}}}"
    return f"{value:,}".replace(",", r"\,") if value >= 10_000 else str(value)
