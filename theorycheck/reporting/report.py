"""Everything that is made from stored results: figures, text and verdicts."""

from collections.abc import Iterable

from joblib import Parallel, delayed

from theorycheck.reporting.charts import DIMENSION_LAW, all_charts
from theorycheck.reporting.figures import render
from theorycheck.reporting.html import report_html
from theorycheck.reporting.markdown import report_markdown
from theorycheck.reporting.style import Style
from theorycheck.study.folder import to_json
from theorycheck.study.results import Study
from theorycheck.study.store import FORMAT_VERSION, to_csv

FIGURES, MARKDOWN, HTML, VERDICTS = "figures", "report.md", "report.html", "verdicts.json"


def file_names(claims: Iterable[str], style: Style) -> list[str]:
    """What `report_files` may return, known before there are any results."""
    figures = [f"{FIGURES}/{name}.{suffix}" for name in {*claims, DIMENSION_LAW} for suffix in (*style.formats, "csv")]
    return [MARKDOWN, HTML, VERDICTS, *sorted(figures)]


def report_files(study: Study, style: Style, jobs: int) -> dict[str, bytes]:
    """The contents of each file, by its path in the output folder."""
    charts = all_charts(study)
    files: dict[str, bytes] = {}
    images = Parallel(jobs)(delayed(render)(chart, style) for chart in charts)
    for chart, by_format in zip(charts, images, strict=True):
        contents = {**by_format, "csv": to_csv(chart.points)}
        files |= {f"{FIGURES}/{chart.name}.{suffix}": content for suffix, content in contents.items()}
    markdown = report_markdown(study, charts)
    return {
        **files,
        MARKDOWN: markdown.encode(),
        HTML: report_html(markdown, files).encode(),
        VERDICTS: to_json({"format_version": FORMAT_VERSION, "verdicts": study.records}),
    }
