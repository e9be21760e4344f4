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
    model, (level, unit) = regression.model, _level_and_unit(regression)
    return weak_on_predictor(model.X, model.repeats, level - np.average(model.offset, weights=model.repeats), unit)


def weak_on_predictor(design: Array, repeats: Array, level: float, unit: float) -> tuple[Penalty, str]:
    """A prior on Xv: nearly flat on its mean, about `level`, and wide on its spread about that mean.

    So it is the same however the columns are scaled, shifted or combined. A prior on each coefficient alone would erase
    a polynomial or an interaction, whose coefficients are large and cancel.
    """
    shares = repeats / repeats.sum()
    means = shares @ design
    effect_sd, level_sd = EFFECT_SD * unit, LEVEL_SD * unit
    precision = (gram(design, shares) - np.outer(means, means)) / effect_sd**2 + np.outer(means, means) / level_sd**2
    centre = np.linalg.solve(precision, means * level / level_sd**2) if level else np.zeros(len(means))
    words = f"weak: normal with sd {effect_sd:.3g} on the effect of each column, once the columns are standardised and "
    if np.allclose(means, 0, atol=1e-8 * effect_sd * np.sqrt(np.diag(precision))):
        return Penalty(precision, centre), words + "made orthogonal"
    words += f"made orthogonal, and with sd {level_sd:.3g} on the intercept of that centred model"
    return Penalty(precision, centre), words


def with_flat(penalty: Penalty, words: str, dimension: int, others: str) -> tuple[Penalty, str]:
    """For a model of this `dimension`, whose last parameters, the `others`, are no coefficients."""
    if dimension == len(penalty.centre):
        return penalty, words
    return penalty.padded(dimension), f"{words}; flat on {others}" if penalty.precision.any() else words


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
