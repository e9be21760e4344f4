"""Gamma lifetimes with a known shape. The predictor θ is 1/mean, so the domain is the open set where θ > 0."""

from math import factorial
from typing import Any

import numpy as np
import scipy
from scipy import sparse, special
lazy from scipy.optimize import linprog

from theorycheck.arrays import Array, require
from theorycheck.errors import InputError
from theorycheck.models.densities import CurvatureBound
from theorycheck.models.glm.families import ScaledFamily
from theorycheck.models.glm.sums import scaled_rows


class Gamma(ScaledFamily):
    """b(θ) = -log θ, the statistic is -y, and φ is 1/shape: 1 for exponential lifetimes."""

    support = (0.0, np.inf)
    sign = -1.0
    positive_predictor = True
    steepness = 3.0  # at θ = 1

    def check(self, totals: Array, repeats: Array) -> None:
        require(totals > 0, "y", totals, "positive")

    def derivative(self, eta: Array, order: int) -> Array:
        theta = np.where(eta > 0, eta, np.nan)
        if order == 0:
            return np.where(eta > 0, -np.log(theta), np.inf)
        return factorial(order - 1) * (-1 / theta) ** order

    def tangent_gap(self, eta: Array, step: Array) -> Array:
        relative = step / eta
        with np.errstate(divide="ignore"):
            return relative - np.log1p(np.maximum(relative, -1.0))

    def rescaled(self, design: Array, eta: Array) -> tuple[Array, Array]:
        return scaled_rows(design, 1 / eta), np.ones_like(eta)

    def curvature_bound(self, design: Array, eta: Array) -> CurvatureBound:
        # With s = 3|t|/θ, the order that binds is the fourth: 6/(1 - s/3)⁴ ≤ 9 exp s up to s = 3/4.
        return CurvatureBound(scaled_rows(design, self.steepness / eta), reach=0.75, concave=True)

    def rough_predictor(self, totals: Array, repeats: Array) -> Array:
        # A single lifetime says too little of its rate, and a start must be inside the domain.
        return np.full(len(repeats), repeats.sum() / totals.sum())

    def log_base_measure(self, totals: Array, repeats: Array) -> Array:
        shape = repeats / self.dispersion
        return (shape - 1) * np.log(totals) - shape * np.log(self.dispersion) - special.gammaln(shape)

    def _shape_and_scale(self, eta: Any, repeats: Any, overdispersion: float) -> tuple[Any, Any]:
        return repeats / (self.dispersion * overdispersion), self.dispersion * overdispersion / eta

    def draw(self, eta: Array, repeats: Array, overdispersion: float, size: int, rng: np.random.Generator) -> Array:
        totals = rng.gamma(*self._shape_and_scale(eta, repeats, overdispersion), (size, len(eta)))
        return np.maximum(totals, np.finfo(float).tiny)  # a very small shape underflows

    def centred_cumulant(self, eta: Array, repeats: Array, overdispersion: float, t: Array) -> Array:
        shape, scale = self._shape_and_scale(eta, repeats, overdispersion)
        return shape * self.tangent_gap(1 / scale, -t)

    def law(self, eta: float, repeats: float) -> Any:
        shape, scale = self._shape_and_scale(eta, repeats, 1.0)
        return scipy.stats.gamma(shape, scale=scale)


def positive_start(guess: Array, design: Array, offset: Array, level: float) -> Array:
    """`guess` if its predictors are positive; else the point whose least predictor is largest, up to `level`."""
    if (design @ guess + offset > 0).all():
        return guess
    rows = sparse.csr_array(design)
    sizes = abs(rows).max(axis=0).toarray().ravel()
    units = level / np.where(sizes > 0, sizes, 1.0)
    constraints = sparse.hstack([rows @ sparse.diags_array(-units / level), np.ones((len(offset), 1))])
    bounds = [*[(None, None)] * len(guess), (None, 1)]
    programme = linprog(np.append(0 * guess, -1), A_ub=constraints, b_ub=offset / level, bounds=bounds)
    if not (programme.success and (design @ (start := programme.x[:-1] * units) + offset > 1e-9 * level).all()):
        raise InputError("no coefficients make 1/mean positive in every row; add an intercept")
    return start
