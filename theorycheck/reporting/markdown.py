"""The report's text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from theorycheck.engine.cells import Axes, cells, describe
from theorycheck.engine.claim import MET, Looseness
from theorycheck.engine.judges import DIMENSION_MARGIN, MARGIN
from theorycheck.engine.run.blocks import CONDITIONS
from theorycheck.engine.store.results import Run, Study
from theorycheck.reporting.charts import CONSTANTS, MODEL_FIGURES, Chart, figure_name, left_out
from theorycheck.reporting.model_table import ModelTable
from theorycheck.stats.verdict import Verdict
from theorycheck.theories.bayes import evidence
from theorycheck.theories.bayes.observed import OBSERVED
from theorycheck.theories.bayes.premises import STATE_OF_PREMISE, Premise

TEMPLATES = FileSystemLoader(Path(__file__).with_name("templates"))
KINDS = {
    "met": "premises met",
    "unproven": "premises unproven",
    "failed": "premises failed",
    "none": "no premises",
    "exact": "quadratic models",
    "control": "planted faults",
}


def report_markdown(study: Study, charts: Iterable[Chart]) -> str:
    environment = Environment(
        loader=TEMPLATES, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"text": as_text, "symbols": with_symbols, "count": "{:,}".format, "rough": _rough}
    whole, study = study, study.classes
    return environment.get_template("report.md.jinja").render(
        whole=whole,
        study=study,
        formulas=whole.formulas.runs,
        has_models=any(run.experiment.simulator.key == "model" for run in whole.runs),
        grid_rows=_grid_rows,
        kinds=KINDS,
        evidence=evidence,
        constants_figure=CONSTANTS,
        runs={run.experiment.name: run for run in whole.runs},
        models=ModelTable.of(study),
        model_figures=MODEL_FIGURES,
        left_out=left_out,
        claims=[_claim_section(study.theorems, claim) for claim in study.theorems.claims],
        charts={chart.name: chart for chart in charts},
        figure_name=figure_name,
        looseness=_looseness(study.theorems),
        observed=[(run, run.tables[OBSERVED].iloc[0]) for run in whole.runs if OBSERVED in run.tables],
        condition_rows=_condition_rows,
        margins=(MARGIN, DIMENSION_MARGIN),
    )


def as_text(text: str) -> str:
    """A user's text on one line, with nothing in it that Markdown, HTML or TeX would act on."""
    escaped = re.sub(r"[\\`*_\[\]<>|$&#~!]|^[-+=]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def with_symbols(text: str) -> str:
    """Our own plain text, with subscripts and exponents set as such. What is quoted as code stays as it is."""

    def set_as_such(found: re.Match[str]) -> str:
        if found["fence"]:
            return found[0]
        return f"<sup>{found[0][1:]}</sup>" if found[0][0] == "^" else f"{found[0][0]}<sub>{found[0][-1]}</sub>"

    return re.sub(r"(?P<fence>`+).+?(?P=fence)|\b[prD]_G|ν0|\^[\d.]*\d", set_as_such, text)


def _grid_rows(run: Run) -> list[tuple[str, str]]:
    grid = run.experiment.grid_of(run.profile)
    listed = {axis: ", ".join(map(str, values)) for axis, values in grid.listed.items()}
    return [(axis, listed.get(axis) or grid.derived[axis].text) for axis in grid.axes]


def _claim_section(study: Study, claim: str) -> dict[str, Any]:
    findings = study.findings(claim)
    constants = {name: each.constant for name, each in findings.items() if each.constant is not None}
    return {
        "claim": study.statement(claim),
        "findings": findings,
        "tally": study.tally(claim),
        "largest": max(constants.items(), key=lambda item: item[1], default=None),
    }


def _looseness(study: Study) -> list[tuple[str, str, Looseness]]:
    """(claim, experiment, bound), from the first two experiments that have any."""
    rows = []
    for claim in study.claims:
        explicit = [(name, finding) for name, finding in study.findings(claim).items() if finding.looseness]
        rows += [(claim, name, bound) for name, finding in explicit[:2] for bound in finding.looseness]
    return rows


def _rough(number: float | None) -> str:
    """Two significant digits."""
    if number is None:
        return ""
    if not number < float("inf"):
        return "unproven"
    if number < 1e5:
        return f"{float(f'{number:.2g}'):,g}"
    mantissa, exponent = f"{number:.1e}".split("e")
    return f"{mantissa} × 10^{int(exponent)}"


def _condition_rows(run: Run) -> list[list[str]]:
    """A row for each cell. Where its blocks have different designs, the least favourable one speaks."""

    def between(cell: pd.DataFrame, name: str, suffix: str = "", digits: int = 2) -> str:
        low, high = (f"{cell[f'{name}_{end}{suffix}'].max():.{digits}g}" for end in ("low", "high"))
        return low if low == high else f"{low} to {high}"

    def row(axes: Axes, cell: pd.DataFrame) -> list[str]:
        n, others = int(axes["n"]), {axis: value for axis, value in axes.items() if axis not in {"n", "p", "c"}}
        p_g, states = cell.effective_dimension.mean(), {premise: premise.check(cell) for premise in Premise}
        unmet = [f"{premise} {STATE_OF_PREMISE[state]}" for premise, state in states.items() if state != Verdict.HOLDS]
        return [
            f"{n:,}",
            f"{axes['p']}" + (f" ({as_text(describe(others))})" if others else ""),
            f"{p_g:.1f}",
            ", ".join(f"{p_g**power / n:.1e}" for power in (1, 2, 3)),
            f"{cell.score_trace.max():.1f}, {cell.score_norm.max():.2f}",
            f"{cell.nonlinearity.max():.0e}",
            f"{between(cell, 'nu0', digits=4)} ({cell.moment_range.max():.0f})",
            f"{cell.least_curvature_low.min():.2g}",
            f"{cell.radius.max():.3g}",
            between(cell, "omega3"),
            between(cell, "omega3", "_d"),
            between(cell, "omega4", "_d"),
            f"{cell.tau_low.max() * n**0.5:.2g}",
            "; ".join(unmet) or MET,
        ]

    return [row(cell.axes, cell.rows) for cell in cells(run.tables[CONDITIONS])]
