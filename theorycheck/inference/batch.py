"""Many data sets of one model, fitted together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fitting import Fit, NotIdentifiedError, fit_from
from theorycheck.models.linear import LinearLogLikelihood, StochasticallyLinear
from theorycheck.models.priors import GaussianPrior, Penalty, penalty_of
from theorycheck.models.protocols import Model, Replicates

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


def fit_many(model: Model, Y: ArrayLike, prior: GaussianPrior | None = None) -> Fits:
    """Fit each row of Y. With no prior, the prior is flat."""
    data, penalty = model.checked(Y), penalty_of(prior, model.dimension)
    if data.ndim != model.data_axes + 1 or not len(data):
        raise InputError(f"Y has shape {data.shape}, but must have one data set in each row")
    replicates, modes = model.replicates(data), np.full((len(data), model.dimension), np.nan)
    if isinstance(model, StochasticallyLinear):
        mean = data.mean(axis=0)
        try:
            centre = fit_from(model, LinearLogLikelihood.of(model, mean), penalty, model.initial_guess(mean))
        except NotIdentifiedError:
            raise
        except FitError as error:
            # The mean data set escapes to infinity only if every replicate does.
            return Fits(modes, dict.fromkeys(range(len(data)), str(error)))
        modes = _shared_iteration(centre, replicates)
    return _with_stragglers(modes, replicates, penalty, model.initial_guess)


def fit_around(centre: Fit, replicates: Replicates) -> Fits:
    """Iterate all replicates with the Hessian of `centre`; fit the stragglers one by one, from its mode."""
    return _with_stragglers(_shared_iteration(centre, replicates), replicates, centre.penalty, lambda _: centre.mode)


def _with_stragglers(modes: Array, replicates: Replicates, penalty: Penalty, start: Callable[[Array], Array]) -> Fits:
    failures = {}
    for index in map(int, np.flatnonzero(np.isnan(modes[:, 0]))):
        try:
            modes[index] = fit_from(replicates.model, replicates[index], penalty, start(replicates.data[index])).mode
        except FitError as error:
            failures[index] = str(error)
    return Fits(modes, failures)


def _shared_iteration(centre: Fit, replicates: Replicates) -> Array:
    """Each step costs one gradient, and divides the error by about √(n/p). Stragglers are left as NaN."""
    metric = centre.metric
    modes = np.full((len(replicates), len(centre.mode)), np.nan)
    active, points, last_size = np.arange(len(modes)), centre.mode[None], np.full(len(modes), np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        while len(active):
            gradients = replicates.gradient(points, active) - centre.penalty.gradient(points)
            residuals = metric.whiten_gradient(gradients)
            points, size = points + metric.unwhiten(residuals), np.linalg.norm(residuals, axis=1)
            done = size < TOLERANCE
            modes[active[done]] = points[done]
            going = ~done & (size < SLOWEST_CONTRACTION * last_size)
            active, points, last_size = active[going], points[going], size[going]
    return modes
