"""What a figure shows, in words. As in a figure's labels, formulas stand between dollar signs."""

from theorycheck.engine.claims.typesetting import label_of
from theorycheck.engine.panels import AnyPanel, FieldMap, Panel, PhaseDiagram, Scatter
from theorycheck.reporting.figures.charts import Chart, left_out
from theorycheck.reporting.figures.guides import is_bound


def caption(chart: Chart) -> str:
    title = chart.title.replace("$", r"\$").rstrip(".") + "."
    if chart.points.empty:
        return f"{title} There is nothing to draw."
    contents = "; ".join(dict.fromkeys(map(_content, chart.panels)))
    remarks = dict.fromkeys(remark for panel in chart.panels for remark in _remarks(panel, chart))
    if others := len(left_out(chart)):
        remarks[f"The figure's table also has {others} experiments that find no room here."] = None
    return " ".join([title, f"{'The panels show' if len(chart.panels) > 1 else 'It shows'} {contents}.", *remarks])


def _content(panel: AnyPanel) -> str:
    match panel:
        case FieldMap():
            return f"a map of {panel.label}"
        case PhaseDiagram():
            return f"{panel.label} over {panel.x_label} and {panel.y_label}"
    return f"{panel.y_label} against {panel.x_label}"


def _remarks(panel: AnyPanel, chart: Chart) -> list[str]:
    if isinstance(panel, Scatter):
        bound = is_bound(panel.diagonal or "")
        return ["Each point is one cell, with its 95% interval.", *["The line is the bound itself."] * bound]
    if not isinstance(panel, Panel):
        return []
    points = chart.points[chart.points.statistic == panel.statistic]
    ends = {"largest": panel.at_largest, "smallest": panel.at_smallest}
    remarks = {
        "Bars are 95% intervals, and may be smaller than the markers.": True,
        "Each experiment has one line in a panel, at the last value of its other axes.": chart.compares_experiments,
        **{f"Only the {end} {label_of(axis)} is drawn.": True for end, axis in ends.items() if axis},
        "A black line is the bound itself.": is_bound(panel.reference or ""),
        "A grey triangle shows a claimed slope; its height means nothing.": panel.slope is not None
        or ("slope" in points and points.slope.notna().any()),
        "Open markers lie outside the bound's region, and are not fitted.": "in_region" in points
        and points.in_region.eq(False).any(),
        "An open triangle is the upper limit for an estimate of zero.": panel.log_y and (points.value <= 0).any(),
    }
    return [remark for remark, applies in remarks.items() if applies]
