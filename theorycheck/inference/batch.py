"""Many data sets of one model, fitted together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fitting import Fit, NotIdentifiedError, fit_from
from theorycheck.models.linear import LinearLogLikelihood, StochasticallyLinear
from theorycheck.models.priors import GaussianPrior, Penalty, penalty_of

TOLERANCE = 1e-8  # on the whitened gradient. The step from it is still taken.
SLOWEST_CONTRACTION = 0.8  # a replicate that gains less in a step is a straggler


@dataclass(frozen=True, eq=False)
class Fits:
    """One mode per row. A replicate that could not be fitted has NaNs there, and its reason in `failures`."""

    modes: Array
    failures: dict[int, str]

    @property
    def converged(self) -> Array:
        return ~np.isnan(self.modes[:, 0])


def fit_many(model: StochasticallyLinear, Y: ArrayLike, prior: GaussianPrior | None = None) -> Fits:
    """Fit each row of Y. With no prior, the prior is flat."""
    replicates = model.log_likelihood(Y)
    if replicates.data.ndim != 2 or not len(replicates.data):
        raise InputError(f"Y has shape {replicates.data.shape}, but must have one data set in each row")
    try:
        centre = _fit_alone(model, replicates.data.mean(axis=0), penalty_of(prior, model.dimension))
    except NotIdentifiedError:
        raise
    except FitError as error:
        # The mean data set escapes to infinity only if every replicate does.
        count = len(replicates.data)
        return Fits(np.full((count, model.dimension), np.nan), dict.fromkeys(range(count), str(error)))
    return fit_around(centre, replicates)


def fit_around(centre: Fit, replicates: LinearLogLikelihood) -> Fits:
    """Iterate all replicates with the Hessian of `centre`; fit the stragglers one by one."""
    modes, failures = _shared_iteration(centre, replicates), {}
    for straggler in np.flatnonzero(np.isnan(modes[:, 0])):
        try:
            modes[straggler] = _fit_alone(replicates.model, replicates.data[straggler], centre.penalty).mode
        except FitError as error:
            failures[int(straggler)] = str(error)
    return Fits(modes, failures)


def _fit_alone(model: StochasticallyLinear, data: Array, penalty: Penalty) -> Fit:
    return fit_from(model, data, LinearLogLikelihood(model, data), penalty, model.initial_guess(data))


def _shared_iteration(centre: Fit, replicates: LinearLogLikelihood) -> Array:
    """Each step costs two matrix products, and divides the error by about √(n/p). Stragglers are left as NaN."""
    statistics, metric = replicates.statistic, centre.metric
    modes = np.full(statistics.shape, np.nan)
    active, points, last_size = np.arange(len(modes)), centre.mode[None], np.full(len(modes), np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        while len(active):
            gradients = (
                statistics[active] - replicates.model.cumulant_gradient(points) - centre.penalty.gradient(points)
            )
            residuals = metric.whiten_gradient(gradients)
            points, size = points + metric.unwhiten(residuals), np.linalg.norm(residuals, axis=1)
            done = size < TOLERANCE
            modes[active[done]] = points[done]
            going = ~done & (size < SLOWEST_CONTRACTION * last_size)
            active, points, last_size = active[going], points[going], size[going]
    return modes
