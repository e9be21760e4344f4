"""What is particular to a statsmodels GLM, whatever its link: the weak prior, and the check of its variance."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.genmod import families

from theorycheck.arrays import Array
from theorycheck.auditing.likelihoods.adapter import StatsmodelsLikelihood
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood
from theorycheck.auditing.measures.diagnostics import Dispersion, doubted_coefficient, sandwich_ratios
from theorycheck.auditing.priors import weak_on_predictor
from theorycheck.auditing.sources.from_statsmodels import link_name
from theorycheck.models.glm.sums import gram
from theorycheck.models.priors import Penalty
from theorycheck.stats.estimate import Estimate


def typical_predictor(model: Any) -> tuple[float, float]:
    """Its level without the offset; and a change in it that is large but not absurd, as is one logit or log rate."""
    weights, family = model.iweights * model.n_trials, model.family
    # Half an event keeps the mean of counts off the edge of its range.
    mean = (weights @ model.endog + 0.5 * isinstance(family, families.Binomial | families.Poisson)) / (
        weights.sum() + isinstance(family, families.Binomial)
    )
    if isinstance(family, families.Gaussian):
        change = np.sqrt(np.average((model.endog - mean) ** 2, weights=weights))
    else:
        change = mean * (1 - mean) if isinstance(family, families.Binomial) else mean
    offset = np.average(model.predict(np.zeros(model.exog.shape[1]), which="linear"), weights=weights)
    return float(family.link(mean) - offset), float(abs(change * family.link.deriv(np.array([mean]))[0]))


def weak_for_link(model: Any) -> tuple[Penalty, str]:
    return weak_on_predictor(model.exog, model.iweights * model.n_trials, *typical_predictor(model))


def described(fitted: FittedLikelihood, likelihood: StatsmodelsLikelihood) -> FittedLikelihood:
    model, fit, notes = likelihood.model, fitted.posterior, fitted.notes
    scale, records = likelihood.scale_in(fit), model.freq_weights
    findings = {
        **fitted.findings,
        "family": f"{type(model.family).__name__.lower()}, {link_name(model)} link",
        "n": int(np.round(np.sum(records * model.n_trials))),
    }
    if likelihood.scale == 0:
        findings["estimated_dispersion"] = scale
        notes += (f"The dispersion is estimated by Pearson's statistic as {scale:.4g}, and then taken as known.",)
    else:
        findings["dispersion"] = _dispersion(model, fit.mode, scale, records.sum() - fit.effective_dimension)
    copies = np.where(records > 0, records, 1.0)
    observed = gram(model.exog, model.score_factor(fit.mode, scale) ** 2 / copies)
    axes = fit.metric.axes, fitted.in_users_units(fit.metric.axes)
    ratios, curvatures = sandwich_ratios(fit, observed, axes[1]), model.hessian_factor(fit.mode, scale, observed=False)
    findings["doubted"] = doubted_coefficient(pd.Series(ratios, fitted.names), model.exog, curvatures, copies, *axes)
    return replace(fitted, findings=findings, notes=notes, columns={"robust_ratio": ratios})


def _dispersion(model: Any, point: Array, scale: float | None, freedom: float) -> Dispersion | None:
    """None where the data cannot show it. The error takes the responses' tails from the data."""
    binary = isinstance(model.family, families.Binomial) and np.max(model.var_weights * model.n_trials) == 1
    if binary or freedom < 1:
        return None
    means = model.predict(point)
    squares = model.var_weights * model.n_trials * (model.endog - means) ** 2 / (scale * model.family.variance(means))
    ratio = model.freq_weights @ squares / freedom
    spread = np.sqrt(max(model.freq_weights @ (squares / ratio - 1) ** 2, 2 * freedom)) if ratio else 0.0
    return Dispersion(Estimate(float(ratio), float(spread / freedom)))
