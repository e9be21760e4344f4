"""One panel on one Axes, in whatever rcParams are in force."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from theorycheck.engine.claims.typesetting import label_of
from theorycheck.engine.panels import AnyPanel, FieldMap, Panel, PhaseDiagram, Scatter
from theorycheck.errors import InputError, unknown
from theorycheck.reporting.figures.charts import Chart
from theorycheck.reporting.figures.field_maps import draw_field_map
from theorycheck.reporting.figures.guides import draw_guides
from theorycheck.reporting.figures.phase_diagram import draw_phase_diagram
from theorycheck.reporting.figures.scatter import draw_scatter

MARKERS = "osD^PXh*<"  # so that the lines differ in grey print too; "v" is kept for upper limits
DODGE = 1.1  # points between neighbouring lines, so that none hides another
WIDEST_DODGE = 5.0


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
        ax.set(xlabel=panel.x_label, ylabel=panel.y_label, title=panel.title)
        ax.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
        if points[panel.x].dtype.kind not in "iuf":
            places, labels = pd.factorize(points[panel.x])
            points = points.assign(**{panel.x: places})
            ax.set_xticks(range(len(labels)), list(map(str, labels)), parse_math=False)
            ax.set_xlim(-0.5, len(labels) - 0.5)
        lines = dict(_lines(chart, panel, points.sort_values(panel.x, kind="stable")))
        if chart.compares_experiments and panel.slope is not None:  # a lone point says nothing of a slope
            lines = {label: rows for label, rows in lines.items() if len(rows) > 1} or lines
        spread = min(DODGE * (len(lines) - 1), WIDEST_DODGE)
        for (label, rows), shift in zip(lines.items(), np.linspace(-spread / 2, spread / 2, len(lines)), strict=True):
            index = (
                chart.experiments.index(label)
                if chart.compares_experiments
                else colours.setdefault(label, len(colours))
            )
            handle = _draw_line(ax, panel, rows, index, shift)
            if label:
                key.lines[label.replace("$", r"\$") if chart.compares_experiments else label] = handle
        key.guides.update(draw_guides(ax, panel, list(lines.values())))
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
    if panel.x not in axes:  # a line runs along one axis only
        columns += [axis for axis in axes if axis in known and axis not in columns and known[axis].nunique() > 1][1:]
    columns = [each for each in dict.fromkeys(columns) if each == panel.series or points[each].nunique() > 1]
    if not columns:
        return {"": points}
    return {
        ", ".join(map(_label, columns, values, strict=True)): rows
        for values, rows in points.groupby(columns, dropna=False)
    }


def _is_constant(points: pd.DataFrame, column: str, within: str) -> bool:
    return bool(points.groupby(within)[column].nunique().max() <= 1)


def _label(column: str, value: Any) -> str:
    if isinstance(value, str):
        return value.replace("$", r"\$")
    return f"{label_of(column)} = {value if isinstance(value, bool | np.bool_) else _number(value)}"


def _draw_line(ax: Axes, panel: Panel, rows: pd.DataFrame, index: int, shift: float) -> Any:
    """It is moved sideways by `shift` points on the page. Its data stay as they are."""
    x, y, low, high = rows[[panel.x, "value", "low", "high"]].to_numpy(float).T
    seen, before = np.isfinite(y) & (y > 0 if panel.log_y else True), set(ax.get_children())
    colour, marker = f"C{index}", MARKERS[index % len(MARKERS)]
    if panel.log_y and (y <= 0).any():
        ax.plot(x[y <= 0], high[y <= 0], "v", color=colour, markerfacecolor="none")
    if "in_region" in rows and (outside := rows.in_region.eq(False).to_numpy() & seen).any():
        ax.plot(x[outside], y[outside], marker, color=colour, markerfacecolor="white", zorder=4)
    errors = np.abs([y[seen] - low[seen], high[seen] - y[seen]])
    line = ax.errorbar(x[seen], y[seen], errors, color=colour, marker=marker, capsize=1.5, elinewidth=0.7).lines[0]
    for artist in set(ax.get_children()) - before:
        artist.set_transform(ax.transData + ScaledTranslation(shift / 72, 0, ax.figure.dpi_scale_trans))
    return line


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
            return f"${base}^{{{power}}}$"
    return f"{value:,.0f}"
