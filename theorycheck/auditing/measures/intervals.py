"""The Gaussian's intervals and ellipsoid, beside those of the true posterior."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import row_dot
from theorycheck.inference.distance.weighted import WeightedPoints, weighted_mean, weighted_quantiles
from theorycheck.inference.fit.fitting import Fit
from theorycheck.stats.estimate import Estimate

LEVEL = 0.95
TAILS = np.array([1 - LEVEL, 1 + LEVEL]) / 2


def coefficient_table(fit: Fit, sample: WeightedPoints, names: Sequence[str]) -> pd.DataFrame:
    """`shift` is from mode to mean. It and `largest_move`, of either end of the interval, are in units of `sd`."""
    sd, normal = np.linalg.norm(fit.metric.axes, axis=0), special.ndtri(TAILS)[:, None]
    standardised = fit.metric.unwhiten(sample.points) / sd
    ends, end_errors = sample.summarise(partial(weighted_quantiles, levels=TAILS), standardised, normal)
    shift, shift_error = sample.summarise(weighted_mean, standardised, np.zeros(1))
    columns = {"estimate": fit.mode, "sd": sd}
    for side, end in enumerate(("low", "high")):
        columns[f"gaussian_{end}"] = fit.mode + sd * normal[side]
    for side, end in enumerate(("low", "high")):
        columns[f"corrected_{end}"], columns[f"corrected_{end}_stderr"] = (
            fit.mode + sd * ends[side],
            sd * end_errors[side],
        )
    columns |= {"shift": shift, "shift_stderr": shift_error, "largest_move": np.abs(ends - normal).max(axis=0)}
    return pd.DataFrame(columns, index=pd.Index(names, name="coefficient"))


def ellipsoid_mass(sample: WeightedPoints) -> Estimate:
    """The posterior's mass in the ellipsoid to which the Gaussian gives 95%."""
    inside = row_dot(sample.points, sample.points) <= special.chdtri(sample.points.shape[1], 1 - LEVEL)
    value, stderr = sample.summarise(weighted_mean, inside, np.array(LEVEL))
    return Estimate(float(np.clip(value, 0, 1)), float(stderr), len(np.unique(sample.groups)) - 1)
