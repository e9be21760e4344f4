"""A table for each experiment and an environment for each figure, to be put into a paper with \\input."""

from collections.abc import Iterable

from theorycheck.engine.findings.latex import as_latex, label_as_latex
from theorycheck.engine.store.results import Study
from theorycheck.reporting.figures.captions import caption
from theorycheck.reporting.figures.charts import Chart

TABLES, DOCUMENT = "tables", "report.tex"
PREAMBLE = r"""\documentclass{article}
\usepackage[textwidth=170mm]{geometry}
\usepackage{amssymb,booktabs,graphicx}
"""
FLOATS_AT_ONCE = 10  # LaTeX holds only so many back


def figure_environment(chart: Chart, folder: str) -> bytes:
    image = rf"\includegraphics{{{folder}/{ascii_name(chart.name)}.pdf}}"
    return _float("figure", [image, rf"\caption{{{label_as_latex(caption(chart))}}}"], f"fig:{ascii_name(chart.name)}")


def table_environments(study: Study) -> dict[str, bytes]:
    return {
        f"{TABLES}/{ascii_name(run.experiment.slug)}.tex": _float(
            "table",
            [
                rf"\caption{{The verdicts of {as_latex(run.experiment.name)}. {as_latex(run.experiment.description)}}}",
                r"\small",
                Study((run,)).to_latex().rstrip(),
            ],
            f"tab:{ascii_name(run.experiment.slug)}",
        )
        for run in study.runs
    }


def ascii_name(name: str) -> str:
    """For a file that TeX must find."""
    return "".join(char if char.isascii() else f"u{ord(char):04x}" for char in name)


def document(inputs: Iterable[str]) -> bytes:
    lines = [
        rf"\input{{{name}}}" + r"\clearpage" * (place % FLOATS_AT_ONCE == 0) for place, name in enumerate(inputs, 1)
    ]
    return "\n".join([PREAMBLE + r"\begin{document}", *lines, r"\end{document}", ""]).encode("ascii")


def _float(kind: str, lines: list[str], label: str) -> bytes:
    body = [rf"\begin{{{kind}}}[tbp]", r"\centering", *lines, rf"\label{{{label}}}", rf"\end{{{kind}}}", ""]
    return "\n".join(body).encode("ascii")
