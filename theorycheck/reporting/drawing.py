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

from theorycheck.engine.formulas.typesetting import symbol
from theorycheck.engine.panels import AnyPanel, FieldMap, Panel, PhaseDiagram, Scatter
from theorycheck.errors import InputError, unknown
from theorycheck.reporting.charts import Chart
from theorycheck.reporting.field_maps import draw_field_map
from theorycheck.reporting.phase_diagram import draw_phase_diagram
from theorycheck.reporting.scatter import draw_scatter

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
        ax.text(
            0.5,
            0.5,
            chart.note if chart.points.empty else "no points",
            parse_math=False,
            ha="center",
            transform=ax.transAxes,
        )
        ax.set(xticks=[], yticks=[], ylabel=panel.y_label if isinstance(panel, Panel) else "")
        return key

    if isinstance(panel, FieldMap):
        draw_field_map(ax, chart.points, panel, chart.panels)
    elif isinstance(panel, Scatter):
        key = Key(*draw_scatter(ax, points, panel, colours))
    elif isinstance(panel, PhaseDiagram):
        draw_phase_diagram(ax, points, panel)
    else:
        if missing := [name for name in (panel.x, *np.atleast_1d(panel.series or [])) if name not in points]:
            raise InputError(f"in the figure of {chart.name}, {unknown('column', str(missing[0]), list(points))}")
        ax.set(xlabel=panel.x_label, ylabel=panel.y_label)
        ax.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
        if points[panel.x].dtype.kind not in "iuf":
            places, labels = pd.factorize(points[panel.x])
            points = points.assign(**{panel.x: places})
            ax.set_xticks(range(len(labels)), list(map(str, labels)), parse_math=False)
            ax.set_xlim(-0.5, len(labels) - 0.5)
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
            yield name, list(_series(points[points.experiment == name], panel, chart.axes).values())[-1]
    else:
        yield from _series(points, panel, chart.axes).items()


def _series(points: pd.DataFrame, panel: Panel, axes: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    """By their labels. Beside the panel's own series, any axis splits a line that would double back."""
    columns = [panel.series] if isinstance(panel.series, str) else list(panel.series or ())
    if panel.x in axes and points[panel.x].nunique() > 1:  # a series that follows from x would leave lone points
        columns = [each for each in columns if points[each].nunique() == 1 or not _is_constant(points, each, panel.x)]
    known = points.dropna(axis="columns")
    if "case" in known and points.case.nunique() > 1:
        columns += [axis for axis in axes if axis in known and axis != panel.x and _is_constant(points, axis, "case")]
    for axis in axes:
        if axis in known and points.duplicated([panel.x, *columns]).any() and not _is_constant(points, axis, panel.x):
            columns.append(axis)
    columns = [each for each in dict.fromkeys(columns) if each == panel.series or points[each].nunique() > 1]
    if not columns:
        return {"": points}
    return {", ".join(map(_label, columns, values)): rows for values, rows in points.groupby(columns, dropna=False)}


def _is_constant(points: pd.DataFrame, column: str, within: str) -> bool:
    return bool(points.groupby(within)[column].nunique().max() <= 1)


def _label(column: str, value: Any) -> str:
    if isinstance(value, str):
        return value.replace("$", r"\$")
    return (
        f"${symbol(column)}$ = {value}"
        if isinstance(value, bool | np.bool_)
        else f"${symbol(column)} = {_number(value)}$"
    )


def _draw_line(ax: Axes, panel: Panel, rows: pd.DataFrame, index: int) -> Any:
    x, y, low, high = rows[[panel.x, "value", "low", "high"]].to_numpy(float).T
    seen = y > 0 if panel.log_y else np.isfinite(y)
    if panel.log_y and not seen.all():
        ax.plot(x[~seen], high[~seen], "v", color=f"C{index}", markerfacecolor="none")
    if "in_region" in rows and (outside := rows.in_region.eq(False).to_numpy() & seen).any():
        ax.plot(
            x[outside], y[outside], MARKERS[index % len(MARKERS)], color=f"C{index}", markerfacecolor="white", zorder=4
        )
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
    if panel.band is not None:
        width = shown.band.min()
        yield panel.band, ax.axhspan(-width, width, color=ink, alpha=0.1, linewidth=0)
    column = panel.reference if panel.reference in shown else "reference"
    if panel.reference is None or column not in shown:
        return
    for rows in lines if panel.reference_per_line else [shown]:
        curve = rows[column].groupby(rows[panel.x].to_numpy(float)).mean()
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
    if not value >= 10_000:
        return f"{value:g}"
    for base in (2, 10):
        if base ** (power := round(np.log(value) / np.log(base))) == value:
            return f"{base}^{{{power}}}"
    return f"{value:,.0f}".replace(",", r"\,")
