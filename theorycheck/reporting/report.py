"""Everything that is made from stored results: figures, text and verdicts."""

from collections.abc import Iterable
from functools import partial

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.run.workers import Workers
from theorycheck.engine.store.folder import OutputFolder, to_json
from theorycheck.engine.store.migrations import FORMAT_VERSION
from theorycheck.engine.store.results import Study
from theorycheck.engine.store.saving import VERDICTS
from theorycheck.engine.store.tables import to_csv
from theorycheck.reporting.charts import CONSTANTS, MODEL_FIGURES, all_charts, figure_name
from theorycheck.reporting.figures import render
from theorycheck.reporting.html import report_html
from theorycheck.reporting.markdown import report_markdown
from theorycheck.reporting.style import Style

FIGURES, MARKDOWN, HTML = "figures", "report.md", "report.html"


def file_names(experiments: Iterable[Experiment], style: Style) -> list[str]:
    """What `report_files` may return, known before there are any results."""
    names = {figure_name(each, claim) for each in experiments for claim in each.claims}
    names |= {*MODEL_FIGURES, CONSTANTS}
    figures = [f"{FIGURES}/{name}.{suffix}" for name in names for suffix in (*style.formats, "csv")]
    return [MARKDOWN, HTML, VERDICTS, *sorted(figures)]


def write(
    study: Study, style: Style, folder: OutputFolder, workers: Workers, also: dict[str, bytes] | None = None
) -> None:
    files, verdicts = report_files(study, style, workers), folder.root / VERDICTS
    same_study = verdicts.exists() and verdicts.read_bytes() == files[VERDICTS]
    folder.write(files | (also or {}))
    if not same_study:
        folder.prune(FIGURES, keep=files)  # another study's figures would pass for this one's


def report_files(study: Study, style: Style, workers: Workers) -> dict[str, bytes]:
    """The contents of each file, by its path in the output folder."""
    charts = all_charts(study)
    files: dict[str, bytes] = {}
    images = dict(workers.results({f"the figure {chart.name}": partial(render, chart, style) for chart in charts}))
    for chart in charts:
        contents = {**images[f"the figure {chart.name}"], "csv": to_csv(chart.points)}
        files |= {f"{FIGURES}/{chart.name}.{suffix}": content for suffix, content in contents.items()}
    markdown = report_markdown(study, charts)
    return {
        **files,
        MARKDOWN: markdown.encode(),
        HTML: report_html(markdown, files).encode(),
        VERDICTS: to_json({"format_version": FORMAT_VERSION, "verdicts": study.records, "skipped": study.skipped}),
    }
