"""An audit as one offline page, with plots."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from theorycheck.auditing.measures.intervals import percent
from theorycheck.auditing.summary import Audit
from theorycheck.engine.store.folder import OutputFolder, to_json
from theorycheck.reporting.html import page
from theorycheck.reporting.style import make_style

PAGE, DATA = "audit.html", "audit.json"
MOST_SHOWN = 30
LONGEST_LABEL = 32


def write_audit(audit: Audit, out: str | Path) -> None:
    """Write audit.html and audit.json.

    Parameters
    ----------
    audit
        From `audit`.
    out
        The folder to write to.

    Examples
    --------
    >>> fit = tc.fit(tc.GLM([[1.0]], "poisson"), [30])
    >>> tc.write_audit(tc.audit(fit, rng=0), "audit")
    """
    image, style = BytesIO(), make_style()
    with mpl.rc_context(style.parameters):
        _figure(audit, style.width).savefig(image, format="png")
    plots = (
        f'<img src="data:image/png;base64,{b64encode(image.getvalue()).decode()}" alt="Intervals and their coverage">'
    )
    words, tables = audit.html_parts()
    body = f"<h1>Does the theory cover this model?</h1>{words}{plots}{tables}"
    OutputFolder(out).write({PAGE: page("theorycheck audit", body).encode(), DATA: to_json(audit.to_dict())})


def _figure(audit: Audit, width: float) -> Figure:
    table = audit.coefficients[audit.coefficients.sd > 0]
    table = table[table.largest_move.rank(ascending=False, method="first") <= MOST_SHOWN]
    figure, places = Figure((width, 1.1 + 0.22 * len(table)), layout="constrained"), np.arange(len(table))
    intervals, *others = figure.subplots(1, 1 + ("coverage" in table), sharey=True, squeeze=False)[0]
    for kind, label, colour, lift in ("gaussian", "Gaussian", "C0", -0.15), ("corrected", "true posterior", "C1", 0.15):
        low, high = ((table[f"{kind}_{end}"] - table.estimate) / table.sd for end in ("low", "high"))
        intervals.hlines(places + lift, low, high, colour, linewidth=2, label=label)
    intervals.plot(table["shift"], places + 0.15, "o", color="C1", markerfacecolor="white", label="its mean")
    intervals.axvline(0, color="grey", linewidth=0.5)
    intervals.set(
        xlabel=f"{percent(audit.confidence)} interval, in sds from the estimate", ylim=(len(table) - 0.4, -0.6)
    )
    labels = [name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…" for name in table.index]
    intervals.set_yticks(places, labels, parse_math=False)
    for coverage in others:
        coverage.errorbar(table.coverage, places, xerr=2 * table.coverage_stderr, fmt="o", color="C0", capsize=1.5)
        coverage.axvline(audit.confidence, color="black", linestyle="--", label=percent(audit.confidence))
        interval = "Student's" if audit.resampling and audit.resampling.student else "the Gaussian"
        coverage.set_xlabel(f"coverage of {interval} interval, if the model is right")
    if len(table) < (audit.coefficients.sd > 0).sum():
        figure.suptitle(f"The {MOST_SHOWN} coefficients whose intervals move most", fontsize="medium")
    figure.legend(loc="outside lower center", ncols=4)
    return figure
