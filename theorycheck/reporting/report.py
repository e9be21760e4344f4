"""Everything that is made from stored results: figures, text and verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.run.workers import Workers
from theorycheck.engine.store.folder import OutputFolder, to_json
from theorycheck.engine.store.migrations import FORMAT_VERSION
from theorycheck.engine.store.results import Study
from theorycheck.engine.store.saving import VERDICTS
from theorycheck.engine.store.tables import to_csv
from theorycheck.errors import InputError
from theorycheck.reporting import tex
from theorycheck.reporting.chapters import Chapters
from theorycheck.reporting.figures.charts import Chart, all_charts, figure_name
from theorycheck.reporting.figures.composition import render
from theorycheck.reporting.figures.fonts import warn_of
from theorycheck.reporting.html import report_html
from theorycheck.reporting.markdown import documents
from theorycheck.reporting.style import Style
from theorycheck.reporting.text import for_github

FIGURES, MARKDOWN, APPENDIX, HTML = "figures", "report.md", "appendix.md", "report.html"


def file_names(experiments: Iterable[Experiment], style: Style, chapters: Chapters) -> list[str]:
    """What `report_files` may return, known before there are any results; but for TeX, which no run writes."""
    names = {figure_name(each, claim) for each in experiments for claim in each.claims}
    names |= set(chapters.figure_names)
    figures = [f"{FIGURES}/{name}.{suffix}" for name in names for suffix in (*style.formats, "csv")]
    return [MARKDOWN, APPENDIX, HTML, VERDICTS, *sorted(figures)]


def write(
    study: Study,
    style: Style,
    chapters: Chapters,
    folder: OutputFolder,
    workers: Workers,
    also: dict[str, bytes] | None = None,
) -> None:
    files, verdicts = report_files(study, style, chapters, workers), folder.root / VERDICTS
    same_study = verdicts.exists() and verdicts.read_bytes() == files[VERDICTS]
    folder.write(files | (also or {}))
    if not same_study:  # another study's figures and tables would pass for this one's
        for place in (f"{FIGURES}/", f"{tex.TABLES}/", tex.DOCUMENT):
            folder.prune(place, keep=files)


def report_files(study: Study, style: Style, chapters: Chapters, workers: Workers) -> dict[str, bytes]:
    """The contents of each file, by its path in the output folder."""
    charts = all_charts(study, chapters.charts)
    files = _figure_files(charts, style, workers)
    if style.with_tex:
        files = tex.table_environments(study) | files
        files[tex.DOCUMENT] = tex.document([name for name in files if name.endswith(".tex")])
    report, appendix = documents(study, charts, chapters)
    return {
        **files,
        MARKDOWN: for_github(report).encode(),
        APPENDIX: for_github(appendix).encode(),
        HTML: report_html(report, appendix, files).encode(),
        VERDICTS: to_json({"format_version": FORMAT_VERSION, "verdicts": study.records, "skipped": study.skipped}),
    }


def claim_files(study: Study, claim: str, panel: int | None, style: Style, workers: Workers) -> dict[str, bytes]:
    """The figures of one claim alone. A single panel has its number in its name."""
    study.findings(claim)
    names = {figure_name(run.experiment, claim) for run in study.runs if claim in run.experiment.claims}
    charts = [chart for chart in all_charts(study, Chapters().charts) if chart.name in names and chart.claim == claim]
    if not charts:
        raise InputError(f"the claim {claim!r} has no figure")
    if panel is not None:
        charts = [replace(each, name=f"{each.name}.{panel}", panels=(each.panel(panel),)) for each in charts]
    return _figure_files(charts, style, workers)


def _figure_files(charts: Sequence[Chart], style: Style, workers: Workers) -> dict[str, bytes]:
    drawn = dict(workers.results({f"the figure {chart.name}": partial(render, chart, style) for chart in charts}))
    warn_of({char for _, lacking in drawn.values() for char in lacking})
    files: dict[str, bytes] = {}
    for chart in charts:
        contents = {**drawn[f"the figure {chart.name}"][0], "csv": to_csv(chart.points)}
        files |= {f"{FIGURES}/{chart.name}.{suffix}": content for suffix, content in contents.items()}
        if style.with_tex:
            stem = f"{FIGURES}/{tex.ascii_name(chart.name)}"
            files |= {f"{stem}.pdf": contents["pdf"], f"{stem}.tex": tex.figure_environment(chart, FIGURES)}
    return files
