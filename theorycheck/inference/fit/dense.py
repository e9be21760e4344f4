"""Newton's fit with p × p matrices, and the reasons why it may have no answer."""

from collections.abc import Sequence

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import FitError
from theorycheck.inference.fit.newton import Ascent, newton_ascent
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric, null_space
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model

MOST_NAMED = 12
MOST_ROUNDING = 0.01  # relative, in a posterior variance
VANISHED_CURVATURE = 1e-5  # of the curvature at the start: the sign of an ascent that is running off to infinity


class NotIdentifiedError(FitError):
    """The design and the prior leave a direction undetermined, whatever the data."""


def fit_dense(model: Model, log_likelihood: SmoothLogDensity, penalty: Penalty, start: Array) -> Fit:
    information = log_likelihood.information(start)
    if not penalty.is_proper:
        _require_identified(model, information, penalty.free_directions)
    ascent = newton_ascent(log_likelihood, penalty, start, information)
    if not penalty.is_proper and _may_have_escaped(ascent, information + penalty.precision, penalty):
        require_finite_maximum(model, log_likelihood, penalty, information)
    return fit_at(ascent, log_likelihood, penalty)


def require_finite_maximum(
    model: Model, log_likelihood: SmoothLogDensity, penalty: Penalty, information: Array
) -> None:
    """`information`, at any point, gives the columns' scales."""
    if (escape := log_likelihood.escape_direction(penalty.free_directions)) is not None:
        columns = name_columns(model, escape[:, None], information)
        raise FitError(
            f"no finite maximum: the likelihood rises for ever along {columns}; "
            "give a proper prior: in an audit, --prior weak (prior='weak')"
        )


def fit_at(ascent: Ascent, log_likelihood: SmoothLogDensity, penalty: Penalty) -> Fit:
    if not ascent.converged:
        raise FitError(
            "Newton's method did not converge, or ran into the edge of the domain: centre and scale the parameters, or "
            "give a stronger prior"
        )
    found = Fit.at_end_of(ascent, log_likelihood, penalty)
    inflation = np.diag(found.precision) * np.sum(found.metric.axes**2, axis=0)
    if np.finfo(float).eps * inflation.max() > MOST_ROUNDING:
        raise FitError(
            "the columns are so nearly collinear that rounding swamps the prior; drop, centre or rescale one, or give "
            "a stronger prior"
        )
    return found


def _require_identified(model: Model, information: Array, free_directions: Array) -> None:
    undetermined = free_directions @ null_space(free_directions.T @ information @ free_directions)
    if undetermined.size:
        raise NotIdentifiedError(
            f"no unique maximum: the design is collinear in {name_columns(model, undetermined, information)}; "
            "drop or centre a column, or give a proper prior"
        )


def _may_have_escaped(ascent: Ascent, first_precision: Array, penalty: Penalty) -> bool:
    """A cheap screen, which spares ordinary fits the linear programme."""
    if not ascent.converged:
        return True
    kept_curvature = Metric.of(first_precision).whiten_form(ascent.information + penalty.precision)
    return bool(np.linalg.eigvalsh(kept_curvature)[0] < VANISHED_CURVATURE)


def name_columns(model: Model, directions: Array, information: Array) -> str:
    """Those that take part in any of the `directions`, which are columns."""
    scales = np.sqrt(np.diag(information))
    loads = np.abs(directions) * np.where(scales > 0, scales, 1.0)[:, None]
    columns = np.flatnonzero((loads > 1e-6 * loads.max(axis=0)).any(axis=1))
    return list_columns([model.names[int(column)] for column in columns])


def list_columns(names: Sequence[str]) -> str:
    shown = [*names[:MOST_NAMED], *["..."] * (len(names) > MOST_NAMED)]
    return f"column{'s' if len(names) > 1 else ''} {', '.join(shown)}"
