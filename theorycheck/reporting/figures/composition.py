"""Whole figures: for the report's files, and for a notebook."""

import re
import warnings
from dataclasses import replace
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from theorycheck.engine.claims.typesetting import label_of
from theorycheck.engine.panels import AnyPanel, FieldMap, Panel
from theorycheck.engine.store.results import Study
from theorycheck.errors import InputError
from theorycheck.reporting.figures.axes import new_axes
from theorycheck.reporting.figures.charts import Chart, claim_chart
from theorycheck.reporting.figures.drawing import draw_panel
from theorycheck.reporting.figures.field_maps import compose_field_maps
from theorycheck.reporting.figures.fonts import add_fallback_fonts, warn_of
from theorycheck.reporting.style import Style

NARROWEST_PANEL = 16  # in units of the font size
NARROWEST_OF_A_PAIR = 12
ABOVE_THE_PANEL: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "borderpad": 0.1}
PANEL_HEIGHT = 19
LEGEND_ROW_HEIGHT = 1.5
# Without dates, a figure's file changes only when its numbers do.
METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def render(chart: Chart, style: Style) -> tuple[dict[str, bytes], set[str]]:
    """The chart's file in each of the style's formats, and the characters that no font has."""
    files = {}
    with mpl.rc_context(style.parameters), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the caller warns once for all figures
        figure = _compose(chart, style.width)
        figure.set_figheight(style.height or figure.get_figheight())
        lacking = add_fallback_fonts(figure)
        for format in style.formats:
            buffer = BytesIO()
            figure.savefig(buffer, format=format, metadata=METADATA.get(format))
            figure.set_layout_engine(None)  # the first layout serves every format
            files[format] = buffer.getvalue()
    return files, lacking


def _compose(chart: Chart, width: float) -> Figure:
    if (maps := [panel for panel in chart.panels if isinstance(panel, FieldMap)]) and not chart.points.empty:
        return compose_field_maps(chart.points, maps, width)
    em, count = mpl.rcParams["font.size"] / 72, len(chart.panels)
    fitting = max(1, int(width / (em * (NARROWEST_OF_A_PAIR if chart.side_by_side else NARROWEST_PANEL))))
    rows = ceil(count / min(fitting, 2 if chart.side_by_side else 3))
    columns = ceil(count / rows)
    paired = chart.side_by_side and columns == 2
    figure = Figure((width, rows * PANEL_HEIGHT * em), layout="constrained")
    colours: dict[str, int] = {}
    lines: dict[str, Any] = {}
    for place, panel in enumerate(chart.panels):
        partner = figure.axes[-1] if paired and place % 2 else None
        ax = figure.add_subplot(rows, columns, place + 1, sharey=partner)
        key = draw_panel(ax, chart, panel, colours)
        lines |= key.lines
        if partner:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
        if key.guides:
            ax.legend(key.guides.values(), key.guides, ncols=2 if columns == 1 else 1, **ABOVE_THE_PANEL)
    if lines:
        longest = max(len(re.sub(r"[$^{}\\]", "", label)) for label in lines)
        legend_rows = ceil(len(lines) / max(1, int(width / (em * (3 + longest / 2.4)))))
        figure.legend(lines.values(), lines, loc="outside lower center", ncols=ceil(len(lines) / legend_rows))
        figure.set_figheight(figure.get_figheight() + legend_rows * LEGEND_ROW_HEIGHT * em)
    return figure


def plot(
    study: Study,
    claim: str | None = None,
    *,
    ax: Axes | None = None,
    experiment: str | None = None,
    panel: int = 0,
    x: str | None = None,
    series: str | None = None,
) -> Axes:
    """Draw one panel of a claim's figure, in the current rcParams.

    Parameters
    ----------
    study
        From `run` or `load_results`.
    claim
        By default, the first.
    ax
        By default, new Axes.
    experiment
        One whose cells are all shown. By default, all but the controls.
    panel
        Its number in the claim's figure, from 0.
    x, series
        Another axis to put along the bottom, and one to get a line for each of its values.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Examples
    --------
    >>> tc.plot(tc.run("reinforce-dimension", jobs=1)).figure.savefig("variance.pdf")
    """
    claim = claim or next(iter(study.claims), "")
    chart = claim_chart(study, claim, experiment)
    chosen, ax = _rearranged(chart.panel(panel), chart, x, series), ax or new_axes()
    key = draw_panel(ax, chart, chosen, {})
    if entries := key.lines | key.guides:
        ax.legend(entries.values(), entries)
    warn_of(add_fallback_fonts(ax))
    return ax


def _rearranged(panel: AnyPanel, chart: Chart, x: str | None, series: str | None) -> AnyPanel:
    if x is None and series is None:
        return panel
    if not isinstance(panel, Panel):
        raise InputError(f"this panel of {chart.name!r} has fixed axes")
    shown = chart.points[chart.points.statistic == panel.statistic]
    if x not in {None, panel.x}:
        positive = x in shown and shown[x].dtype.kind in "if" and (shown[x] > 0).all()
        label = label_of(x or "")
        panel = replace(
            panel, x=x or "", x_label=label, log_x=positive, series=None, slope=None, reference_per_line=True
        )
    ends = {end: None for end in ("at_largest", "at_smallest") if getattr(panel, end) in {x, series}}
    return replace(panel, series=series or panel.series, **ends)  # type: ignore[arg-type]
