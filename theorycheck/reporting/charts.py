"""Which figures a study has, and the points in each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.panels import AnyPanel, FieldMap, Panel, PhaseDiagram
from theorycheck.engine.store.results import Study
from theorycheck.errors import InputError, unknown
from theorycheck.theories.bayes.claims.base import SIZE_LABEL
from theorycheck.theories.bayes.claims.rate import MEAN, RateClaim

FIRST_COLUMNS = ["experiment", "statistic", "n", "p", "p_G"]
MOST_LINES = 7  # of experiments, in one of the report's figures
COLOURS = 8  # in the paper style
MODEL_FIGURES = {False: "models", True: "models-outside"}  # by whether (E) fails


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    panels: tuple[AnyPanel, ...]
    points: pd.DataFrame
    experiments: tuple[str, ...]  # those that are drawn, in the order of their colours
    note: str  # what to show if there are no points
    side_by_side: bool

    @property
    def compares_experiments(self) -> bool:
        return bool((self.points.groupby("statistic").experiment.nunique() > 1).any())

    @property
    def is_of_maps(self) -> bool:
        return isinstance(self.panels[0], FieldMap)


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
    """One for each claim, those of the models that found no room there, and one for each control's first claim."""
    charts = [_uncrowded(claim_chart(study, claim), study) for claim in study.theorems.claims]
    charts += _model_charts(study, {name for chart in charts for name in left_out(chart)})
    for run in study.controls.runs:
        chart = claim_chart(study, run.experiment.claims[0], run.experiment.name)
        charts.append(replace(chart, name=control_figure_name(run.experiment)))
    return [
        replace(chart, panels=tuple(each for each in chart.panels if _shows_something(each, chart)) or chart.panels[:1])
        for chart in charts
        if chart.panels
    ]


def left_out(chart: Chart) -> set[str]:
    return set(chart.points.experiment) - set(chart.experiments)


def _uncrowded(chart: Chart, study: Study) -> Chart:
    """An experiment beyond the last colour takes one that this figure does not use."""
    drawn = sorted(dict.fromkeys(chart.points.experiment), key=study.outside_theorem.__contains__)[:MOST_LINES]
    places = [name if name in drawn else "" for name in chart.experiments[:COLOURS]]
    for name in chart.experiments[COLOURS:]:
        if name in drawn:
            places[places.index("")] = name
    return replace(chart, experiments=tuple(places))


def _model_charts(study: Study, names: set[str]) -> Iterator[Chart]:
    """A panel for each of these experiments, with a line for each of its rates."""
    for outside, figure_name in MODEL_FIGURES.items():
        tables = [
            finding.points[finding.points.statistic == MEAN].assign(experiment=name, statistic=name, claim=claim)
            for run in study.theorems.runs
            if (name := run.experiment.name) in names and run.outside_theorem == outside
            for claim, finding in run.findings.items()
            if issubclass(run.experiment.statement(claim), RateClaim) and len(finding.points)
        ]
        if tables:
            points = pd.concat(tables)[[*FIRST_COLUMNS, "claim", "value", "stderr", "low", "high"]]
            shown = tuple(dict.fromkeys(points.experiment))
            panels = (
                Panel(name, name.replace("$", r"\$"), "n", SIZE_LABEL, series="claim", at_largest="p") for name in shown
            )
            yield Chart(figure_name, tuple(panels), points, shown, "", side_by_side=False)


def _shows_something(panel: AnyPanel, chart: Chart) -> bool:
    """Not if it has no points, or shows a slope against a size that the grid keeps fixed."""
    points = chart.points[chart.points.statistic == panel.statistic]
    if points.empty or not isinstance(panel, Panel) or panel.slope is None:
        return not points.empty
    return bool(points[panel.x].max() > 1.2 * points[panel.x].min())
