"""The report, which is a short paper, and its appendix."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.store.results import Run, Study
from theorycheck.reporting.chapters import Chapters
from theorycheck.reporting.figures.captions import caption
from theorycheck.reporting.figures.charts import Chart, figure_name
from theorycheck.reporting.text import as_plain, as_text, label_as_text, rough, with_symbols

TEMPLATES = Path(__file__).with_name("templates")
KINDS = {
    "met": "premises met",
    "unproven": "premises unproven",
    "failed": "premises failed",
    "none": "no premises",
    "exact": "exact cases",
    "control": "planted faults",
}


@dataclass(frozen=True)
class Figures:
    """Those of one document. `order` has their names as they appear, and is filled by a first rendering."""

    charts: dict[str, Chart]
    prefix: str
    order: list[str] = field(default_factory=list)

    def link(self, name: str) -> str:
        return f" ([Figure {self._number(name)}](#figure-{self._number(name).lower()}))" if name in self.order else ""

    def show(self, name: str) -> str:
        if name not in self.charts:
            return ""
        if name not in self.order:
            self.order.append(name)
        chart, number = self.charts[name], self._number(name)
        return (
            f'<a id="figure-{number.lower()}"></a>\n![{as_text(chart.title)}](figures/{name}.png)\n\n'
            f"**Figure {number}.** {label_as_text(caption(chart))} [Every point, as CSV](figures/{name}.csv)."
        )

    def _number(self, name: str) -> str:
        return f"{self.prefix}{self.order.index(name) + 1}"


def documents(study: Study, charts: Iterable[Chart], chapters: Chapters) -> tuple[str, str]:
    """The report and its appendix."""
    environment = Environment(
        loader=FileSystemLoader([TEMPLATES, *chapters.templates]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": as_text, "plain": as_plain, "symbols": with_symbols}
    environment.filters |= {"count": "{:,}".format, "rough": rough}
    environment.globals |= _context(study) | chapters.context(study)
    by_name = {chart.name: chart for chart in charts}

    def rendered(name: str, prefix: str, passes: int) -> str:
        template, figures = environment.get_template(name), Figures(by_name, prefix)
        *_, text = (template.render(figures=figures) for _ in range(passes))
        return re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).rstrip() + "\n"

    return rendered(chapters.report, "", passes=2), rendered(chapters.appendix, "A", passes=1)


def _context(whole: Study) -> dict[str, Any]:
    return {
        "whole": whole,
        "study": whole.named,
        "runs": {run.experiment.name: run for run in whole.runs},
        "kinds": KINDS,
        "figure_name": figure_name,
        "grid_rows": _grid_rows,
        "notes_of": _notes,
    }


def _notes(findings: dict[str, Finding]) -> tuple[dict[str, str], list[str]]:
    """What each finding says, and the numbered notes that stand for sentences that several of them share."""
    sentences = {name: each.sentences for name, each in findings.items()}
    counts = Counter(sentence for each in sentences.values() for sentence in dict.fromkeys(each) if sentence)
    shared = [sentence for sentence, count in counts.items() if count > 1]
    return {
        name: " ".join(dict.fromkeys(f"({shared.index(each) + 1})" if each in shared else each for each in own))
        for name, own in sentences.items()
    }, shared


def _grid_rows(run: Run) -> list[tuple[str, str]]:
    grid = run.experiment.grid_of(run.profile)
    listed = {axis: ", ".join(map(str, values)) for axis, values in grid.listed.items()}
    return [(axis, listed.get(axis) or grid.derived[axis].text) for axis in grid.axes]
