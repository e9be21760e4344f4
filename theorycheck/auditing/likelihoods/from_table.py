"""A table's regression as a model that is not built in: with another link or family, or with a random intercept."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg
from statsmodels.discrete.discrete_model import NegativeBinomialP
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from theorycheck.arrays import Array
from theorycheck.auditing.coordinates import Coordinates, Prior
from theorycheck.auditing.families import COX, LINKS, NEGATIVE_BINOMIAL, Specification
from theorycheck.auditing.likelihoods.adapter import StatsmodelsLikelihood
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood, Likelihood
from theorycheck.auditing.likelihoods.glm import described, typical_predictor, weak_for_link
from theorycheck.auditing.likelihoods.mixed import FIRST_SD, MixedLikelihood, with_laplace_estimate
from theorycheck.auditing.priors import with_flat
from theorycheck.auditing.regression import Regression, check_size, written_out
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.fitting import fit_from
from theorycheck.models.cox.model import Cox
from theorycheck.models.priors import Penalty


def fit_wider_model(regression: Regression, model: Specification, prior: Prior) -> FittedLikelihood:
    """`regression` holds the data, in the nearest built-in family."""
    rows = regression.model
    regression = replace(regression, model=rows.with_design(written_out(rows.X), rows.names))
    if model.family == COX:
        regression = _centred(regression)
    coordinates = Coordinates.of(regression, prior)
    data, penalty, words = coordinates.regression, coordinates.penalty, coordinates.prior
    names, notes = list(data.model.names), data.notes

    likelihood: Likelihood
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a link does not keep the mean in range, which the density sees to
        if model.group:
            likelihood, start = MixedLikelihood.of(data, model.group), np.append(_pilot(data, penalty), FIRST_SD)
            names.append(f"sd({model.group})")
        elif model.family == NEGATIVE_BINOMIAL:
            likelihood, start = _negative_binomial(data, penalty)
            names.append("alpha" if "alpha" not in names else "alpha (dispersion)")
            notes += ("A count with mean μ has variance μ + alpha μ².",)
        elif model.family == COX:
            likelihood, start = _cox(data, penalty, model.ties)
            notes += (f"Events: {data.totals.sum():,.0f}. Tied times follow {model.ties.title()}'s rule.",)
        else:
            likelihood = _with_link(data, model)
            if isinstance(prior, str):
                penalty, words = weak_for_link(likelihood.model)
            elif model.family in {"binomial", "poisson"} and not penalty.is_proper:
                _pilot(data, penalty)
            start = np.linalg.lstsq(data.model.X, np.full(data.model.rows, typical_predictor(likelihood.model)[0]))[0]

    penalty, words = with_flat(penalty, words, len(names), names[-1])
    basis = coordinates.basis
    findings = {"family": model.family, "rows": data.model.rows, "n": data.model.sample_size}
    fitted = FittedLikelihood(
        likelihood=likelihood,
        posterior=likelihood.fit(penalty, start),
        names=names,
        findings={**findings, "prior": words, "aliased": coordinates.aliased},
        notes=notes,
        basis=None if basis is None else linalg.block_diag(basis, np.eye(len(names) - len(basis))),
    )
    if isinstance(likelihood, MixedLikelihood):
        return with_laplace_estimate(fitted, likelihood, data.log_records_over_totals())
    return described(fitted, likelihood) if isinstance(likelihood.model, GLM) else fitted


def _pilot(data: Regression, penalty: Penalty) -> Array:
    """The built-in model's estimate. Where that has none, nor has this one, and its error names the columns."""
    return data.fit(penalty).plug_in.mode


def _records(data: Regression) -> Array:
    """The row of each record, for models that take no frequency weights."""
    check_size(int(data.copies.sum()), data.model.dimension)
    return np.repeat(np.arange(data.model.rows), data.copies.astype(int))


def _negative_binomial(data: Regression, penalty: Penalty) -> tuple[StatsmodelsLikelihood, Array]:
    rows, coefficients = _records(data), _pilot(data, penalty)
    counts, means = (data.totals / data.copies)[rows], np.exp(data.model.predictor(coefficients))[rows]
    # This is the slope of the log-likelihood in alpha at 0, up to a positive factor.
    if not (alpha := np.sum((counts - means) ** 2 - counts) / (means @ means)) > 0:
        raise FitError(
            "no Laplace approximation here: alpha is estimated as 0, the edge of its range, since the counts vary no "
            "more than Poisson's; use the poisson family"
        )
    model = NegativeBinomialP(counts, data.model.X[rows], p=2, offset=data.model.offset[rows], check_rank=False)
    return StatsmodelsLikelihood(model), np.append(coefficients, alpha)


def _centred(regression: Regression) -> Regression:
    """The baseline hazard takes the intercept's place. A column that only shifts it becomes aliased."""
    model = regression.model
    kept = [place for place, name in enumerate(model.names) if name != "Intercept"]
    if not kept:
        raise InputError("a Cox model has no intercept, so the formula gives no columns")
    design = model.X[:, kept]
    design = np.where(np.ptp(design, axis=0) > 0, design - design.mean(axis=0), 0.0)
    return replace(regression, model=model.with_design(design, [model.names[place] for place in kept]))


def _cox(data: Regression, penalty: Penalty, ties: str) -> tuple[StatsmodelsLikelihood, Array]:
    rows, model = _records(data), data.model
    times, status = data.carried["times"][rows], (data.totals / data.copies)[rows]
    breslow, outcomes = Cox(model.X[rows], names=model.names), np.column_stack([times, status])
    start = fit_from(breslow, breslow.log_likelihood(outcomes), penalty, breslow.initial_guess(outcomes)).mode
    offset = model.offset[rows] if model.offset.any() else None
    return StatsmodelsLikelihood(PHReg(times, model.X[rows], status, offset=offset, ties=ties)), start


def _with_link(data: Regression, model: Specification) -> StatsmodelsLikelihood:
    rows, link = data.model, getattr(families.links, LINKS[model.link])()
    response: Any = data.totals / data.copies
    if model.family == "binomial":
        response = np.column_stack([response, rows.repeats / data.copies - response])
    family = getattr(families, model.family.title())(link, check_link=False)
    glm = GLM(response, rows.X, family, rows.offset, freq_weights=data.copies)
    return StatsmodelsLikelihood(glm, 0.0 if data.variance_unknown or data.shape_unknown else rows.family.dispersion)
