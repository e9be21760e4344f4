"""A quantity between 0 and 1, as colours over the plane of two axes."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from theorycheck.engine.panels import PhaseDiagram

LINE_STYLES = ("-", "--", ":")


def draw_phase_diagram(ax: Axes, points: pd.DataFrame, diagram: PhaseDiagram) -> None:
    n, ink = points[diagram.x].to_numpy(float), mpl.rcParams["text.color"]
    cells = ax.scatter(n, points[diagram.y], c=points.value, marker="s", s=55, cmap="viridis", vmin=0, vmax=1, zorder=2)
    doubtful = ~points.reliable.to_numpy(bool)
    ax.scatter(n[doubtful], points[diagram.y][doubtful], marker="x", s=20, color="black", linewidths=0.8, zorder=3)
    ax.set(xscale="log", yscale="log", xlabel=diagram.x_label, ylabel=diagram.y_label)
    ends = np.array([n.min() / 1.5, n.max() * 1.5])
    for power, style in zip(diagram.powers, LINE_STYLES, strict=False):
        ax.plot(ends, ends ** (1 / power), style, color=ink, zorder=1)
        label = f"${diagram.y}^{power} = {diagram.x}$".replace("^1 ", " ")
        ax.annotate(
            label, (ends[1], ends[1] ** (1 / power)), (2, 0), textcoords="offset points", va="center", fontsize="small"
        )
    ax.set_xlim(ends[0], ends[1] * (ends[1] / ends[0]) ** 0.35)  # room for the lines' names
    ax.figure.colorbar(cells, ax=ax, label=diagram.label)
