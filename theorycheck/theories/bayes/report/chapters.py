"""This theory's part of a report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from theorycheck.engine.judges.comparisons import MARGIN
from theorycheck.engine.store.results import Study
from theorycheck.reporting.chapters import Chapters
from theorycheck.reporting.figures.charts import Chart
from theorycheck.theories.bayes.columns.table import DIMENSION_LEEWAY
from theorycheck.theories.bayes.observed import OBSERVED
from theorycheck.theories.bayes.report import charts, finite, overall
from theorycheck.theories.bayes.report.looseness import looseness
from theorycheck.theories.bayes.report.model_table import ModelTable, condition_rows

MOST_LISTED = 30  # verdicts, for each to get a sentence of its own


class BayesChapters(Chapters):
    templates = (Path(__file__).with_name("templates"),)
    report, appendix = "paper.md.jinja", "paper_appendix.md.jinja"
    figure_names = (*charts.MODEL_FIGURES, charts.CONSTANTS, charts.UNBALANCED)

    def charts(self, study: Study, crowded_out: set[str]) -> Iterable[Chart]:
        return [
            *charts.model_charts(study, crowded_out),
            *charts.constant_chart(study),
            *charts.unbalanced_chart(study),
        ]

    def context(self, study: Study) -> dict[str, Any]:
        return {
            "is_paper": len(study.records) > MOST_LISTED,
            "margins": (MARGIN, MARGIN * DIMENSION_LEEWAY),
            "overall": overall,
            "finite_samples": finite,
            "figure_names": {
                "constants": charts.CONSTANTS,
                "unbalanced": charts.UNBALANCED,
                "models": list(charts.MODEL_FIGURES),
            },
            "models": ModelTable.of(study.named),
            "looseness": looseness(study.named.theorems),
            "observed": [(run, run.tables[OBSERVED].iloc[0]) for run in study.runs if OBSERVED in run.tables],
            "condition_rows": condition_rows,
        }
