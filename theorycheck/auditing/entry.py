"""`audit`: one entry for a file, a DataFrame, a fitted statsmodels model or a `Fit`."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from theorycheck.arrays import Seed
from theorycheck.auditing.coordinates import fit_regression
from theorycheck.auditing.examination import FIT, STAGES, audit_fit, audit_likelihood, audit_regression
from theorycheck.auditing.families import Specification
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood
from theorycheck.auditing.measures.intervals import CONFIDENCE, require_confidence
from theorycheck.auditing.priors import WEAK
from theorycheck.auditing.regression import Fitted, Regression
from theorycheck.auditing.sources.files import read_table
from theorycheck.auditing.sources.from_statsmodels import (
    built_in_family,
    regression_from_results,
    require_auditable,
    require_reproduced,
    with_procedure_of,
)
from theorycheck.auditing.sources.table import Layout, Table
from theorycheck.auditing.summary import Audit
from theorycheck.engine.run.progress import Remaining, shown
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.result import Fit
from theorycheck.models.glm.pareto import ParetoTail
from theorycheck.models.glm.probit import ProbitLogLikelihood
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.priors import GaussianPrior
lazy from theorycheck.auditing.likelihoods.from_results import fit_results
lazy from theorycheck.auditing.likelihoods.from_table import fit_wider_model
lazy from theorycheck.auditing.sources.formulas import regression_from_table
lazy from theorycheck.auditing.sources.terms import wanted_by

LEAST_DRAWS, LEAST_REPLICATES = 200, 10


def audit(
    subject: Any,
    formula: str | None = None,
    family: str | None = None,
    *,
    link: str | None = None,
    ties: str | None = None,
    prior: GaussianPrior | Literal["weak"] | None = None,
    trials: str | None = None,
    weights: str | None = None,
    exposure: str | None = None,
    offset: str | None = None,
    dispersion: float | None = None,
    na: Collection[str] = (),
    labels: Collection[str] = (),
    layout: Layout | None = None,
    confidence: float = CONFIDENCE,
    level: float = 0.01,
    draws: int | None = None,
    replicates: int | None = None,
    rng: Seed = None,
) -> Audit:
    """How wrong are the Laplace approximation and the Wald intervals of this model, on these data?

    Parameters
    ----------
    subject : DataFrame, path, fitted statsmodels model or Fit
        `formula`, `family`, and the options from `link` to `layout` other than `prior`, are only for a table.
    formula : str
        Such as ``y ~ x + C(g)``, ``y ~ x + (1|g)`` or ``Surv(time, status) ~ x``. It is Python code, and is run.
    family : str
        gaussian, binomial, probit, poisson, gamma, negative-binomial or cox.
    link : str, optional
        Such as log or cloglog, in place of the family's canonical one.
    ties : {"efron", "breslow"}, optional
        A Cox model's rule for tied times; by default Efron's.
    prior : GaussianPrior or "weak", optional
        Flat by default. "weak" is scaled to the data, and is the remedy for separation.
    trials, weights, exposure, offset : str, optional
        Names of columns. The weights are frequencies.
    dispersion : float, optional
        A known Gaussian variance, or a gamma's 1/shape.
    na, labels : list of str
        Texts that mean a missing value; and texts that are labels, though they look like a missing value, a total or a
        misspelling.
    layout : Layout, optional
        Of a file, where that is not found from it.
    confidence : float
        Of the intervals.
    level : float
        The error for which a sample size is forecast.
    draws, replicates : int, optional
        How many posterior draws and simulated data sets. By default they fall as the data grow.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Audit

    Examples
    --------
    >>> import theorycheck as tc
    >>> counts = pd.DataFrame({"y": [0, 9, 2, 0, 14, 1, 5, 0, 3, 6] * 10})
    >>> tc.audit(counts, "y ~ 1", "poisson", rng=0).overdispersed
    True
    >>> tc.audit(counts, "y ~ 1", "negative-binomial", replicates=10, rng=0).coefficients.estimate.round(1).to_dict()
    {'Intercept': 1.4, 'alpha': 1.4}
    """
    require_confidence(confidence)
    if not 0 < level < 1:
        raise InputError(f"level is {level}, but must be between 0 and 1")
    if (draws is not None and draws < LEAST_DRAWS) or (replicates is not None and replicates < LEAST_REPLICATES):
        raise InputError(f"draws must be at least {LEAST_DRAWS}, and replicates at least {LEAST_REPLICATES}")
    if not (isinstance(prior, GaussianPrior | None) or (isinstance(prior, str) and prior == WEAK)):
        raise InputError(f"prior is {prior!r}, but must be 'weak', a GaussianPrior or None")
    named = {"trials": trials, "weights": weights, "exposure": exposure, "offset": offset}
    roles, generator = {role: name for role, name in named.items() if name is not None}, np.random.default_rng(rng)
    for role, name in roles.items():
        if not isinstance(name, str):
            raise InputError(f"{role} must be the name of a column")

    is_table = isinstance(subject, pd.DataFrame | str | Path)
    if not is_table and (formula or family or link or ties or roles or dispersion or na or labels or layout):
        raise InputError("a formula, a family and the options on columns are for a table; a fitted model has its own")

    def fit_table() -> Fitted | FittedLikelihood:
        if not (isinstance(formula, str) and isinstance(family, str)):
            raise InputError("a table needs a formula and a family, such as 'y ~ x' and 'binomial'")
        model = Specification.of(family, link, ties, [*roles, *["dispersion"] * (dispersion is not None)])
        # The table is not kept: it is as large as the design.
        regression, model = regression_from_table(
            Table(subject, layout or Layout(), from_file=False)
            if isinstance(subject, pd.DataFrame)
            else read_table(Path(subject), layout or Layout(), wanted_by(formula, roles.values())),
            formula,
            model,
            roles=roles,
            dispersion=dispersion,
            na=_texts(na),
            labels=_texts(labels),
        )
        if model.is_built_in:
            return fit_regression(regression, prior)
        return fit_wider_model(regression, model, prior)

    with shown(stages := Remaining(STAGES)):
        fitted = fit_table() if is_table else _refit(subject, prior)
        stages.finish(FIT)
        if isinstance(fitted, Fitted):
            return audit_regression(fitted, draws, replicates, level, generator, confidence, stages.finish)
        if isinstance(fitted, FittedLikelihood):
            return audit_likelihood(fitted, draws, replicates, generator, confidence, stages.finish)
        return audit_fit(fitted, [f"x[{index}]" for index in range(len(fitted.mode))], draws, generator, confidence)


def _refit(subject: Any, prior: GaussianPrior | Literal["weak"] | None) -> Fitted | FittedLikelihood | Fit:
    """A `Fit` stays as it is, unless it is of a built-in regression."""
    if isinstance(subject, Fit):
        if prior is not None:
            raise InputError("a Fit has its prior already")
        likelihood = subject.log_likelihood
        if not (
            isinstance(likelihood, LinearLogLikelihood | ProbitLogLikelihood)
            and isinstance(model := likelihood.model, RowModel)
            and not isinstance(model, ParetoTail)  # its data are not totals
            and not (subject.original or subject.quantities)  # a refit would lose them
        ):
            return subject
        assert likelihood.data is not None
        regression = Regression(model, likelihood.data, np.ones(model.rows), range(model.rows))
        return fit_regression(regression, subject.penalty)
    if not (hasattr(subject, "model") and hasattr(subject, "params")):
        raise InputError(f"cannot audit a {type(subject).__name__}; give a fitted statsmodels model, a Fit or a table")
    require_auditable(subject)
    if family := built_in_family(subject.model):
        return _refit_results(subject, family, prior)
    return fit_results(subject, prior)


def _texts(given: Any) -> list[str]:
    return [str(given)] if np.isscalar(given) else [str(each) for each in given]


def _refit_results(results: Any, family: str, prior: GaussianPrior | Literal["weak"] | None) -> Fitted:
    """A statsmodels fit is reproduced or refused. A prior is added only then, or to mend a fit with no maximum."""
    regression, own_prior = regression_from_results(results, family)
    if prior and own_prior:
        raise InputError("a GLMGam has its prior already, in its penalty")
    try:
        fitted = fit_regression(with_procedure_of(results, regression), own_prior)
    except FitError:
        if prior is None:
            raise
    else:
        if prior is None or not fitted.aliased:
            require_reproduced(results, fitted)
    return fitted if prior is None else fit_regression(regression, prior)
