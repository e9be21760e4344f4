"""Which figures a study has, and the points in each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from theorycheck.engine.columns import CONDITIONS
from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.panels import AnyPanel, Panel, PhaseDiagram, Scatter
from theorycheck.engine.store.results import Study
from theorycheck.errors import InputError, unknown

FIRST_COLUMNS = ["experiment", "statistic"]
MOST_LINES = 7  # of experiments, in one of the report's figures
COLOURS = 8  # in the paper style


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart:
    name: str
    title: str
    claim: str | None = None  # none for a figure of several
    panels: tuple[AnyPanel, ...]
    points: pd.DataFrame
    experiments: tuple[str, ...]  # those that are drawn, in the order of their colours
    note: str = ""  # what to show if there are no points
    side_by_side: bool = False
    axes: tuple[str, ...] = ()  # those that the grids list

    @property
    def compares_experiments(self) -> bool:
        return bool((self.points.groupby("statistic").experiment.nunique() > 1).any())

    def panel(self, number: int) -> AnyPanel:
        if not 0 <= number < len(self.panels):
            raise InputError(f"panel is {number}, but {self.name!r} has {len(self.panels)}, numbered from 0")
        return self.panels[number]


def claim_chart(study: Study, claim: str, experiment: str | None = None) -> Chart:
    """For one experiment, or for all but the controls."""
    findings = study.findings(claim)
    if experiment is not None and experiment not in findings:
        raise InputError(unknown("experiment", experiment, list(findings)))
    if experiment is not None:
        findings = {experiment: findings[experiment]}
    elif claim in study.theorems.claims:
        findings = study.theorems.findings(claim)

    runs = [run for run in study.runs if run.experiment.name in findings]
    tables = [
        points.assign(experiment=run.experiment.name) for run in runs if len(points := run.findings[claim].points)
    ]
    statement = runs[0].experiment.claim(claim)
    panels = next((each.panels for each in findings.values() if each.panels), statement.panels())
    if len(runs) > MOST_LINES and any(isinstance(panel, Scatter) for panel in panels):
        groups = {run.experiment.name: run.group or run.experiment.name for run in runs}
        tables = [table.assign(group=table.experiment.map(groups)) for table in tables]
    side_by_side = getattr(statement, "side_by_side", False)
    shows_one = side_by_side or any(isinstance(panel, PhaseDiagram) for panel in panels)
    points = pd.concat([pd.DataFrame(), *tables[: 1 if shows_one else None]], ignore_index=True)
    axes = Study(tuple(runs)).axes
    points = points.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *axes, *points])))
    whole = {
        axis for axis in axes if all(run.tables[CONDITIONS].get(axis, pd.Series([0])).dtype.kind == "i" for run in runs)
    }
    points = points.astype({axis: "Int64" for axis in whole if (points[axis].dropna() % 1 == 0).all()})

    # Experiments that ever share a figure keep their colours from one figure to the next.
    neighbours = {each for run in study.runs if run.experiment.name in findings for each in run.experiment.claims}
    order = [run.experiment.name for run in study.theorems.runs if neighbours & set(run.experiment.claims)]
    title = getattr(statement, "title", "") or f"The claim {claim}"
    note = "measured: " + ", ".join(sorted({finding.measured for finding in findings.values()}))
    return Chart(
        name=claim,
        claim=claim,
        title=f"{title}, in {points.experiment.iloc[0]}" if points.experiment.nunique() == 1 else title,
        panels=panels,
        points=points,
        experiments=tuple(dict.fromkeys([*order, *findings])),
        note=note,
        side_by_side=side_by_side,
        axes=tuple(dict.fromkeys(axis for run in runs for axis in run.experiment.grid_of(run.profile).listed)),
    )


def figure_name(experiment: Experiment, claim: str) -> str:
    if not isinstance(experiment.claims[claim], str):
        return f"{experiment.slug}.{claim}"
    return f"control-{experiment.slug}".replace("control-control-", "control-") if experiment.breaks else claim


def all_charts(study: Study, more: Callable[[Study, set[str]], Iterable[Chart]]) -> list[Chart]:
    """One for each claim, `more` on the experiments that those have no room for, and one for each control."""
    named = study.named
    charts = [_uncrowded(claim_chart(named, claim), named) for claim in named.theorems.claims]
    charts += more(named, {name for chart in charts for name in left_out(chart)})
    apart = [(run, next(iter(run.experiment.claims))) for run in named.controls.runs]
    apart += [(run, claim) for run in study.formulas.runs for claim in run.experiment.claims]
    for run, claim in apart:
        charts.append(replace(claim_chart(Study((run,)), claim), name=figure_name(run.experiment, claim)))
    return [
        replace(chart, panels=tuple(each for each in chart.panels if _shows_something(each, chart)) or chart.panels[:1])
        for chart in charts
        if chart.panels
    ]


def left_out(chart: Chart) -> set[str]:
    return set(chart.points.experiment) - set(chart.experiments)


def _uncrowded(chart: Chart, study: Study) -> Chart:
    """An experiment beyond the last colour takes one that this figure does not use."""
    if any(isinstance(panel, Scatter) for panel in chart.panels):
        return chart
    drawn = sorted(dict.fromkeys(chart.points.experiment), key=study.outside_theorem.__contains__)[:MOST_LINES]
    places = [name if name in drawn else "" for name in chart.experiments[:COLOURS]]
    for name in chart.experiments[COLOURS:]:
        if name in drawn:
            places[places.index("")] = name
    return replace(chart, experiments=tuple(places))


def _shows_something(panel: AnyPanel, chart: Chart) -> bool:
    """Not if it has no points, or shows a slope against a size that the grid keeps fixed."""
    points = chart.points[chart.points.statistic == panel.statistic]
    if points.empty or not isinstance(panel, Panel) or panel.slope is None:
        return not points.empty
    return bool(points[panel.x].max() > 1.2 * points[panel.x].min())
