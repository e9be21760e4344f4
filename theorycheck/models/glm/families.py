"""Canonical exponential families. One observation has log-density (yη - b(η))/φ + const; a row totals m of them.

Overdispersion multiplies the variance of each total and keeps its mean.
"""

from abc import ABC, abstractmethod
from functools import cache
from math import factorial
from typing import Any

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use
from numpy.polynomial import Polynomial
from scipy import special

from theorycheck.arrays import Array, require
from theorycheck.errors import InputError
from theorycheck.models.densities import CurvatureBound

SMALLEST_REACH = 1e-6  # keeps cumulant(t)/t² clear of 0/0


class RowFunction(ABC):
    """A convex function b of one predictor."""

    steepness = 1.0  # |b'''| ≤ steepness b'', and |b''''| ≤ steepness² b''

    @abstractmethod
    def derivative(self, eta: Array, order: int) -> Array:
        """b itself for order 0."""

    @abstractmethod
    def tangent_gap(self, eta: Array, step: Array) -> Array:
        """b(η + t) - b(η) - b'(η)t, without cancelling b(η)."""

    def rescaled(self, design: Array, eta: Array) -> tuple[Array, Array]:
        """A design and predictors that have the same remainders, and for which `steepness` is right."""
        return design, eta

    def curvature_bound(self, design: Array, eta: Array) -> CurvatureBound:
        """For any sum of b over these rows."""
        return CurvatureBound(design if self.steepness else np.zeros((1, design.shape[1])))


class Family(RowFunction):
    support: tuple[float, float]  # of one observation
    sign = 1.0  # the statistic is sign × y
    positive_predictor = False  # whether b is finite only for η > 0

    def __init__(self, dispersion: float) -> None:
        if dispersion != 1:
            raise InputError("dispersion must be 1 in this family, whose mean sets its variance")
        self.dispersion = 1.0

    def check(self, totals: Array, repeats: Array) -> None:
        require((totals >= 0) & (totals == np.round(totals)), "y", totals, "a count: a whole number, 0 or more")

    def mean(self, eta: Array) -> Array:
        return self.sign * self.derivative(eta, 1)

    @abstractmethod
    def rough_predictor(self, totals: Array, repeats: Array) -> Array:
        """A finite η whose mean is near each row's average."""

    @abstractmethod
    def log_base_measure(self, totals: Array, repeats: Array) -> Array: ...

    @abstractmethod
    def draw(self, eta: Array, repeats: Array, overdispersion: float, size: int, rng: np.random.Generator) -> Array:
        """`size` sets of totals."""

    def variance(self, eta: Array, repeats: Array, overdispersion: float) -> Array:
        return overdispersion * self.dispersion * repeats * self.derivative(eta, 2)

    @abstractmethod
    def law(self, eta: float, repeats: float) -> Any:
        """One total's distribution in scipy, without overdispersion."""

    @abstractmethod
    def centred_cumulant(self, eta: Array, repeats: Array, overdispersion: float, t: Array) -> Array:
        """log E exp t(y - E y), for each row's total y."""

    def variance_ratio_bound(self, eta: Array, repeats: Array, overdispersion: float, reach: Array) -> Array:
        """The most that 2 centred_cumulant(t) / (t² variance) can be for |t| ≤ reach. By default it rises with t."""
        t = np.maximum(reach, SMALLEST_REACH)
        variance = self.variance(eta, repeats, overdispersion)
        return 2 * self.centred_cumulant(eta, repeats, overdispersion, t) / (t**2 * variance)


class ScaledFamily(Family):
    """One whose dispersion is free."""

    def __init__(self, dispersion: float) -> None:
        if not 0 < dispersion < np.inf:
            raise InputError(f"dispersion is {dispersion}, but must be positive and finite")
        self.dispersion = dispersion


class Gaussian(ScaledFamily):
    """b(η) = η²/2, and φ is the variance of one observation."""

    support = (-np.inf, np.inf)
    steepness = 0.0

    def check(self, totals: Array, repeats: Array) -> None:
        """Every finite total is possible."""

    def derivative(self, eta: Array, order: int) -> Array:
        return eta ** (2 - order) / factorial(2 - order) if order <= 2 else np.zeros_like(eta)

    def tangent_gap(self, eta: Array, step: Array) -> Array:
        return step**2 / 2

    def rough_predictor(self, totals: Array, repeats: Array) -> Array:
        return totals / repeats

    def log_base_measure(self, totals: Array, repeats: Array) -> Array:
        variance = self.dispersion * repeats
        return -(totals**2 / variance + np.log(2 * np.pi * variance)) / 2

    def draw(self, eta: Array, repeats: Array, overdispersion: float, size: int, rng: np.random.Generator) -> Array:
        return rng.normal(repeats * eta, np.sqrt(self.variance(eta, repeats, overdispersion)), (size, len(eta)))

    def centred_cumulant(self, eta: Array, repeats: Array, overdispersion: float, t: Array) -> Array:
        return self.variance(eta, repeats, overdispersion) * t**2 / 2

    def law(self, eta: float, repeats: float) -> Any:
        return scipy.stats.norm(repeats * eta, np.sqrt(repeats * self.dispersion))


class Poisson(Family):
    """b(η) = exp η. Overdispersed totals are negative binomial."""

    support = (0.0, np.inf)

    def derivative(self, eta: Array, order: int) -> Array:
        return np.exp(eta)

    def tangent_gap(self, eta: Array, step: Array) -> Array:
        if step.max() < np.log(np.finfo(float).max):
            return np.exp(eta) * (np.expm1(step) - step)
        return np.exp(eta + step) - np.exp(eta) * (1 + step)

    def rough_predictor(self, totals: Array, repeats: Array) -> Array:
        return np.log((totals + 0.5) / repeats)

    def log_base_measure(self, totals: Array, repeats: Array) -> Array:
        return totals * np.log(repeats) - special.gammaln(totals + 1)

    def draw(self, eta: Array, repeats: Array, overdispersion: float, size: int, rng: np.random.Generator) -> Array:
        mean = repeats * np.exp(eta)
        if overdispersion == 1:
            return rng.poisson(mean, (size, len(eta)))
        return rng.negative_binomial(mean / (overdispersion - 1), 1 / overdispersion, (size, len(eta)))

    def centred_cumulant(self, eta: Array, repeats: Array, overdispersion: float, t: Array) -> Array:
        excess = overdispersion - 1
        with np.errstate(over="ignore", divide="ignore"):
            growth = np.expm1(t)
            if excess:
                growth = -np.log1p(np.maximum(-excess * growth, -1.0)) / excess
            return repeats * np.exp(eta) * (growth - t)

    def law(self, eta: float, repeats: float) -> Any:
        return scipy.stats.poisson(repeats * np.exp(eta))


class Binomial(Family):
    """b(η) = log(1 + exp η). Overdispersed totals hold clusters of observations that share one outcome."""

    support = (0.0, 1.0)

    def check(self, totals: Array, repeats: Array) -> None:
        if ((totals == 0) | (totals == 1)).all():  # the usual case, at half the cost
            return
        super().check(totals, repeats)
        require(totals <= repeats, "y", totals, "at most that row's repeats")

    def derivative(self, eta: Array, order: int) -> Array:
        if order == 0:
            return np.logaddexp(0, eta)
        if order == 1:
            return _logistic(eta)
        smaller = special.expit(-np.abs(eta))
        variance = smaller * (1 - smaller)
        return variance if order == 2 else variance * _logistic_polynomial(order)(np.sign(eta) * (2 * smaller - 1))

    def tangent_gap(self, eta: Array, step: Array) -> Array:
        # The gap is even in (η, t), and on the side η ≤ 0 the mean keeps its digits.
        eta, step = -np.abs(eta), np.where(eta > 0, -1.0, 1.0) * step
        mean = special.expit(eta)
        if step.max() < np.log(np.finfo(float).max):
            return np.log1p(mean * np.expm1(step)) - mean * step
        return np.logaddexp(0, eta + step) - np.logaddexp(0, eta) - mean * step

    def rough_predictor(self, totals: Array, repeats: Array) -> Array:
        return np.log((totals + 0.5) / (repeats - totals + 0.5))

    def log_base_measure(self, totals: Array, repeats: Array) -> Array:
        return -np.log1p(repeats) - special.betaln(totals + 1, repeats - totals + 1)

    def draw(self, eta: Array, repeats: Array, overdispersion: float, size: int, rng: np.random.Generator) -> Array:
        mean, shape = special.expit(eta), (size, len(eta))
        parts = _clusters(repeats, overdispersion)
        return np.sum([members * rng.binomial(count.astype(np.int64), mean, shape) for members, count in parts], axis=0)

    def variance(self, eta: Array, repeats: Array, overdispersion: float) -> Array:
        return self.derivative(eta, 2) * sum(
            members**2 * count for members, count in _clusters(repeats, overdispersion)
        )

    def centred_cumulant(self, eta: Array, repeats: Array, overdispersion: float, t: Array) -> Array:
        parts = _clusters(repeats, overdispersion)
        return np.sum([count * self.tangent_gap(eta, members * t) for members, count in parts], axis=0)

    def law(self, eta: float, repeats: float) -> Any:
        return scipy.stats.binom(repeats, special.expit(eta))

    def variance_ratio_bound(self, eta: Array, repeats: Array, overdispersion: float, reach: Array) -> Array:
        # For one outcome the ratio has a single peak, at t = -2η.
        t = np.maximum(np.minimum(np.ceil(overdispersion) * reach, 2 * np.abs(eta)), SMALLEST_REACH)
        return 2 * self.tangent_gap(-np.abs(eta), t) / (t**2 * self.derivative(eta, 2))


def _logistic(eta: Array) -> Array:
    """As scipy's expit, but faster: by far so in single precision."""
    values = np.asarray(-eta)
    with np.errstate(over="ignore"):
        np.exp(values, out=values)
    values += 1
    return np.divide(1, values, out=values)


@cache
def _logistic_polynomial(order: int) -> Polynomial:
    """b^(order) / b'', as a polynomial in s = 1 - 2b'."""
    if order == 2:
        return Polynomial([1.0])
    s, previous = Polynomial([0.0, 1.0]), _logistic_polynomial(order - 1)
    return s * previous - (1 - s**2) * previous.deriv() / 2


def _clusters(repeats: Array, overdispersion: float) -> list[tuple[int, Array]]:
    """Pairs (members, how many such clusters in each row) whose variance is nearest to the one asked for."""
    members = int(np.ceil(overdispersion))
    if members == 1:
        return [(1, repeats)]
    require(repeats >= members, "repeats", repeats, f"at least {members} for a binomial total to be so overdispersed")
    # Rounding is carried from row to row: short rows might otherwise all round down to no cluster.
    wanted = (overdispersion - 1) * repeats / (members * (members - 1))
    count = np.minimum(np.diff(np.round(np.cumsum(wanted)), prepend=0.0), repeats // members)
    return [(members, count), (1, repeats - members * count)]
