"""A Gaussian for a log-density with cheap batches of gradients, and no known start."""

from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import FitError
from theorycheck.inference.climbing import Summits, climb
from theorycheck.inference.fit.density import by_newton, is_quadratic_nearby
from theorycheck.inference.fit.result import Fit
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import penalty_of

CLIMB_STEPS, MOST_GRADIENTS = 200, 400
VARIATIONAL_PAIRS, VARIATIONAL_STEPS, FIRST_SD = 16, 1000, 0.1
WIDEST = 1e12  # a variational sd beyond this has run off to infinity


def fit_from_starts(density: SmoothLogDensity, starts: Array) -> Fit:
    """Laplace's Gaussian at the highest smooth mode that is found, or a variational one if there is no such mode.

    There is often none: a centred hierarchical density rises for ever as its groups merge, and a lasso's has a kink.
    """
    summits = climb(lambda points: (density(points), density.gradient(points)), starts, CLIMB_STEPS)
    for point in _candidates(summits):
        if fit := _at_mode(density, point):
            return fit
    mean, sds = _mean_field(density, starts[np.argmax(density(starts))])
    if fit := _at_mode(density, mean):
        return fit
    precision = np.diag(sds**-2.0)
    return Fit(
        mode=mean,
        precision=precision,
        information=precision,
        log_likelihood=density,
        penalty=penalty_of(None, len(mean)),
        variational=True,
    )


def _candidates(summits: Summits) -> Array:
    """The highest summit that levelled off, if any did; then the median one, in case that is a spike."""
    order = np.argsort(-summits.heights)
    order = order[np.isfinite(summits.heights[order])]
    return summits.points[list(dict.fromkeys([order[np.argmax(summits.levelled[order])], order[len(order) // 2]]))]


def _at_mode(density: SmoothLogDensity, start: Array) -> Fit | None:
    try:
        with np.errstate(all="ignore"):
            fit = by_newton(_Limited(density), penalty_of(None, len(start)), start)
            fit = fit and fit.relabelled(log_likelihood=density)
            return fit if fit and is_quadratic_nearby(fit) else None
    except _TooManyCallsError:
        return None


class _TooManyCallsError(Exception):
    pass


@dataclass(eq=False)
class _Limited(SmoothLogDensity):
    """At a kink Newton's method would halve its steps thousands of times."""

    density: SmoothLogDensity
    calls: int = 0

    def __call__(self, points: Array) -> Array:
        return self.density(points)

    def gradient(self, points: Array) -> Array:
        self.calls += 1
        if self.calls > MOST_GRADIENTS:
            raise _TooManyCallsError
        return self.density.gradient(points)

    def information(self, point: Array) -> Array:
        return self.density.information(point)


def _mean_field(density: SmoothLogDensity, start: Array) -> tuple[Array, Array]:
    """The means and sds of independent normals that maximise the evidence lower bound, on a fixed set of draws."""
    normals = np.random.default_rng(0).standard_normal((VARIATIONAL_PAIRS, len(start)))
    normals = np.concatenate([normals, -normals]) / np.sqrt(np.mean(normals**2, axis=0))

    def bound(rows: Array) -> tuple[Array, Array]:
        mean, log_sds = np.split(rows[0], 2)
        steps = normals * np.exp(log_sds)
        values, slopes = density(mean + steps), density.gradient(mean + steps)
        gradient = np.append(slopes.mean(axis=0), np.mean(slopes * steps, axis=0) + 1)
        return np.array([values.mean() + log_sds.sum()]), gradient[None]

    summit = climb(bound, np.append(start, np.full(len(start), np.log(FIRST_SD)))[None], VARIATIONAL_STEPS)
    mean, log_sds = np.split(summit.points[0], 2)
    if not np.isfinite(summit.heights[0] + density(mean)) or np.abs(log_sds).max() > np.log(WIDEST):
        raise FitError("no Gaussian approximation here: the log-density has no smooth maximum, and may be improper")
    return mean, np.exp(log_sds)
