"""Every cell of every experiment as one point."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from theorycheck.engine.panels import Scatter
from theorycheck.reporting.figures.guides import is_bound

MARKERS = "os^D"
FAINT: dict[str, Any] = {"markersize": 2.2, "markerfacecolor": "none", "markeredgewidth": 0.5, "elinewidth": 0.3}


def draw_scatter(ax: Axes, points: pd.DataFrame, panel: Scatter, colours: dict[str, int]) -> tuple[dict[str, Any], ...]:
    """A colour for each value of the column "group". Returns the legend's entries for those, and for the diagonal."""
    ax.set(xlabel=panel.x_label, ylabel=panel.y_label, xscale="log", yscale="log" if panel.log_y else "linear")
    groups, guides = {}, {}
    for name, rows in points.groupby(points.group if "group" in points else points.experiment, sort=False):
        x, y, low, high = rows.loc[np.isfinite(rows.value), [panel.x, "value", "low", "high"]].to_numpy(float).T
        index = colours.setdefault(str(name), len(colours))
        bars = ax.errorbar(x, y, np.abs([y - low, high - y]), fmt=f"C{index}{MARKERS[index % len(MARKERS)]}", **FAINT)
        groups[str(name).replace("$", r"\$")] = bars.lines[0]
    if panel.diagonal:
        ends = np.array([points[panel.x][points[panel.x] > 0].min(), points[panel.x].max()], dtype=float)
        line = "-" if is_bound(panel.diagonal) else ":"
        guides[panel.diagonal] = ax.plot(ends, ends, line, color=mpl.rcParams["text.color"], linewidth=0.8)[0]
    return groups, guides
