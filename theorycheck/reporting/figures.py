"""Whole figures: for the report's files, and for a notebook."""

from io import BytesIO
from math import ceil
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from theorycheck.errors import InputError
from theorycheck.reporting.charts import DIMENSION_LAW, Chart, claim_chart
from theorycheck.reporting.drawing import draw_panel
from theorycheck.reporting.style import Style
from theorycheck.study.results import Study

NARROWEST_PANEL = 16  # in units of the font size
PANEL_HEIGHT = 19
LEGEND_ROW_HEIGHT = 1.5
# Without dates, a figure's file changes only when its numbers do.
METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def render(chart: Chart, style: Style) -> dict[str, bytes]:
    """The chart's file in each of the style's formats, by format."""
    files = {}
    with mpl.rc_context(style.parameters):
        figure = _compose(chart, style.width)
        for format in style.formats:
            buffer = BytesIO()
            figure.savefig(buffer, format=format, metadata=METADATA.get(format))
            figure.set_layout_engine(None)  # the first layout serves every format
            files[format] = buffer.getvalue()
    return files


def _compose(chart: Chart, width: float) -> Figure:
    em, count = mpl.rcParams["font.size"] / 72, len(chart.panels)
    # Panels that are there to be compared stay side by side at any width.
    compared = chart.name == DIMENSION_LAW
    columns = 2 if compared else count if width / count >= NARROWEST_PANEL * em else 1
    rows = ceil(count / columns)
    figure = Figure((width, rows * PANEL_HEIGHT * em), layout="constrained")
    axes = figure.subplots(rows, columns, sharey="row" if compared else False, squeeze=False).ravel()
    keys = [draw_panel(ax, chart, panel) for ax, panel in zip(axes, chart.panels, strict=True)]

    # One legend serves all panels wherever a colour means the same in each.
    shared = chart.compares_experiments or len({panel.series for panel in chart.panels} - {None}) == 1
    for ax, key in zip(axes, keys, strict=True):
        if compared and not ax.get_subplotspec().is_first_col():
            ax.set_ylabel("")
        if key.guides:
            above: dict[str, Any] = {
                "loc": "lower left",
                "bbox_to_anchor": (0, 1),
                "borderaxespad": 0,
                "borderpad": 0.1,
            }
            ax.legend(key.guides.values(), key.guides, **above)
        if key.lines and not shared:
            ax.add_artist(Legend(ax, key.lines.values(), key.lines))
    lines = {label: handle for key in keys for label, handle in key.lines.items()}
    if shared and lines:
        per_row = max(1, int(width / (em * (3 + max(map(len, lines)) / 2.5))))
        figure.legend(lines.values(), lines, loc="outside lower center", ncols=per_row)
        figure.set_figheight(figure.get_figheight() + ceil(len(lines) / per_row) * LEGEND_ROW_HEIGHT * em)
    return figure


class NotebookAxes(Axes):
    """Axes that a notebook displays, though pyplot has never heard of their figure."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.figure.canvas.print_figure(buffer, format="png")
        return buffer.getvalue()


def new_axes() -> Axes:
    return Figure(layout="constrained").add_subplot(axes_class=NotebookAxes)


def plot(study: Study, claim: str, *, ax: Axes | None = None, experiment: str | None = None, panel: int = 0) -> Axes:
    """Draw one panel of a claim's figure on `ax`, or on new Axes, in the current rcParams."""
    chart = claim_chart(study, claim, experiment)
    if not 0 <= panel < len(chart.panels):
        raise InputError(f"panel is {panel}, but those of {claim!r} are numbered 0 to {len(chart.panels) - 1}")
    ax = ax or new_axes()
    key = draw_panel(ax, chart, chart.panels[panel])
    if entries := key.lines | key.guides:
        ax.legend(entries.values(), entries)
    return ax
