"""Which figures a study has, and the points in each."""

from dataclasses import dataclass, replace

import pandas as pd

from theorycheck.claims.panels import Panel, PhaseDiagram
from theorycheck.errors import InputError, unknown
from theorycheck.study.experiment import Experiment
from theorycheck.study.results import Study

FIRST_COLUMNS = ["experiment", "statistic", "n", "p", "p_G"]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    panels: tuple[Panel | PhaseDiagram, ...]
    points: pd.DataFrame
    experiments: tuple[str, ...]  # in the order of their colours
    note: str  # what to show if there are no points
    side_by_side: bool

    @property
    def compares_experiments(self) -> bool:
        return self.points.experiment.nunique() > 1


def claim_chart(study: Study, claim: str, experiment: str | None = None) -> Chart:
    """For one experiment, or for all but the controls."""
    findings = study.findings(claim)
    if experiment is not None and experiment not in findings:
        raise InputError(unknown("experiment", experiment, list(findings)))
    if experiment is not None:
        findings = {experiment: findings[experiment]}
    elif claim in study.theorems.claims:
        findings = study.theorems.findings(claim)

    tables = [finding.points.assign(experiment=name) for name, finding in findings.items() if len(finding.points)]
    statement = study.statement(claim)
    shows_one = statement.side_by_side or any(isinstance(panel, PhaseDiagram) for panel in statement.panels())
    points = pd.concat([pd.DataFrame(), *tables[: 1 if shows_one else None]], ignore_index=True)
    points = points.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *points]))).astype({"n": "Int64", "p": "Int64"})

    # Experiments that ever share a figure keep their colours from one figure to the next.
    neighbours = {each for run in study.runs if run.experiment.name in findings for each in run.experiment.claims}
    order = [run.experiment.name for run in study.theorems.runs if neighbours & set(run.experiment.claims)]
    note = "measured: " + ", ".join(sorted({finding.measured for finding in findings.values()}))
    return Chart(
        claim, statement.panels(), points, tuple(dict.fromkeys([*order, *findings])), note, statement.side_by_side
    )


def control_figure_name(experiment: Experiment) -> str:
    return f"control-{experiment.slug}".replace("control-control-", "control-")


def all_charts(study: Study) -> list[Chart]:
    """One for each claim, and one for the first claim of each control."""
    charts = [claim_chart(study, claim) for claim in study.theorems.claims]
    for run in study.controls.runs:
        chart = claim_chart(study, run.experiment.claims[0], run.experiment.name)
        charts.append(replace(chart, name=control_figure_name(run.experiment)))
    return [
        replace(chart, panels=tuple(each for each in chart.panels if _shows_something(each, chart)) or chart.panels[:1])
        for chart in charts
    ]


def _shows_something(panel: Panel | PhaseDiagram, chart: Chart) -> bool:
    """Not if it has no points, or shows a slope against a size that the grid keeps fixed."""
    points = chart.points[chart.points.statistic == panel.statistic]
    if points.empty or isinstance(panel, PhaseDiagram) or panel.slope is None:
        return not points.empty
    return bool(points[panel.x].max() > 1.2 * points[panel.x].min())
