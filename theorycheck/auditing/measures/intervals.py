"""The Gaussian's intervals and ellipsoid, beside those of the true posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.errors import InputError
from theorycheck.inference.distance.weighted import WeightedPoints, mean, quantiles
from theorycheck.inference.fit.quantities import Quantities
from theorycheck.inference.fit.result import Fit
from theorycheck.stats.estimate import Estimate

CONFIDENCE = 0.95
LEAST_CONFIDENCE, MOST_CONFIDENCE = 0.01, 0.999  # farther out, too few draws fall in the tails
GAUSSIAN_PAIRS = 4096
TANGENT_STEP = 1e-3  # sds
ROUNDING = 1e-14
ENTRIES_AT_ONCE, ROWS_AT_ONCE = 2**25, 1024


def require_confidence(confidence: float) -> None:
    if not LEAST_CONFIDENCE <= confidence <= MOST_CONFIDENCE:
        raise InputError(f"confidence is {confidence}, but must be from {LEAST_CONFIDENCE} to {MOST_CONFIDENCE}")


def tails(confidence: float) -> Array:
    return np.array([1 - confidence, 1 + confidence]) / 2


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


@dataclass(frozen=True, eq=False)
class _UnderGaussian:
    """Each array has a row for each quantity. A tangent is the whitened direction in which it grows, of length 1."""

    estimates: Array
    tangents: Array
    sds: Array
    ends: Array


def coefficient_table(fit: Fit, sample: WeightedPoints, quantities: Quantities, confidence: float) -> pd.DataFrame:
    """`shift` is from estimate to mean. It and `largest_move`, of either end of the interval, are in units of `sd`.

    That is half the width of the Gaussian's central 68% interval, which for a coordinate is its standard deviation.
    """
    levels = tails(confidence)
    normal, at_levels = special.ndtri(levels), partial(quantiles, levels=levels)
    gaussian = _under_gaussian(fit, quantities, normal)
    units = np.where(gaussian.sds > 0, gaussian.sds, np.inf)
    ends, end_errors = np.full((2, len(units), 2), np.nan)
    shifts, shift_errors, spreads = np.full((3, len(units), 1), np.nan)
    for row, steps in enumerate(_steps(fit, quantities, sample.points)):
        # A point without weight may be outside the domain, where a quantity need not be a number.
        steps = np.where(sample.posterior > 0, steps, 0.0)
        if np.isnan(steps).any():
            continue
        control = steps if sample.gaussian is None else sample.points @ gaussian.tangents[row]
        with np.errstate(invalid="ignore", over="ignore"):
            ends[row], end_errors[row] = sample.summarise(at_levels, steps, control, normal)
            shifts[row], shift_errors[row] = sample.summarise(mean, steps, control, np.zeros(1))
            spreads[row] = np.sqrt(np.average((steps - shifts[row]) ** 2, weights=sample.posterior))
    columns = {"estimate": gaussian.estimates, "sd": gaussian.sds}
    for side, end in enumerate(("low", "high")):
        columns[f"gaussian_{end}"] = gaussian.estimates + gaussian.ends[:, side]
    for side, end in enumerate(("low", "high")):
        columns[f"corrected_{end}"] = gaussian.estimates + ends[:, side]
        columns[f"corrected_{end}_stderr"] = end_errors[:, side]
    columns |= {
        "corrected_sd": spreads[:, 0],
        "shift": shifts[:, 0] / units,
        "shift_stderr": shift_errors[:, 0] / units,
        "largest_move": np.abs(ends - gaussian.ends).max(axis=1) / units,
    }
    return pd.DataFrame(columns, index=pd.Index(quantities.names, name="coefficient"))


def noise_in_ends(table: pd.DataFrame) -> float:
    """The largest standard error of a corrected end, in posterior standard deviations."""
    varying = table[table.corrected_sd > ROUNDING * table.estimate.abs()]
    errors = varying[["corrected_low_stderr", "corrected_high_stderr"]].max(axis=1) / varying.corrected_sd
    return float(errors.max()) if len(errors) else 0.0


def _steps(fit: Fit, quantities: Quantities, whitened: Array) -> Iterator[Array]:
    """For each quantity, how far it is from its estimate at each point. Only so many are held at a time."""
    if quantities.function is None:
        yield from np.ascontiguousarray(fit.metric.unwhiten(whitened).T)
        return
    estimates, at_once = quantities(fit.mode[None]), max(ENTRIES_AT_ONCE // len(whitened), 1)
    for first in range(0, len(quantities.names), at_once):
        chosen = slice(first, first + at_once)
        steps = np.empty((estimates[0, chosen].size, len(whitened)))
        for start in range(0, len(whitened), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            with np.errstate(invalid="ignore"):
                values = quantities(fit.mode + fit.metric.unwhiten(whitened[rows]))[:, chosen]
                steps[:, rows] = (values - estimates[:, chosen]).T
        yield from steps


def _under_gaussian(fit: Fit, quantities: Quantities, normal: Array) -> _UnderGaussian:
    """The ends are relative to the estimates, and match these quantiles of the standard normal law."""
    if quantities.function is None:
        slopes = fit.metric.unwhiten(np.eye(len(fit.mode))).T
        sds = np.linalg.norm(slopes, axis=1)
        return _UnderGaussian(estimates=fit.mode, tangents=slopes / sds[:, None], sds=sds, ends=np.outer(sds, normal))

    estimates, axes = quantities(fit.mode[None])[0], TANGENT_STEP * fit.metric.unwhiten(np.eye(len(fit.mode)))
    with np.errstate(invalid="ignore"):
        tangents = unit_rows(np.nan_to_num(quantities(fit.mode + axes) - quantities(fit.mode - axes)).T)
    tangents[~tangents.any(axis=1), 0] = 1.0
    # The same points every time: the Gaussian's intervals belong to the fit, and not to an audit's seed.
    points = np.random.default_rng(0).standard_normal((GAUSSIAN_PAIRS, len(fit.mode)))
    points = np.concatenate([points, -points])
    # To read off the rank that the tangent gives is exact for a monotone function of one coordinate.
    found = np.array(
        [
            np.interp([-1, 1, *normal], np.sort(points @ tangent), np.sort(steps))
            for tangent, steps in zip(tangents, _steps(fit, quantities, points), strict=True)
        ]
    )
    sds = (found[:, 1] - found[:, 0]) / 2
    sds[sds <= ROUNDING * np.abs(estimates)] = 0.0
    return _UnderGaussian(estimates=estimates, tangents=tangents, sds=sds, ends=found[:, 2:])


def ellipsoid_mass(sample: WeightedPoints, confidence: float) -> Estimate:
    """The posterior's mass in the ellipsoid to which the Gaussian gives `confidence`."""
    inside = row_dot(sample.points, sample.points) <= special.chdtri(sample.points.shape[1], 1 - confidence)
    (value,), (stderr,) = sample.summarise(mean, inside, inside, np.array([confidence]))
    return Estimate(float(np.clip(value, 0, 1)), float(stderr), len(np.unique(sample.groups)) - 1)
