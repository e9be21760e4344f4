"""`audit`: one entry for a file, a DataFrame, a fitted statsmodels model or a `Fit`."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from theorycheck.arrays import Seed
from theorycheck.auditing.coordinates import fit_regression
from theorycheck.auditing.examination import audit_fit, audit_regression
from theorycheck.auditing.measures.intervals import CONFIDENCE, require_confidence
from theorycheck.auditing.priors import WEAK
from theorycheck.auditing.regression import Fitted, Regression
from theorycheck.auditing.sources.files import read_table
from theorycheck.auditing.sources.from_statsmodels import regression_from_results, require_reproduced, with_procedure_of
from theorycheck.auditing.sources.table import Layout, Table
from theorycheck.auditing.summary import Audit
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.fitting import Fit
from theorycheck.models.glm.pareto import ParetoTail
from theorycheck.models.glm.probit import ProbitLogLikelihood
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.priors import GaussianPrior, penalty_of

LEAST_DRAWS, LEAST_REPLICATES = 200, 10


def audit(
    subject: Any,
    formula: str | None = None,
    family: str | None = None,
    *,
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

    `subject` is a fitted statsmodels model, a `Fit`, or a DataFrame or file with a `formula` and a `family`. Only for
    those last two: `trials`, frequency `weights`, `exposure` and `offset` name columns, `dispersion` is a known
    Gaussian variance or a gamma's 1/shape, `na` lists texts that mean a missing value, and `labels` texts that are
    labels though they look like a missing value, a total or a misspelling. A formula is Python code, and is run.

    `confidence` is that of the intervals. `level` is the error for which a sample size is forecast. The prior is flat
    unless one is given; "weak" is scaled to the data, and is the remedy for separation.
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

    if isinstance(subject, pd.DataFrame | str | Path):
        from theorycheck.auditing.sources.formulas import regression_from_table  # formulaic is slow to import
        from theorycheck.auditing.sources.terms import wanted_by

        if not (isinstance(formula, str) and isinstance(family, str)):
            raise InputError("a table needs a formula and a family, such as 'y ~ x' and 'binomial'")
        layout = layout or Layout()
        # The table is not kept: it is as large as the design.
        regression = regression_from_table(
            Table(subject, layout, from_file=False)
            if isinstance(subject, pd.DataFrame)
            else read_table(Path(subject), layout, wanted_by(formula, roles.values())),
            formula,
            family,
            roles=roles,
            dispersion=dispersion,
            na=_texts(na),
            labels=_texts(labels),
        )
        fitted = _fit(regression, prior)
    elif formula or family or roles or dispersion or na or labels or layout:
        raise InputError("a formula, a family and the options on columns are for a table; a fitted model has its own")
    elif isinstance(subject, Fit):
        if prior is not None:
            raise InputError("a Fit has its prior already")
        likelihood = subject.log_likelihood
        if not (
            isinstance(likelihood, LinearLogLikelihood | ProbitLogLikelihood)
            and isinstance(model := likelihood.model, RowModel)
            and not isinstance(model, ParetoTail)  # its data are not totals
            and not (subject.original or subject.quantities)  # a refit would lose them
        ):
            return audit_fit(
                subject, [f"x[{index}]" for index in range(len(subject.mode))], draws, generator, confidence
            )
        assert likelihood.data is not None
        regression = Regression(model, likelihood.data, np.ones(len(model.X)), range(len(model.X)))
        fitted = fit_regression(regression, subject.penalty)
    elif hasattr(subject, "model") and hasattr(subject, "params"):
        fitted = _refit_results(subject, prior)
    else:
        raise InputError(f"cannot audit a {type(subject).__name__}; give a fitted statsmodels model, a Fit or a table")
    return audit_regression(fitted, draws, replicates, level, generator, confidence)


def _texts(given: Any) -> list[str]:
    return [str(given)] if np.isscalar(given) else [str(each) for each in given]


def _fit(regression: Regression, prior: GaussianPrior | Literal["weak"] | None) -> Fitted:
    return fit_regression(
        regression, prior if isinstance(prior, str) else penalty_of(prior, regression.model.dimension)
    )


def _refit_results(results: Any, prior: GaussianPrior | Literal["weak"] | None) -> Fitted:
    """A statsmodels fit is reproduced or refused. A prior is added only then, or to mend a fit with no maximum."""
    regression, own_prior = regression_from_results(results)
    if prior and own_prior:
        raise InputError("a GLMGam has its prior already, in its penalty")
    try:
        fitted = _fit(with_procedure_of(results, regression), own_prior)
    except FitError:
        if prior is None:
            raise
    else:
        if prior is None or not fitted.aliased:
            require_reproduced(results, fitted)
    return fitted if prior is None else _fit(regression, prior)
