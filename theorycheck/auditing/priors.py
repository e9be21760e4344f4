"""The prior that an audit recommends, and any prior in words."""

from typing import Final

import numpy as np

from theorycheck.arrays import Array
from theorycheck.auditing.regression import Regression
from theorycheck.models.glm.probit import LOGITS_PER_PROBIT, Probit
from theorycheck.models.glm.sums import gram
from theorycheck.models.priors import Penalty

WEAK: Final = "weak"
EFFECT_SD, LEVEL_SD = 2.5, 25.0  # in the predictor's natural unit


def weak_penalty(regression: Regression) -> tuple[Penalty, str]:
    """A prior on the linear predictor: nearly flat on its mean, and wide on its spread about that mean.

    So it is the same however the columns are scaled, shifted or combined. A prior on each coefficient alone would erase
    a polynomial or an interaction, whose coefficients are large and cancel.
    """
    model, (level, unit) = regression.model, _level_and_unit(regression)
    shares = model.repeats / model.sample_size
    means = shares @ model.X
    effect_sd, level_sd = EFFECT_SD * unit, LEVEL_SD * unit
    precision = (gram(model.X, shares) - np.outer(means, means)) / effect_sd**2 + np.outer(means, means) / level_sd**2
    centre = np.linalg.solve(precision, means * (level - shares @ model.offset) / level_sd**2)
    return Penalty(precision, centre), (
        f"weak: normal with sd {effect_sd:.3g} on the effect of each column, once the columns are standardised and "
        f"made orthogonal, and with sd {level_sd:.3g} on the intercept of that centred model"
    )


def _level_and_unit(regression: Regression) -> tuple[float, float]:
    """A typical value of the linear predictor, and a change in it that is large but not absurd."""
    model, totals = regression.model, regression.totals

    def mean(values: Array) -> float:
        return float(np.average(values, weights=model.repeats))

    if model.family.positive_predictor:
        rate = model.sample_size / totals.sum()
        return rate, rate
    if model.family.steepness:
        return 0.0, 1 / LOGITS_PER_PROBIT if isinstance(model, Probit) else 1.0
    response = totals / model.repeats - model.offset
    known = 0.0 if regression.variance_unknown else model.family.dispersion
    return mean(totals / model.repeats), np.sqrt(max(mean((response - mean(response)) ** 2), known)) or 1.0


def describe(penalty: Penalty) -> str:
    precisions = np.diag(penalty.precision)
    if not precisions.any():
        return "flat"
    units = "in the coefficients' own units, with the columns as given and not standardised"
    if np.array_equal(penalty.precision, precisions[0] * np.eye(len(precisions))) and not np.ptp(penalty.centre):
        return f"normal with mean {penalty.centre[0]:g} and sd {precisions[0] ** -0.5:g} on every coefficient, {units}"
    flat = penalty.free_directions.shape[1]
    return (
        f"normal with the given precision{f', flat in {flat} of {len(precisions)} directions' if flat else ''}, {units}"
    )
