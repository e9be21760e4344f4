"""A finding as plain data, for verdicts.json."""

from typing import Any

import numpy as np
import pandas as pd

from theorycheck.engine.cells import describe
from theorycheck.engine.findings.finding import Finding
from theorycheck.stats.estimate import Estimate

MOST_FREEDOM = 1e6  # JSON has no infinity
UNKNOWN = "no error known"  # a finite value with no finite interval, which cannot be compared


def finding_record(finding: Finding, axes: list[str]) -> dict[str, Any]:
    record = {
        "premises": finding.premises,
        "premise_state": finding.premise_state,
        "sharpness": finding.sharpness,
        "measured": finding.measured,
        "reason": finding.reason,
        "worst_cell": dict(finding.worst_cell),
        "measurements": finding.measurements,
        "failures": finding.failures,
        "ranges": finding.ranges,
        "constant": finding.constant if finding.constant is not None and np.isfinite(finding.constant) else None,
    }
    exponents = {
        name: {"estimate": each.value, "stderr": each.stderr, "low": each.low, "high": each.high}
        | {"degrees_of_freedom": min(each.degrees_of_freedom, MOST_FREEDOM)}
        for name, each in finding.exponents.items()
        if np.isfinite(each.low)
    }
    return record | ({"exponents": exponents} if exponents else {}) | {"levels": _levels(finding.points, axes)}


def _levels(points: pd.DataFrame, axes: list[str]) -> dict[str, list[float] | str]:
    """Each estimate, its error and its degrees of freedom, by its statistic, its cell and its number within them.

    JSON has no infinity, so a value that is not finite is written as text.
    """
    levels: dict[str, list[float] | str] = {}
    if not {"statistic", "value", "stderr"} <= set(points):
        return levels
    counts: dict[str, int] = {}
    for row in points.to_dict("records"):
        cell = {axis: _whole(row[axis]) for axis in axes if pd.notna(row.get(axis))}
        name = f"{row['statistic']} at {describe(cell)}" if cell else str(row["statistic"])
        counts[name] = counts.get(name, 0) + 1
        numbers = [row["value"], row["stderr"], np.fmin(row.get("degrees_of_freedom", np.inf), MOST_FREEDOM)]
        name += f" ({counts[name]})" if counts[name] > 1 else ""
        if not np.isfinite(row["value"]):
            levels[name] = str(row["value"])
        elif np.isfinite([*numbers, row.get("low", 0), row.get("high", 0)]).all():
            levels[name] = [float(f"{each:.9g}") for each in numbers]
        else:
            levels[name] = UNKNOWN
    return levels


def _whole(value: Any) -> Any:
    """A column of whole numbers turns to floats beside a missing or a fractional one."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def estimates_of(record: dict[str, Any]) -> dict[str, Estimate]:
    """The exponents and the levels of a stored verdict."""
    exponents = {
        f"exponent {name}": Estimate(each["estimate"], each["stderr"], each["degrees_of_freedom"])
        for name, each in record.get("exponents", {}).items()
    }
    return exponents | {
        name: Estimate(*each) if isinstance(each, list) else Estimate(0.0 if each == UNKNOWN else float(each), np.nan)
        for name, each in record.get("levels", {}).items()
    }
