"""A fitted statsmodels model that is none of the built-in regressions: reproduced, or refused."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import linalg
from statsmodels.base.model import LikelihoodModel
from statsmodels.discrete.conditional_models import ConditionalLogit, ConditionalPoisson
from statsmodels.discrete.count_model import GenericZeroInflated
from statsmodels.discrete.discrete_model import GeneralizedPoisson, MNLogit, NegativeBinomial, NegativeBinomialP
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.generalized_estimating_equations import GEE
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.mixed_linear_model import MixedLM

from theorycheck.arrays import Array
from theorycheck.auditing.likelihoods.adapter import StatsmodelsLikelihood
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood
from theorycheck.auditing.likelihoods.glm import described, weak_for_link
from theorycheck.auditing.priors import WEAK, describe, weak_on_predictor, with_flat
from theorycheck.auditing.sources.from_statsmodels import by_scoring, known_dispersion, require_agreement
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric
from theorycheck.models.black_box import BlackBox
from theorycheck.models.priors import GaussianPrior, Penalty, penalty_of

COUNT_FAMILIES = families.Binomial, families.Poisson, families.NegativeBinomial
# Their parameters begin with one coefficient for each column, on the scale of logits or log rates.
COUNT_MODELS = NegativeBinomial, NegativeBinomialP, GeneralizedPoisson
WITHOUT_INTERCEPT = OrderedModel, PHReg, ConditionalLogit, ConditionalPoisson
NOTABLE_DISAGREEMENT = 0.02  # relative, in a standard error


def fit_results(results: Any, prior: GaussianPrior | Literal["weak"] | None) -> FittedLikelihood:
    """Without a prior the Gaussian is the one that statsmodels printed, even where that is not quite Laplace's."""
    params, likelihood = _flat(results.params), _likelihood_of(results)
    model, notes = likelihood.model, []
    if prior is None:
        fit, words = _reproduced(results, likelihood), "flat"
        notes += _disagreement(fit)
    else:
        penalty, words = _weak(model, len(params)) if prior == WEAK else _given(prior, len(params))
        try:
            fit = likelihood.fit(penalty, params)
        except FitError:  # a separated fit has run far away, or is not a number
            fit = likelihood.fit(penalty, penalty.centre)
    rows = len(model.endog)
    fitted = FittedLikelihood(
        likelihood=likelihood,
        posterior=fit,
        names=_names(results),
        findings={"family": type(model).__name__, "rows": rows, "n": rows, "prior": words},
        notes=tuple(notes),
        student_freedom=float(results.df_resid) if getattr(results, "use_t", False) else np.inf,
    )
    return described(fitted, likelihood) if isinstance(model, GLM) else fitted


def _likelihood_of(results: Any) -> StatsmodelsLikelihood:
    model, kind = results.model, type(results.model).__name__
    if isinstance(model, MixedLM) or kind.endswith("BayesMixedGLM"):
        raise InputError(
            f"cannot audit a {kind} model; for binary or count data give the table and 'y ~ x + (1|g)', and write any "
            "other mixed model in NumPyro, for tc.from_numpyro"
        )
    if isinstance(model, GEE) or not _has_likelihood(model, _flat(results.params)):
        raise InputError(
            f"cannot audit a {kind} model: it has no log-likelihood of its parameters, and so no posterior"
        )
    if isinstance(model, PHReg) and model.groups is not None:
        raise InputError("cannot audit the robust covariance of a fit with groups: it is not that of a posterior")
    if hasattr(model, "untransform_params") or type(model).hessian is LikelihoodModel.hessian:
        # A time series' `hessian` is per observation, and its covariance seldom comes from it. Some models have none.
        return StatsmodelsLikelihood(model, axes=Metric.of(_printed_precision(results)).axes)
    if not isinstance(model, GLM):
        return StatsmodelsLikelihood(model)
    counted = isinstance(model.family, COUNT_FAMILIES)
    if counted and not np.allclose(totals := model.endog * model.iweights * model.n_trials, np.round(totals)):
        raise InputError("cannot audit these responses and weights as counts: each must be a whole number")
    known = known_dispersion(results, "poisson" if counted else "gamma")
    return StatsmodelsLikelihood(model, 1.0 if counted else known or 0.0, expected_information=by_scoring(results))


def _has_likelihood(model: Any, params: Array) -> bool:
    try:
        with np.errstate(all="ignore"):
            return np.size(model.loglike(params)) == 1
    except NotImplementedError, AttributeError, TypeError:
        return False


def _flat(values: Any) -> Array:
    """A multinomial model has a column for each category."""
    return np.asarray(values, float).ravel(order="F")


def _names(results: Any) -> list[str]:
    model, count = results.model, np.size(results.params)
    if isinstance(model, MNLogit):
        levels = [model._ynames_map[level] for level in range(1, model.J)]
        return [f"{name}[{level}]" for level in levels for name in model.exog_names]
    labels = results.params.index if isinstance(results.params, pd.Series) else model.data.param_names
    names = list(map(str, labels if labels is not None and len(labels) == count else ["x"] * count))
    return [name if names.count(name) == 1 else f"{name}[{place}]" for place, name in enumerate(names)]


def _printed_precision(results: Any) -> Array:
    try:
        axes = Metric.of(np.asarray(results.cov_params(), float)).axes
    except np.linalg.LinAlgError, ValueError:
        raise InputError("cannot audit this fit: its covariance is not positive definite") from None
    return axes.T @ axes


def _reproduced(results: Any, likelihood: StatsmodelsLikelihood) -> Fit:
    params = _flat(results.params)
    fit = likelihood.fit(penalty_of(None, len(params)), params)
    if likelihood.axes is None:
        information = likelihood.information(params, likelihood.scale_in(fit))
    else:
        information = _printed_precision(results)
    shown = replace(fit, precision=information, information=information)
    if not (np.isfinite(information).all() and np.linalg.eigvalsh(fit.metric.whiten_form(information))[0] > 0):
        shown = fit  # its parameters are then far from the maximum, which is the thing to say
    require_agreement(params, _flat(results.bse), shown, _names(results))
    return shown


def _disagreement(fit: Fit) -> list[str]:
    """As with the expected information, the outer product of gradients, or a `hessian` that leaves out some terms."""
    density = fit.log_likelihood
    if not isinstance(density, BlackBox):
        return []
    curvature = fit.metric.whiten_form(replace(density, given_hessian=None, axes=fit.metric.axes).information(fit.mode))
    axes = fit.metric.axes
    with np.errstate(all="ignore"):
        gap = np.abs(
            np.sqrt(np.sum(axes**2, axis=0) / np.sum(axes * np.linalg.solve(curvature, axes), axis=0)) - 1
        ).max()
    if not gap > NOTABLE_DISAGREEMENT:
        return []
    return [
        f"The Gaussian has the fitted model's own standard errors. They differ by up to {gap:.0%} from those that the "
        "curvature of its log-likelihood gives, and the errors above count that."
    ]


def _given(prior: GaussianPrior, count: int) -> tuple[Penalty, str]:
    penalty = penalty_of(prior, count)
    return penalty, describe(penalty)


def _weak(model: Any, count: int) -> tuple[Penalty, str]:
    """On each of the model's linear predictors."""
    if type(model) is GLM:
        return weak_for_link(model)
    if isinstance(model, MNLogit):
        designs = [model.exog] * (model.J - 1)
    elif isinstance(model, GenericZeroInflated):
        designs = [model.exog_infl, model.exog]
    elif isinstance(model, COUNT_MODELS):
        designs = [model.exog]
    elif isinstance(model, WITHOUT_INTERCEPT):
        designs = [model.exog - model.exog.mean(axis=0)]
    else:
        raise InputError(f"there is no weak prior for a {type(model).__name__} model; give a GaussianPrior")
    parts, words = zip(*(weak_on_predictor(design, np.ones(len(design)), 0.0, 1.0) for design in designs), strict=True)
    precision = linalg.block_diag(*(part.precision for part in parts))
    return with_flat(Penalty(precision, np.zeros(len(precision))), words[0], count, "the other parameters")
