"""Functions on the unit square, as colours."""

from collections.abc import Sequence

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from theorycheck.engine.panels import FieldMap

COLOUR_MAPS = {"field": "viridis", "spread": "magma"}  # both keep their order in grey print
LARGEST_SIDE = 15  # of one map, in units of the font size
LABELS_WIDTH, TITLE_HEIGHT = 10, 2


def draw_field_map(ax: Axes, points: pd.DataFrame, panel: FieldMap, panels: Sequence[object]) -> None:
    """One map of the first experiment, with axes and a colour bar of its own."""
    points = points[points.experiment == points.experiment.iloc[0]]
    image = _draw(ax, points, panel, [each for each in panels if isinstance(each, FieldMap)])
    ax.set(xlabel="$x$", ylabel="$y$")
    ax.figure.colorbar(image, ax=ax, label=panel.label)


def compose_field_maps(points: pd.DataFrame, panels: Sequence[FieldMap], width: float) -> Figure:
    """A row for each experiment. Neighbours on one scale share a colour bar."""
    em, experiments = mpl.rcParams["font.size"] / 72, list(points.groupby("experiment", sort=False))
    side = min((width - LABELS_WIDTH * em) / len(panels), LARGEST_SIDE * em)
    figure = Figure((width, len(experiments) * (side + TITLE_HEIGHT * em) + TITLE_HEIGHT * em), layout="compressed")
    grid = figure.subplots(len(experiments), len(panels), squeeze=False)
    for row, (name, rows) in zip(grid, experiments, strict=True):
        for place, (ax, panel) in enumerate(zip(row, panels, strict=True)):
            image = _draw(ax, rows, panel, panels)
            ax.set(xticks=[], yticks=[])
            if panel.scale not in {later.scale for later in panels[place + 1 :]}:
                figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.06, 1)), ticks=MaxNLocator(4))
        row[0].set_title(str(name), loc="left", fontsize="small", pad=3, parse_math=False)
    for ax, panel in zip(grid[-1], panels, strict=True):
        ax.set_xlabel(panel.label)
    return figure


def _draw(ax: Axes, points: pd.DataFrame, panel: FieldMap, panels: Sequence[FieldMap]) -> AxesImage:
    alike = points.value[points.statistic.isin([each.statistic for each in panels if each.scale == panel.scale])]
    values = points[points.statistic == panel.statistic].pivot(index="y", columns="x", values="value")
    ax.spines[:].set_visible(True)
    return ax.imshow(
        values,
        cmap=COLOUR_MAPS[panel.scale],
        vmin=0 if panel.scale == "spread" else alike.min(),
        vmax=alike.max(),
        origin="lower",
        extent=(0, 1, 0, 1),
        interpolation="bilinear",
    )
