"""The smallest error that a cell can measure: below it lie rounding and the estimator's own inexactness."""

import pandas as pd

from theorycheck.engine.claim import Finding
from theorycheck.stats.verdict import Verdict

CLEARANCE = 10  # a statistic must be this many times the error of its measurement


def resolution(rows: pd.DataFrame) -> float:
    """For a whitened vector, or a difference of log-likelihoods."""
    return CLEARANCE * float((rows.rounding + rows.remainder_rounding + rows.mode_error).max())


def precision_resolution(rows: pd.DataFrame) -> float:
    """For a distance between distributions. A whitened error E in the precision causes about ‖E‖/4."""
    return CLEARANCE * float(rows.precision_error.mean() / 4 + rows.remainder_rounding.max())


def is_quadratic(table: pd.DataFrame) -> bool:
    """Only then is there no remainder. Any other log-likelihood has one, however small at this n."""
    return bool(table.curvature_rate.notna().any() and not table.curvature_rate.any())


def exactly_zero(largest: float, floor: float) -> Finding:
    """The finding for a statistic that a quadratic log-likelihood makes zero."""
    if largest > floor:
        reading = "The log-likelihood is quadratic, so the statistic should be zero."
        return Finding(Verdict.VIOLATED, f"{largest:.1e}, above the numerical error of {floor:.0e}", "", reading)
    return Finding(
        Verdict.HOLDS, "rounding error", "exact", f"The statistic is at most {largest:.1e}: numerical error."
    )


def zero_distance(table: pd.DataFrame, distances: "pd.Series[float]") -> Finding:
    return exactly_zero(distances.abs().max(), resolution(table) + precision_resolution(table))
