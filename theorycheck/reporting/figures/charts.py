"""Which figures a study has, and the points in each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.panels import AnyPanel, Panel, PhaseDiagram, Scatter
from theorycheck.engine.run.blocks import CONDITIONS
from theorycheck.engine.store.results import Run, Study
from theorycheck.errors import InputError, unknown
from theorycheck.theories.bayes.claims.base import SIZE_LABEL
from theorycheck.theories.bayes.claims.rate import MEAN
from theorycheck.theories.bayes.evidence.finite import ORDERS, constants, is_finite, scaled_errors
from theorycheck.theories.bayes.evidence.overall import SYMMETRIC, unbalanced
from theorycheck.theories.catalogue import CLAIMS

FIRST_COLUMNS = ["experiment", "statistic"]
MOST_LINES = 7  # of experiments, in one of the report's figures
COLOURS = 8  # in the paper style
MODEL_FIGURES = {
    "models": "The core rates in large samples, with (E)",
    "models-outside": "The core rates in large samples, without (E)",
    "models-finite": "The core rates in finite samples",
}
CONSTANTS, UNBALANCED = "models-constants", "models-unbalanced"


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
        groups = {run.experiment.name: _group(run) for run in runs}
        tables = [table.assign(group=table.experiment.map(groups)) for table in tables]
    shows_one = statement.side_by_side or any(isinstance(panel, PhaseDiagram) for panel in panels)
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
    title = getattr(statement, "title", f"The claim {claim}")
    note = "measured: " + ", ".join(sorted({finding.measured for finding in findings.values()}))
    return Chart(
        name=claim,
        claim=claim,
        title=f"{title}, in {points.experiment.iloc[0]}" if points.experiment.nunique() == 1 else title,
        panels=panels,
        points=points,
        experiments=tuple(dict.fromkeys([*order, *findings])),
        note=note,
        side_by_side=statement.side_by_side,
        axes=tuple(dict.fromkeys(axis for run in runs for axis in run.experiment.grid_of(run.profile).listed)),
    )


def figure_name(experiment: Experiment, claim: str) -> str:
    if not isinstance(experiment.claims[claim], str):
        return f"{experiment.slug}.{claim}"
    return f"control-{experiment.slug}".replace("control-control-", "control-") if experiment.breaks else claim


def all_charts(study: Study) -> list[Chart]:
    """One for each claim, those of the models that found no room there, and one for each control's first claim."""
    classes = study.classes
    charts = [_uncrowded(claim_chart(classes, claim), classes) for claim in classes.theorems.claims]
    charts += _model_charts(classes, {name for chart in charts for name in left_out(chart)})
    charts += [*_constant_chart(classes), *_unbalanced_chart(classes)]
    apart = [(run, next(iter(run.experiment.claims))) for run in classes.controls.runs]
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


def _group(run: Run) -> str:
    return f"{'finite' if is_finite(run) else 'large'} samples, {'without' if run.outside_theorem else 'with'} (E)"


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


def _model_charts(study: Study, names: set[str]) -> Iterator[Chart]:
    """A panel for each of these experiments, with a line for each of its rates."""
    runs = [run for run in study.theorems.runs if run.experiment.name in names]
    for place, (figure, title) in enumerate(MODEL_FIGURES.items()):
        tables = [
            _largest_line(finding.points[finding.points.statistic == MEAN], run).assign(
                statistic=run.experiment.name, claim=claim
            )
            for run in runs
            if (2 if is_finite(run) else run.outside_theorem) == place
            for claim, finding in run.findings.items()
            if claim in ORDERS and len(finding.points)
        ]
        if tables:
            points = pd.concat(tables).assign(experiment=lambda table: table.statistic)
            points = points[[*FIRST_COLUMNS, "n", "p", "p_G", "claim", "value", "stderr", "low", "high"]]
            shown = tuple(dict.fromkeys(points.experiment))
            panels = (
                Panel(name, "error at the largest $p_G$", "n", SIZE_LABEL, "claim", title=name.replace("$", r"\$"))
                for name in shown
            )
            yield Chart(name=figure, title=title, panels=tuple(panels), points=points, experiments=shown)


def _largest_line(points: pd.DataFrame, run: Run) -> pd.DataFrame:
    """The line along n that has the largest p_G."""
    others = [axis for axis in run.experiment.grid_of(run.profile).listed if axis != "n"]
    return points[(points[others] == points[others].iloc[points.p_G.argmax()]).all(axis=1)]


def _constant_chart(study: Study) -> Iterator[Chart]:
    """Each core rate in every cell of finite samples, against the order of its leading term."""
    tables = [
        scaled_errors(run, claim).assign(experiment=run.experiment.name, statistic=claim, group=_group(run))
        for run, found in constants(study)
        for claim in found
    ]
    if tables:
        points = pd.concat(tables)[
            [*FIRST_COLUMNS, "group", "n", "p", "p_G", "order", "value", "stderr", "low", "high"]
        ]
        panels = (
            Scatter(claim, CLAIMS[claim].panels()[0].y_label, "order", f"${tex}$", "equal")  # type: ignore[union-attr]
            for claim, (tex, *_) in ORDERS.items()
        )
        title = "The core rates in finite samples, each against the order of its leading term"
        yield Chart(
            name=CONSTANTS, title=title, panels=tuple(panels), points=points, experiments=tuple(points.experiment)
        )


def _unbalanced_chart(study: Study) -> Iterator[Chart]:
    """The rate and the theorem, on the same groups."""
    runs = Study(tuple(unbalanced(study).values()))
    if SYMMETRIC in runs.claims and len((chart := claim_chart(runs, SYMMETRIC)).points):
        title = "Groups of unequal size, against the rate and against the theorem"
        yield replace(chart, name=UNBALANCED, title=title, panels=chart.panels[1:])


def _shows_something(panel: AnyPanel, chart: Chart) -> bool:
    """Not if it has no points, or shows a slope against a size that the grid keeps fixed."""
    points = chart.points[chart.points.statistic == panel.statistic]
    if points.empty or not isinstance(panel, Panel) or panel.slope is None:
        return not points.empty
    return bool(points[panel.x].max() > 1.2 * points[panel.x].min())
