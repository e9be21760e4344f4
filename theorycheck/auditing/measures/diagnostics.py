"""What the data say of the model itself, and which rows bend its likelihood most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.auditing.regression import Fitted
from theorycheck.inference.fit.result import Fit
from theorycheck.models.glm.sums import gram, row_lengths
from theorycheck.stats.estimate import Estimate

CLEAR_EXCESS, NOTABLE_DISPERSION = 3.0, 1.1  # in standard errors, and as a ratio
NOTABLE_RATIO, FALSE_ALARMS = 1.5, 0.05  # of a robust standard error


@dataclass(frozen=True)
class Dispersion:
    """Pearson's statistic over its degrees of freedom, with the error that it would have if the model were right."""

    ratio: Estimate

    @property
    def overdispersed(self) -> bool:
        return self.ratio.value > max(NOTABLE_DISPERSION, 1 + CLEAR_EXCESS * self.ratio.stderr)


def dispersion(fitted: Fitted) -> Dispersion | None:
    """None where the data cannot show it: single 0/1 outcomes, an estimated variance, or no freedom left."""
    data, family, fit = fitted.regression, fitted.model.family, fitted.plug_in
    per_record, freedom = fitted.model.repeats / data.copies, data.copies.sum() - fit.effective_dimension
    if fitted.dispersion_estimated or freedom < 1 or (family.support[1] == 1 and per_record.max() == 1):
        return None
    eta, pearson = fitted.model.natural_parameter(fit.mode), data.pearson(fit.mode)
    variance = np.maximum(family.variance(eta, per_record, 1.0), np.finfo(float).tiny ** 0.25)
    # Each squared residual has variance 2 plus its excess kurtosis, which is large for rare events.
    fourth_cumulant = family.dispersion**3 * per_record * family.derivative(eta, 4)
    spread = np.sqrt(data.copies @ np.maximum(2 + fourth_cumulant / variance**2, 0))
    return Dispersion(Estimate(float(pearson / freedom), float(spread / freedom)))


def robust_ratios(fitted: Fitted) -> Array:
    """Each coefficient's standard error by the sandwich formula, which trusts no variance, over the model's."""
    data, model, fit = fitted.regression, fitted.model, fitted.plug_in
    observed = gram(model.X, (data.residuals(fit.mode) * model.score_weights(fit.mode)) ** 2 / data.copies)
    return sandwich_ratios(fit, observed, fitted.in_users_units(fit.metric.axes))


def sandwich_ratios(fit: Fit, observed: Array, axes: Array) -> Array:
    """From the `observed` variance of the score. `axes` are those of the fit's metric, in the user's coordinates."""
    loadings = unit_rows(axes.T)
    return np.sqrt(row_dot(loadings @ fit.metric.whiten_form(observed + fit.penalty.precision), loadings))


def doubted_coefficient(
    ratios: pd.Series, design: Array, curvatures: Array, copies: Array, axes: Array, users_axes: Array
) -> str | None:
    """The one with the largest robust ratio, of those whose ratio is notable and more than chance.

    A small level's ratio rests on its few residuals. Satterthwaite's rule gives their degrees of freedom.
    """
    for place in np.argsort(-ratios.to_numpy())[: np.sum(ratios > NOTABLE_RATIO)]:
        parts = curvatures * (design @ (users_axes[:, place] @ axes)) ** 2
        freedom = parts.sum() ** 2 / max(np.sum(parts**2 / copies), np.finfo(float).tiny)
        if special.chdtrc(freedom, freedom * ratios.iloc[place] ** 2) < FALSE_ALARMS / len(ratios):
            return str(ratios.index[place])
    return None


def doubted_in_regression(fitted: Fitted, ratios: pd.Series) -> str | None:
    model, fit = fitted.model, fitted.plug_in
    curvatures = model.row_derivatives(model.expected_totals(fit.mode), fit.mode, 2)
    axes = fitted.in_users_units(fit.metric.axes)
    return doubted_coefficient(ratios, model.X, curvatures, fitted.regression.copies, fit.metric.axes, axes)


def skew_shares(fitted: Fitted) -> pd.Series:
    """Each row's share of the posterior's skew: the size of its term in the whitened third derivative."""
    model, fit = fitted.model, fitted.plug_in
    third = model.row_derivatives(fitted.regression.totals, fit.mode, 3)
    sizes = np.abs(third) * row_lengths(model.X, fit.metric.axes) ** 3
    shares = pd.Series(sizes / (sizes.sum() or 1), index=pd.Index(fitted.regression.row_labels), name="share")
    return shares[shares > 0].sort_values(ascending=False, kind="stable")
