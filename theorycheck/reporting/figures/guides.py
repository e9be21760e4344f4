"""What the measured lines are compared with. A bound is a solid line at its real height; a mere slope is a triangle."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from theorycheck.engine.panels import Panel

TRIANGLE_WIDTH, CLEARANCE = 0.22, 0.08  # as shares of the ranges of the data


def is_bound(label: str) -> bool:
    return label.startswith("bound")


def draw_guides(ax: Axes, panel: Panel, lines: list[pd.DataFrame]) -> Iterator[tuple[str, Any]]:
    """Yields the legend's entries."""
    shown, ink = pd.concat(lines), mpl.rcParams["text.color"]
    if panel.slope is not None:
        yield from _draw_slope(ax, shown, panel.x, panel.slope)
    elif "slope" in shown:
        for slope, rows in shown.groupby("slope"):
            yield from _draw_slope(ax, rows, panel.x, slope)
    if panel.band is not None:
        width = shown.band.min()
        yield panel.band, ax.axhspan(-width, width, color=ink, alpha=0.1, linewidth=0)
    column = panel.reference if panel.reference in shown else panel.curve
    if panel.reference is None or column not in shown:
        return
    for rows in lines if panel.reference_per_line else [shown]:
        curve = rows[column].groupby(rows[panel.x].to_numpy(float)).mean()
        style = "_" if len(curve) == 1 else "-" if is_bound(panel.reference) else ":"
        yield panel.reference, ax.plot(curve.index, curve, style, color=ink, markersize=12, linewidth=0.8, zorder=3)[0]


def _draw_slope(ax: Axes, points: pd.DataFrame, column: str, slope: float) -> Iterator[tuple[str, Any]]:
    """Beneath the points, at the end where they are high."""
    points = points[(points.value > 0) & np.isfinite(points.value)]
    x, y = np.log(points[[column, "value"]].to_numpy(float).T)
    if not len(x) or not np.ptp(x):
        return
    width, start = TRIANGLE_WIDTH * np.ptp(x), x.min() if slope < 0 else x.max()
    end = start + (width if slope < 0 else -width)
    top = (y - slope * (x - start)).min() - CLEARANCE * max(np.ptp(y), abs(slope) * np.ptp(x))
    # Points that fall faster than the slope would push it far below them.
    top = max(top, y[np.abs(x - start) <= 1.5 * width].min() - 2 * CLEARANCE * np.ptp(y) - abs(slope) * width / 4)
    bottom = top + slope * (end - start)
    (triangle,) = ax.fill(np.exp([start, end, start]), np.exp([top, bottom, bottom]), color="0.75", linewidth=0)
    text = str(Fraction(slope).limit_denominator(100)).replace("-", "−")
    corner = np.exp([(start + end) / 2, bottom])
    ax.annotate(text, tuple(corner), (0, -2), textcoords="offset points", ha="center", va="top", fontsize="small")
    ax.update_datalim([(corner[0], np.exp(bottom - CLEARANCE * np.ptp(y)))])
    yield "claimed slope", triangle
