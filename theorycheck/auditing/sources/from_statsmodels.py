"""A fitted statsmodels model as a regression, or a refusal that names what cannot be represented."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.auditing.regression import CONTINUOUS, SUCCESSES, Fitted, Regression
from theorycheck.errors import InputError
from theorycheck.inference.fit.dense import list_columns
from theorycheck.inference.fit.result import Fit
from theorycheck.models.glm.probit import Probit
from theorycheck.models.priors import GaussianPrior

PLAIN_MODELS = {
    "OLS": "gaussian",
    "WLS": "gaussian",
    "GLS": "gaussian",
    "Logit": "binomial",
    "Probit": "probit",
    "Poisson": "poisson",
}
PLAIN_COVARIANCES = {"nonrobust", "opg", "oim", "approx"}  # the last three are those of time series
LINKS = {
    "Gaussian": {"identity": "gaussian"},
    "Binomial": {"logit": "binomial", "probit": "probit"},
    "Poisson": {"log": "poisson"},
    "Gamma": {"inversepower": "gamma"},
}
MOST_DISTANCE = 0.1  # from the fit's coefficients to the audit's, in standard errors
MOST_DISAGREEMENT = 0.01  # relative, in a standard error


def require_auditable(results: Any) -> None:
    """Whatever the model, a fit must be the plain maximum of its likelihood."""
    model, kind = results.model, type(results).__name__
    if kind.startswith(("L1", "Regularized")):
        raise InputError(f"cannot audit a regularized fit ({kind}); fit without it, and give a prior")
    if getattr(results, "constraints", None) is not None:
        raise InputError("cannot audit a constrained fit; write the constraint into the design")
    if getattr(model, "endog", None) is None:
        raise InputError("cannot audit a fit whose data have been removed")
    if getattr(results, "cov_type", "nonrobust") not in PLAIN_COVARIANCES:
        raise InputError(f"cannot audit the robust covariance {results.cov_type!r}: it is not that of a posterior")


def built_in_family(model: Any) -> str | None:
    """None unless the model is one of the regressions for which an audit has its own, faster arithmetic."""
    if (kind := type(model).__name__) not in {"GLM", "GLMGam"}:
        return PLAIN_MODELS.get(kind)
    return LINKS.get(type(model.family).__name__, {}).get(link_name(model))


def link_name(model: Any) -> str:
    return type(model.family.link).__name__.lower().replace("_", "")


def regression_from_results(results: Any, family: str) -> tuple[Regression, GaussianPrior | None]:
    """Also returns the prior that a GLMGam's penalty stands for."""
    model, kind = results.model, type(results.model).__name__
    if np.ndim(model.endog) != 1:
        raise InputError(f"cannot audit a fit to {np.shape(model.endog)[1]} responses; fit each one alone")

    def vector(name: str, default: float) -> Array:
        given = getattr(model, name, None)
        return (
            np.full(len(model.endog), default)
            if given is None
            else np.broadcast_to(given, len(model.endog)).astype(float)
        )

    design, response = np.asarray(model.exog, float), np.asarray(model.endog, float)
    if kind == "GLS":
        design, response = model.wexog, model.wendog
    offset = vector("offset", 0) + vector("exposure", 0)  # statsmodels keeps the exposure's logarithm
    # Any model keeps unknown keywords as attributes, but only a GLM uses these weights.
    weights = precisions = np.ones(len(response))
    if kind == "WLS":
        precisions = vector("weights", 1)
    elif kind not in PLAIN_MODELS:
        weights, precisions = vector("freq_weights", 1), vector("var_weights", 1) * vector("n_trials", 1)
    if kind == "GLMGam" and results.method == "PIRLS":
        precisions = precisions * vector("data_weights", 1)
    if not (precisions > 0).all():
        raise InputError("cannot audit variance weights of 0; leave those rows out")
    averaged = {}
    if family in SUCCESSES and (precisions == 1).all() and (response % 1).any():
        weights, precisions = precisions, weights  # a proportion cannot be one record, so its frequency is its trials
    if family == "gaussian":
        root = np.sqrt(precisions)
        design, response, offset = design * root[:, None], response * root, offset * root
    else:
        # A variance weight says that the response is an average: over so many trials or lifetimes, or so much exposure.
        response = response * precisions
        averaged = {"exposure" if family == "poisson" else "trials": precisions}
    options: dict[str, Any] = {
        "weights": weights,
        "offset": offset,
        "dispersion": known_dispersion(results, family),
        **averaged,
    }

    labels = model.data.row_labels if model.data.row_labels is not None else np.arange(len(response))
    try:
        regression = Regression.of(design, response, family, list(map(str, model.exog_names)), labels, **options)
    except InputError as error:
        raise InputError(f"cannot audit these responses and weights as {family} data: {error}") from None
    if kind == "GLS" and model.sigma is not None:
        whitening = model.cholsigmainv if model.sigma.ndim == 1 else np.diag(model.cholsigmainv)  # it is triangular
        regression = replace(regression, log_constant=float(np.log(np.abs(whitening)).sum()))
    elif family == "gaussian":
        regression = replace(regression, log_constant=float(weights @ np.log(precisions)) / 2)
    elif family == "gamma":
        regression = replace(regression, log_constant=float(weights @ np.log(precisions)))
    prior = (
        GaussianPrior(2 * model.penal.penalty_matrix(alpha=model.alpha) / float(results.scale))
        if kind == "GLMGam"
        else None
    )
    if prior is not None:
        regression = replace(
            regression, notes=(*regression.notes, "The prior is the GAM's smoothing penalty, taken as fixed.")
        )
    return regression, prior


def with_procedure_of(results: Any, regression: Regression) -> Regression:
    """With the quantiles and the information from which statsmodels made its intervals."""
    return replace(
        regression,
        student_freedom=float(results.df_resid) if results.use_t else np.inf,
        expected_information=by_scoring(results) and isinstance(regression.model, Probit),
    )


def by_scoring(results: Any) -> bool:
    """Such a fit of a GLM has the expected information."""
    return getattr(results, "method", None) in {"IRLS", "PIRLS"}


def known_dispersion(results: Any, family: str) -> float | None:
    if family in CONTINUOUS:
        # The model remembers only how its latest fit was scaled, so the value itself must tell.
        estimate = results.pearson_chi2 / results.df_resid if hasattr(results, "pearson_chi2") else results.scale
        if np.isclose(results.scale, estimate, rtol=1e-8, atol=0, equal_nan=True):
            return None
        if family == "gamma" and np.isclose(results.scale, results.deviance / results.df_resid, rtol=1e-8, atol=0):
            raise InputError("cannot audit a dispersion estimated from the deviance; fit with the default scale")
        return float(results.scale)
    if results.scale != 1:
        raise InputError(f"cannot audit a quasi-likelihood scale of {float(results.scale):.3g}: it has no posterior")
    return None


def require_reproduced(results: Any, fitted: Fitted) -> None:
    """Whatever was misread shows here, as do constraints, penalties and early stops, however they were given."""
    if fitted.aliased:
        raise InputError(
            f"cannot audit this fit: its design is collinear; leave out {list_columns(fitted.aliased)}, or give a prior"
        )
    params, bse = np.asarray(results.params, float), np.asarray(results.bse, float)
    require_agreement(params, bse, fitted.reported, fitted.model.names)


def require_agreement(params: Array, bse: Array, fit: Fit, names: Sequence[str]) -> None:
    distance = np.linalg.norm(fit.metric.whiten(params - fit.mode))
    if not distance < MOST_DISTANCE:
        raise InputError(
            f"cannot audit this fit: its coefficients are {distance:.2g} standard errors from the maximum, so it is "
            "not converged (raise maxiter), constrained, regularized or spoilt by rounding, or has weights that cannot "
            "be represented"
        )
    ratios = bse / np.linalg.norm(fit.metric.axes, axis=0)
    worst = int(np.argmax(np.abs(ratios - 1)))
    if not abs(ratios[worst] - 1) < MOST_DISAGREEMENT:
        raise InputError(
            f"cannot audit this fit: its standard error of {names[worst]} is {ratios[worst]:.3g} times what its "
            "likelihood gives, so it has weights or a covariance that cannot be represented, or is spoilt by rounding"
        )
