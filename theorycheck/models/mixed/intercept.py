"""The likelihood of a logistic or Poisson regression in which each group of rows has its own intercept, N(0, σ²)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.metric import Metric
from theorycheck.models.black_box import BlackBox
from theorycheck.models.glm.families import Binomial
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.glm.sums import gram

LEAST_SD = 1e-7
LARGEST_PREDICTOR = 300.0
DIFFERENCE_SCALE = 0.1  # of the predictor


@dataclass(frozen=True, eq=False)
class RandomIntercept:
    """A point holds the coefficients, then σ. The likelihood is even in σ.

    `groups` number the rows' groups from 0, in order and without gaps. `by_laplace`, each group's integral is replaced
    by Laplace's approximation to it.
    """

    model: RowModel
    totals: Array
    groups: Array
    by_laplace: bool = False

    def density(self, *, signed: bool = False) -> BlackBox:
        """Unless `signed`, its domain is σ > 0."""
        return BlackBox(
            lambda point: self.value(point) if signed or point[-1] > 0 else -np.inf, self.gradient, None, self._axes
        )

    def simulate(self, point: Array, rng: np.random.Generator) -> Self:
        eta = self.model.predictor(point[:-1]) + point[-1] * rng.standard_normal(len(self._events))[self.groups]
        return replace(self, totals=self.model.family.draw(eta, self.model.repeats, 1.0, 1, rng)[0].astype(float))

    def value(self, point: Array) -> float:
        if (peak := self._peak(point)) is None:
            return -np.inf
        means, complements = peak.means, peak.complements
        cumulant = -peak.repeats @ np.log(complements) if self._logistic else means.sum()
        height = self.totals @ peak.eta + self._events @ peak.places - cumulant + self._constant
        value = height - peak.places @ peak.places / (2 * peak.sd**2) - np.log(peak.sd**2 * peak.curvatures).sum() / 2
        return float(value if self.by_laplace else value + np.log(self._integrate(peak, False)[0]).sum())

    def gradient(self, point: Array) -> Array:
        if (peak := self._peak(point)) is None:
            return np.full(len(point), np.nan)
        if self.by_laplace:
            expected, sd_slope = self._laplace_moments(peak)
        else:
            _, averages, sd_slope = self._integrate(peak, True)
            expected = self.model.repeats * self._spread(averages, peak)
        return np.append((self.totals - expected) @ self.model.X, np.sign(point[-1]) * sd_slope)

    def _laplace_moments(self, peak: "_Peak") -> tuple[Array, float]:
        """What stand for the rows' expected totals, and the derivative in σ. Both follow the peaks as they move."""
        eta = peak.eta + peak.places[self.groups]
        means, second, third = (self.model.repeats * self.model.family.derivative(eta, order) for order in (1, 2, 3))
        curvatures, sd = peak.curvatures, peak.sd
        skews = np.bincount(self.groups, third) / curvatures
        expected = means + (third - second * skews[self.groups]) / (2 * curvatures[self.groups])
        sd_slopes = peak.places**2 - (sd**2 * np.bincount(self.groups, second) + skews * peak.places) / curvatures
        return expected, float(sd_slopes.sum() / sd**3)

    def _peak(self, point: Array) -> "_Peak | None":
        """None where exp η would overflow."""
        from theorycheck.models.mixed.quadrature import peaks

        eta, sd = self.model.predictor(point[:-1]), max(abs(float(point[-1])), LEAST_SD)
        if not (eta.max() < LARGEST_PREDICTOR and eta.min() > -LARGEST_PREDICTOR and sd < np.inf):
            return None
        odds, repeats = np.exp(eta), self.model.repeats
        if not self._logistic:
            odds, repeats = np.bincount(self.groups, repeats * odds), np.ones(len(self._events))
        places, curvatures = peaks(odds, repeats, self._starts, self._events, sd, self._logistic)
        odds *= np.exp(places)[self.groups if self._logistic else slice(None)]
        complements = 1 / (1 + odds) if self._logistic else repeats
        return _Peak(
            eta=eta,
            sd=sd,
            places=places,
            curvatures=curvatures,
            means=odds * complements,
            complements=complements,
            repeats=repeats,
        )

    def _integrate(self, peak: "_Peak", with_moments: bool) -> tuple[Array, Array, float]:
        from theorycheck.models.mixed.quadrature import corrections

        rows = peak.means, peak.complements, peak.repeats, self._starts
        return corrections(*rows, self._events, peak.places, peak.curvatures, peak.sd, self._logistic, with_moments)

    def _spread(self, averages: Array, peak: "_Peak") -> Array:
        """The quadrature has one Poisson row for a whole group."""
        if self._logistic:
            return averages
        return np.exp(peak.eta + peak.places[self.groups]) * (averages / peak.means)[self.groups]

    @cached_property
    def _logistic(self) -> bool:
        return isinstance(self.model.family, Binomial)

    @cached_property
    def _events(self) -> Array:
        return np.bincount(self.groups, self.totals)

    @cached_property
    def _starts(self) -> Array:
        bounds = np.arange(len(self._events) + 1)
        return np.searchsorted(self.groups, bounds) if self._logistic else bounds

    @cached_property
    def _constant(self) -> float:
        return float(self.model.family.log_base_measure(self.totals, self.model.repeats).sum())

    @cached_property
    def _axes(self) -> Array:
        """Steps that each move the predictor a little, whatever the columns' units."""
        moments, axes = (
            gram(self.model.X, np.full(len(self.totals), 1 / len(self.totals))),
            np.eye(self.model.dimension + 1),
        )
        # A prior may keep columns that are collinear, or 0.
        axes[:-1, :-1] = Metric.of(moments + np.diag(1e-6 * np.diag(moments) + (np.diag(moments) == 0))).axes
        return DIFFERENCE_SCALE * axes


@dataclass(frozen=True, eq=False)
class _Peak:
    """Of each group's integrand. The last three are for the quadrature's rows, with the intercepts at their peaks."""

    eta: Array  # without the intercepts
    sd: float
    places: Array
    curvatures: Array
    means: Array
    complements: Array
    repeats: Array
