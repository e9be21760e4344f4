"""Whether the data are a surprise under the prior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import Array
from theorycheck.auditing.regression import Fitted
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric
from theorycheck.models.glm.basis import gram_root

FALSE_ALARMS = 0.01  # among data sets that do come from the prior
# Shares of the precision in a direction. With less, the data or the prior say nothing there.
LEAST_DATA_SHARE, LEAST_PRIOR_SHARE = 1e-20, 1e-12


@dataclass(frozen=True, eq=False)
class Conflict:
    """`pulls` are how far the prior has moved each estimate from the data's own, in posterior sds.

    There is no `p_value` if the conflict has inflated the estimated variance, and so hides from the test.
    """

    p_value: float | None
    pulls: pd.Series


def conflict_in_fit(fit: Fit, names: Sequence[str], basis: Array | None = None) -> Conflict | None:
    """`names` are those of the coordinates, or of `basis` times them."""
    if not (fit.penalty.precision.any() and fit.information.any()):
        return None
    axes = fit.metric.axes if basis is None else fit.metric.axes @ basis.T
    return _conflict(fit, Metric.of_range(fit.information).root, axes, names)


def conflict_in_regression(fitted: Fitted) -> Conflict | None:
    """From the design's QR factor: where a prior swamps the data, the information itself has no digits left."""
    fit, model = fitted.plug_in, fitted.model
    if not fit.penalty.precision.any():
        return None
    root = gram_root(model.X, model.row_derivatives(fitted.regression.totals, fit.mode, 2))
    axes = fitted.in_users_units(fit.metric.axes)
    return _conflict(fit, root, axes, model.names, evident=fitted.prior_inflates_variance)


def _conflict(fit: Fit, root: Array, axes: Array, names: Sequence[str], *, evident: bool = False) -> Conflict | None:
    """A prior predictive check, with the log-likelihood taken as quadratic. None if it is passed.

    root'root is the fit's information. `axes` are those of its metric, in the coordinates that have these `names`.
    """
    _, sizes, directions = np.linalg.svd(fit.metric.whiten_gradient(root), full_matrices=False)
    data_shares = sizes**2
    contested = (data_shares > LEAST_DATA_SHARE) & (data_shares < 1 - LEAST_PRIOR_SHARE)
    if not contested.any():
        return None
    data_shares, directions = data_shares[contested], directions[contested].T
    towards_data, from_prior = (
        fit.metric.whiten_gradient(part.gradient(fit.mode)) @ directions for part in (fit.log_likelihood, fit.penalty)
    )
    # From the prior's centre to the data's own estimate, in each direction, with its sd under the prior.
    gaps = towards_data / data_shares + from_prior / (1 - data_shares)
    gap_sds = (data_shares * (1 - data_shares)) ** -0.5
    loadings = axes.T @ directions
    pulls = -loadings @ ((1 - data_shares) * gaps) / np.linalg.norm(axes, axis=0)

    # One coefficient in conflict would be lost in a test of hundreds, so each is also tested alone.
    weights, scores = loadings / gap_sds, gaps / gap_sds
    largest = np.max(np.abs(weights @ scores) / np.maximum(np.linalg.norm(weights, axis=1), np.finfo(float).tiny))
    p_values = special.chdtrc(len(scores), scores @ scores), len(names) * special.chdtrc(1, largest**2)
    p_value = float(2 * min(p_values))
    if p_value >= FALSE_ALARMS and not evident:
        return None
    return Conflict(p_value if p_value < FALSE_ALARMS else None, pd.Series(pulls, index=pd.Index(names)))
