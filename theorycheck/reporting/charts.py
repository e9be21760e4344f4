"""Which figures a study has, and the points in each."""

from dataclasses import dataclass

import pandas as pd

from theorycheck.claims import dimension_law
from theorycheck.claims.base import Panel
from theorycheck.claims.catalogue import CLAIMS
from theorycheck.errors import InputError, unknown
from theorycheck.study.results import Study

DIMENSION_LAW = "dimension-law"
FIRST_COLUMNS = ["experiment", "statistic", "n", "p", "p_G"]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    panels: tuple[Panel, ...]
    points: pd.DataFrame
    experiments: tuple[str, ...]  # all in the study, so that each keeps its colour from figure to figure
    note: str = ""  # what to show if there are no points

    @property
    def compares_experiments(self) -> bool:
        return self.points.experiment.nunique() > 1


def claim_chart(study: Study, claim: str, experiment: str | None = None) -> Chart:
    findings = study.findings(claim)
    if experiment is not None:
        if experiment not in findings:
            raise InputError(unknown("experiment", experiment, list(findings)))
        findings = {experiment: findings[experiment]}
    note = "measured: " + ", ".join(sorted({finding.measured for finding in findings.values()}))
    return _chart(study, claim, CLAIMS[claim].panels(), {name: each.points for name, each in findings.items()}, note)


def dimension_law_points(study: Study) -> dict[str, pd.DataFrame]:
    """By experiment, for those that can tell p_G³/n from p_G²/n."""
    tables = {run.experiment.name: dimension_law.points(run.findings) for run in study.runs}
    return {name: table for name, table in tables.items() if len(table)}


def all_charts(study: Study) -> list[Chart]:
    charts = [claim_chart(study, claim) for claim in study.claims]
    if tables := dimension_law_points(study):
        name, table = next(iter(tables.items()))
        panels = tuple(panel for panel in dimension_law.PANELS if panel.statistic in set(table.statistic))
        charts.append(_chart(study, DIMENSION_LAW, panels, {name: table}))
    return charts


def _chart(
    study: Study, name: str, panels: tuple[Panel, ...], tables: dict[str, pd.DataFrame], note: str = ""
) -> Chart:
    labelled = [table.assign(experiment=experiment) for experiment, table in tables.items() if len(table)]
    points = pd.concat([pd.DataFrame(), *labelled], ignore_index=True)
    points = points.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *points]))).astype({"n": "Int64", "p": "Int64"})
    return Chart(name, panels, points, tuple(run.experiment.name for run in study.runs), note)
