"""Fitting one data set, in the cheapest way that its model and prior allow."""

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, finite_array
from theorycheck.errors import InputError
from theorycheck.inference.fit.dense import fit_at, fit_dense
from theorycheck.inference.fit.low_rank import fit_low_rank
from theorycheck.inference.fit.newton import newton_ascent
from theorycheck.inference.fit.result import Fit
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import GaussianPrior, Penalty, penalty_of
from theorycheck.models.protocols import Model, Truth


def fit(model: Model, y: ArrayLike, prior: GaussianPrior | None = None) -> Fit:
    """Maximise the log-posterior of one data set by damped Newton steps, to within 1e-6 posterior sds.

    Parameters
    ----------
    model
        Such as a `GLM`.
    y
        The data set.
    prior
        Flat by default.

    Returns
    -------
    Fit
        For `laplace_error` and `audit`.

    Raises
    ------
    FitError
        If there is no finite, unique maximum, as with separated data or collinear columns, which it names; or if
        collinear columns are so large that rounding swamps the prior.

    Examples
    --------
    >>> fit = tc.fit(tc.GLM([[1.0]], "poisson", repeats=10), [30])
    >>> np.exp(fit.mode).round(3)
    array([3.])
    """
    data = finite_array("y", y).copy()
    log_likelihood = model.log_likelihood(data)
    if data.ndim != model.data_axes:
        raise InputError(f"y has shape {data.shape}, but must be one data set; fit_many takes several")
    return fit_from(model, log_likelihood, penalty_of(prior, model.dimension), data=data)


def fit_from(
    model: Model,
    log_likelihood: SmoothLogDensity,
    penalty: Penalty,
    start: Array | None = None,
    *,
    data: Array | None = None,
) -> Fit:
    """Fit one of the model's log-likelihoods from a given start, or else from the model's guess at its `data`."""
    if found := fit_low_rank(log_likelihood, penalty, start, data):
        return found
    if start is None:
        assert data is not None
        start = model.initial_guess(data)
    return fit_dense(model, log_likelihood, penalty, start)


def fit_expected(model: Model, truth: Truth, penalty: Penalty) -> Fit:
    """The fit to E L, whose mode is v*_G."""
    return fit_from(model, model.expected_log_likelihood(truth), penalty, np.asarray(truth.parameter, dtype=float))


def refit(fit: Fit, penalty: Penalty) -> Fit:
    """The same data under another prior, which must leave no more directions free."""
    return fit_at(newton_ascent(fit.log_likelihood, penalty, fit.mode, fit.information), fit.log_likelihood, penalty)
