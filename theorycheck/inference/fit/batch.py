"""Many data sets of one model, fitted together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.dense import NotIdentifiedError
from theorycheck.inference.fit.fitting import fit, fit_from
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.fit.secant import MOST_DISTORTION, Searches, secant_ascent
from theorycheck.metric import Metric
from theorycheck.models.glm.cumulant import RowSum
from theorycheck.models.glm.sums import tiles
from theorycheck.models.linear import LinearLogLikelihood, StochasticallyLinear
from theorycheck.models.priors import GaussianPrior, penalty_of
from theorycheck.models.protocols import Model, Replicates

# Tolerances are on the whitened gradient. Times the distortion, they bound the error.
CALM_TOLERANCE, CALM_DISTORTION = 2e-6, 0.2
ROUGH_TOLERANCE = 1e-4  # the step from here nears the limit of single precision
STUDY_TOLERANCE = 1e-8  # a study measures remainders near rounding level
MOST_CURVATURE_CHANGE = 8.0  # in its logarithm; on a plateau that passes for a mode it is 13 or more
BLOCK_ENTRIES, LEAST_BLOCK = 2**16, 16


@dataclass(frozen=True, eq=False)
class Fits:
    """What `fit_many` returns.

    Attributes
    ----------
    modes
        One in each row; NaNs for a data set that could not be fitted.
    converged
        Whether each was fitted.
    failures
        The reason for each that was not, by its row.

    Examples
    --------
    >>> fits = tc.fit_many(tc.GLM([[1.0]], "binomial", repeats=4), [[2], [4]])
    >>> fits.converged, list(fits.failures)
    (array([ True, False]), [1])
    """

    modes: Array
    failures: dict[int, str]

    @property
    def converged(self) -> Array:
        return ~np.isnan(self.modes[:, 0])


def fit_many(model: Model, Y: ArrayLike, prior: GaussianPrior | None = None) -> Fits:
    """Fit many data sets of one model together, to within 1e-6 posterior sds.

    They share one Hessian, which each corrects by its own last step; stragglers go to Newton's method. In a GLM the
    early steps are in single precision, and the last in double.

    Parameters
    ----------
    model
        Such as a `GLM`.
    Y
        One data set in each row. It is read in blocks, and never copied whole.
    prior
        Flat by default.

    Returns
    -------
    Fits
        The modes, and any failures.

    Examples
    --------
    >>> np.exp(tc.fit_many(tc.GLM([[1.0]], "poisson", repeats=10), [[20], [50]]).modes).round(3)
    array([[2.],
           [5.]])
    """
    data, penalty = np.asarray(Y) if isinstance(Y, np.ndarray) else model.checked(Y), penalty_of(prior, model.dimension)
    if data.ndim != model.data_axes + 1 or not len(data):
        raise InputError(f"Y has shape {data.shape}, but must have one data set in each row")
    modes = np.full((len(data), model.dimension), np.nan)
    trouble = None
    if isinstance(model, StochasticallyLinear):
        mean, statistics = _summarise(model, data)
        try:
            centre = fit_from(model, LinearLogLikelihood.of(model, mean), penalty, data=mean)
        except FitError as error:
            trouble = error  # one wild data set can spoil the mean, so each is tried alone
        else:
            search = _LinearSearch(model, centre)
            for block in _blocks(statistics):
                modes[block] = search.modes(statistics[block])
            _give_up_far_modes(centre, modes)
    else:
        model.checked(data)
    fits = _with_stragglers(modes, lambda index: fit(model, data[index], prior))
    if isinstance(trouble, NotIdentifiedError) and not fits.converged.any():
        raise trouble
    return fits


def fit_around(centre: Fit, replicates: Replicates) -> Fits:
    """Iterate all replicates with the Hessian of `centre`; fit the stragglers one by one, from its mode."""

    def fit_alone(index: int) -> Fit:
        return fit_from(replicates.model, replicates[index], centre.penalty, centre.mode)

    modes = _shared_modes(centre, replicates.gradient, len(replicates), STUDY_TOLERANCE)
    _give_up_far_modes(centre, modes)
    return _with_stragglers(modes, fit_alone)


def _give_up_far_modes(centre: Fit, modes: Array) -> None:
    """A long step can land on a plateau, where the gradient has vanished as if at a mode. Those become NaN."""
    if (bound := centre.curvature_bound) is None:
        return
    rate, metric = centre.curvature_rate, _cheap_metric(centre)
    for block in _blocks(modes):
        steps = modes[block] - centre.mode
        suspects = np.flatnonzero(rate * np.linalg.norm(metric.whiten(steps), axis=1) > MOST_CURVATURE_CHANGE)
        for some, _, changes in tiles(steps[suspects], bound.rates):
            modes[block][suspects[some][np.abs(changes).max(axis=1) > MOST_CURVATURE_CHANGE]] = np.nan


def _cheap_metric(centre: Fit) -> Metric:
    """The searches need only a Hessian that is near the centre's."""
    return centre.metric.rough if isinstance(centre, LowRankFit) else centre.metric


def _with_stragglers(modes: Array, fit_alone: Callable[[int], Fit]) -> Fits:
    failures = {}
    for index in map(int, np.flatnonzero(np.isnan(modes[:, 0]))):
        try:
            modes[index] = fit_alone(index).mode
        except FitError as error:
            failures[index] = str(error)
    return Fits(modes, failures)


@np.errstate(all="ignore")
def _shared_modes(
    centre: Fit,
    gradient: Callable[[Array, Array], Array],
    count: int,
    tolerances: Array | float,
    starts: Array | None = None,
) -> Array:
    """From the centre or from whitened `starts`, given the log-likelihoods' gradients. Stragglers are left as NaN."""
    metric = _cheap_metric(centre)

    def whitened_gradient(whitened: Array, chosen: Array) -> Array:
        points = centre.mode + metric.unwhiten(whitened)
        return metric.whiten_gradient(gradient(points, chosen) - centre.penalty.gradient(points))

    # One point that serves every replicate costs one gradient of K.
    starts = np.zeros((1, len(centre.mode))) if starts is None else starts
    slopes = whitened_gradient(starts, np.arange(count))
    found = secant_ascent(whitened_gradient, np.broadcast_to(starts, slopes.shape), slopes, tolerances)
    return centre.mode + metric.unwhiten(np.where(found.converged[:, None], found.ends, np.nan))


class _LinearSearch:
    """Modes from statistics. A sum over dense rows is first solved in single precision, at a third of the cost."""

    @np.errstate(all="ignore")
    def __init__(self, model: StochasticallyLinear, centre: Fit) -> None:
        self.model, self.centre = model, centre
        self.rough_rise = None
        # Whitening would fill a sparse design, and cost more than it saves on a wide one.
        if isinstance(model, RowSum) and not (sparse.issparse(model.X) or isinstance(centre, LowRankFit)):
            self.rough_rise = model.rough_gradient_rise(centre.mode, centre.metric)

    def modes(self, statistics: Array) -> Array:
        def gradient(points: Array, chosen: Array) -> Array:
            return statistics[chosen] - self.model.cumulant_gradient(points)

        if self.rough_rise is None:
            return _shared_modes(self.centre, gradient, len(statistics), _tolerances(np.inf))
        rough = self._rough_searches(statistics, self.rough_rise)
        tolerances = _tolerances(np.where(rough.converged, rough.distortions, np.inf))
        return _shared_modes(self.centre, gradient, len(statistics), tolerances, rough.ends)

    def _rough_searches(self, statistics: Array, rise: Callable[[Array], Array]) -> Searches:
        mode, metric, penalty = self.centre.mode, self.centre.metric, self.centre.penalty
        scores = metric.whiten_gradient(statistics - self.model.cumulant_gradient(mode) - penalty.gradient(mode))
        stiffness = metric.whiten_form(penalty.precision)

        def gradient(whitened: Array, chosen: Array) -> Array:
            return scores[chosen] - rise(whitened) - whitened @ stiffness

        return secant_ascent(gradient, np.zeros(scores.shape), scores, ROUGH_TOLERANCE, exact_start=True)


def _tolerances(distortions: Array | float) -> Array:
    """A search sees only some directions, and the more distortion it met, the more it may have missed."""
    return CALM_TOLERANCE * (CALM_DISTORTION / np.clip(distortions, CALM_DISTORTION, MOST_DISTORTION)) ** 2


def _summarise(model: StochasticallyLinear, data: Array) -> tuple[Array, Array]:
    """Check the data. Returns the mean data set, and the statistic of each."""
    total, statistics = np.zeros(data.shape[1:]), np.empty((len(data), model.dimension))
    for block in _blocks(data):
        try:
            checked = model.checked(data[block])
        except InputError:
            model.checked(data)  # to name the entry by its place in the whole array
            raise
        total += checked.sum(axis=0)
        statistics[block] = model.statistic(checked)
    return total / len(data), statistics


def _blocks(array: Array) -> Iterator[slice]:
    count = max(LEAST_BLOCK, BLOCK_ENTRIES // max(array[0].size, 1))
    return (slice(first, first + count) for first in range(0, len(array), count))
