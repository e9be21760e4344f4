"""The likelihood of a logistic or Poisson regression in which each group of rows has its own intercept, N(0, σ²)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.metric import Metric
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.glm.families import Binomial
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.glm.sums import TILE_ENTRIES, gram

LEAST_SD, LARGEST_SD = 1e-7, 1e100
LARGEST_PREDICTOR = 300.0
DIFFERENCE_STEP = 1e-4  # in the predictor


@dataclass(frozen=True, eq=False)
class _Peaks:
    """Of each group's integrand, with a row for each point. `means` and `complements` are the quadrature's rows'."""

    eta: Array  # without the intercepts
    sds: Array  # one column
    places: Array
    curvatures: Array
    means: Array
    complements: Array


@dataclass(frozen=True, eq=False)
class RandomIntercept(SmoothLogDensity):
    """A point holds the coefficients, then σ. The domain is σ > 0; or, if `signed`, the likelihood is even in σ.

    `groups` number the rows' groups from 0, in order and without gaps. `by_laplace`, each group's integral is replaced
    by Laplace's approximation to it.
    """

    model: RowModel
    totals: Array
    groups: Array
    by_laplace: bool = False
    signed: bool = False

    def __call__(self, points: Array) -> Array:
        return self._inside(self._values, points, (), -np.inf)

    def gradient(self, points: Array) -> Array:
        gradients = self._inside(self._gradients, points, points.shape[-1:], np.nan)
        gradients[..., -1] *= np.sign(points[..., -1])
        return gradients

    def information(self, point: Array) -> Array:
        forward, backward = self.gradient(np.array([point + self._steps, point - self._steps]))
        hessian = np.linalg.solve(self._steps, forward - backward) / 2
        return -(hessian + hessian.T) / 2

    def simulate(self, point: Array, rng: np.random.Generator) -> Self:
        eta = self.model.predictor(point[:-1]) + point[-1] * rng.standard_normal(len(self._events))[self.groups]
        return replace(self, totals=self.model.family.draw(eta, self.model.repeats, 1.0, 1, rng)[0].astype(float))

    @np.errstate(all="ignore")
    def _inside(
        self, function: Callable[[_Peaks], Array], points: Array, shape: tuple[int, ...], outside: float
    ) -> Array:
        """A few points at a time. One at which exp η would overflow counts as outside the domain."""
        batch, count = np.reshape(points, (-1, self.model.dimension + 1)), max(1, TILE_ENTRIES // len(self.totals))
        found = np.full((len(batch), *shape), outside)
        for some in (slice(first, first + count) for first in range(0, len(batch), count)):
            eta, sds = batch[some, :-1] @ self.model.X.T + self.model.offset, batch[some, -1:]
            inside = (np.abs(eta).max(axis=1) < LARGEST_PREDICTOR) & (np.abs(sds[:, 0]) < LARGEST_SD)
            inside &= self.signed | (sds[:, 0] > 0)
            if inside.any():
                found[some][inside] = function(self._peaks(eta[inside], np.maximum(np.abs(sds[inside]), LEAST_SD)))
        return found.reshape((*np.shape(points)[:-1], *shape))

    def _peaks(self, eta: Array, sds: Array) -> _Peaks:
        from theorycheck.models.mixed.quadrature import peaks

        odds = np.exp(eta) if self._logistic else self._by_group(self.model.repeats * np.exp(eta))
        places, curvatures = np.empty((2, len(eta), len(self._events)))
        for point, sd in enumerate(sds[:, 0]):
            places[point], curvatures[point] = peaks(odds[point], *self._rows, sd, self._logistic)
        odds *= np.exp(places).take(self.groups, axis=1) if self._logistic else np.exp(places)
        complements = 1 / (1 + odds) if self._logistic else np.ones_like(odds)
        return _Peaks(
            eta=eta, sds=sds, places=places, curvatures=curvatures, means=odds * complements, complements=complements
        )

    def _integrate(self, at: _Peaks, *, with_moments: bool) -> list[Array]:
        from theorycheck.models.mixed.quadrature import corrections

        found = (
            corrections(means, complements, *self._rows, places, curvatures, sd, self._logistic, with_moments)
            for means, complements, places, curvatures, sd in zip(
                at.means, at.complements, at.places, at.curvatures, at.sds[:, 0], strict=True
            )
        )
        return [np.array(each) for each in zip(*found, strict=True)]

    def _values(self, at: _Peaks) -> Array:
        cumulants = -np.log(at.complements) @ self.model.repeats if self._logistic else at.means.sum(axis=1)
        heights = at.eta @ self.totals + at.places @ self._events - cumulants + self._constant
        by_group = -((at.places / at.sds) ** 2 + np.log(at.sds**2 * at.curvatures)) / 2
        if not self.by_laplace:
            by_group += np.log(self._integrate(at, with_moments=False)[0])
        return np.fmax(heights + by_group.sum(axis=1), -np.inf)

    def _gradients(self, at: _Peaks) -> Array:
        if self.by_laplace:
            expected, sd_slopes = self._laplace_moments(at)
        else:
            _, means, sd_slopes = self._integrate(at, with_moments=True)
            if not self._logistic:  # the quadrature has one row for a whole group
                means = np.exp(at.eta) * (np.exp(at.places) * means / at.means)[:, self.groups]
            expected = self.model.repeats * means
        return np.column_stack([(self.totals - expected) @ self.model.X, sd_slopes])

    def _laplace_moments(self, at: _Peaks) -> tuple[Array, Array]:
        """What stand for the rows' expected totals, and the derivative in σ. Both follow the peaks as they move."""
        eta = at.eta + at.places[:, self.groups]
        means, second, third = (self.model.repeats * self.model.family.derivative(eta, order) for order in (1, 2, 3))
        skews = self._by_group(third) / at.curvatures
        expected = means + (third - second * skews[:, self.groups]) / (2 * at.curvatures[:, self.groups])
        sd_slopes = at.places**2 - (at.sds**2 * self._by_group(second) + skews * at.places) / at.curvatures
        return expected, (sd_slopes / at.sds**3).sum(axis=1)

    def _by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts[:-1], axis=-1)

    @cached_property
    def _logistic(self) -> bool:
        return isinstance(self.model.family, Binomial)

    @cached_property
    def _starts(self) -> Array:
        return np.searchsorted(self.groups, np.arange(self.groups[-1] + 2))

    @cached_property
    def _events(self) -> Array:
        return self._by_group(self.totals)

    @cached_property
    def _rows(self) -> tuple[Array, Array, Array]:
        """The quadrature's `repeats`, `starts` and `events`."""
        if self._logistic:
            return self.model.repeats, self._starts, self._events
        return np.ones(len(self._events)), np.arange(len(self._starts)), self._events

    @cached_property
    def _constant(self) -> float:
        return float(self.model.family.log_base_measure(self.totals, self.model.repeats).sum())

    @cached_property
    def _steps(self) -> Array:
        """Each moves the predictor a little, whatever the columns' units."""
        moments = gram(self.model.X, np.full(len(self.totals), 1 / len(self.totals)))
        axes = np.eye(self.model.dimension + 1)
        # A prior may keep columns that are collinear, or 0.
        axes[:-1, :-1] = Metric.of(moments + np.diag(1e-6 * np.diag(moments) + (np.diag(moments) == 0))).axes
        return DIFFERENCE_STEP * axes
