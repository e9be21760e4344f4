"""The smallest errors that a cell can measure: below them lie rounding and the estimator's own inexactness."""

import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.judges.comparisons import judge_zero
from theorycheck.engine.judges.outcomes import Judgement

# Formulas in the conditions. A statistic must be 10 times the error of its measurement.
OF_A_VECTOR = "10 * (rounding + remainder_rounding + mode_error)"  # whitened; or a difference of log-likelihoods
OF_THE_PRECISION = "10 * (precision_error / 4 + remainder_rounding)"  # its whitened error E moves a law by about ‖E‖/4
OF_A_DISTANCE = f"{OF_A_VECTOR} + {OF_THE_PRECISION}"
# Only then is there no remainder. Any other log-likelihood has one, however small at this n.
QUADRATIC = "curvature_rate == 0"


def resolution(rows: pd.DataFrame, floor: str = OF_A_VECTOR) -> float:
    return float(np.max(Formula(floor)(rows), initial=0))


def is_quadratic(rows: pd.DataFrame) -> bool:
    known = rows[rows.curvature_rate.notna()]
    return bool(len(known) and Formula(QUADRATIC)(known).all())


def zero_distance(table: pd.DataFrame, distances: pd.Series[float]) -> Judgement:
    """For a distance between laws that a quadratic log-likelihood makes zero."""
    floor = resolution(table, OF_A_DISTANCE)
    return judge_zero((cell.axes, distances[cell.rows.index].abs().max(), floor) for cell in cells(table))
