"""The figures that compare all models."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from theorycheck.engine.panels import Panel, Scatter
from theorycheck.engine.store.results import Run, Study
from theorycheck.reporting.figures.charts import FIRST_COLUMNS, Chart, claim_chart
from theorycheck.theories.bayes.claims.base import SIZE_LABEL
from theorycheck.theories.bayes.claims.rate import MEAN
from theorycheck.theories.bayes.definitions import FORMULAS
from theorycheck.theories.bayes.report.finite import ORDERS, constants, is_finite, scaled_errors
from theorycheck.theories.bayes.report.overall import SYMMETRIC, unbalanced

MODEL_FIGURES = {
    "models": "The core rates in large samples, with (E)",
    "models-outside": "The core rates in large samples, without (E)",
    "models-finite": "The core rates in finite samples",
}
CONSTANTS, UNBALANCED = "models-constants", "models-unbalanced"


def model_charts(study: Study, names: set[str]) -> Iterator[Chart]:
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


def constant_chart(study: Study) -> Iterator[Chart]:
    """Each core rate in every cell of finite samples, against the order of its leading term."""
    tables = [
        scaled_errors(run, claim).assign(experiment=run.experiment.name, statistic=claim, group=run.group)
        for run, found in constants(study)
        for claim in found
    ]
    if tables:
        points = pd.concat(tables)[
            [*FIRST_COLUMNS, "group", "n", "p", "p_G", "order", "value", "stderr", "low", "high"]
        ]
        panels = (
            Scatter(claim, FORMULAS[claim].figure[0].y_label, "order", f"${tex}$", "equal")
            for claim, (tex, *_) in ORDERS.items()
        )
        title = "The core rates in finite samples, each against the order of its leading term"
        yield Chart(
            name=CONSTANTS, title=title, panels=tuple(panels), points=points, experiments=tuple(points.experiment)
        )


def unbalanced_chart(study: Study) -> Iterator[Chart]:
    """The rate and the theorem, on the same groups."""
    runs = Study(tuple(unbalanced(study).values()))
    if SYMMETRIC in runs.claims and len((chart := claim_chart(runs, SYMMETRIC)).points):
        title = "Groups of unequal size, against the rate and against the theorem"
        yield replace(chart, name=UNBALANCED, title=title, panels=chart.panels[1:])
