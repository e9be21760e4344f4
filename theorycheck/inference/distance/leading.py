"""The first terms that a quadratic expansion leaves out. They predict each error with no constant to fit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.derivatives import higher_derivative
from theorycheck.inference.distance.draws import PosteriorDraws
from theorycheck.inference.fit.result import Fit


@dataclass(frozen=True, eq=False)
class LeadingTerms:
    """T and Q are the third and fourth derivatives of L_G at the fit's mode, whitened by its precision."""

    fit: Fit

    def contraction(self, order: int, whitened: Array) -> Array:
        """T[z, z, ·] or Q[z, z, z, ·], for each row z."""
        metric = self.fit.metric
        return metric.whiten_gradient(higher_derivative(self.fit, order)(metric.unwhiten(whitened)))

    def form(self, order: int, whitened: Array) -> Array:
        """T[z, z, z] or Q[z, z, z, z]."""
        return row_dot(self.contraction(order, whitened), whitened)

    def mean_shift(self) -> Array:
        """<T, I>/2."""
        return self.contraction(3, np.eye(len(self.fit.mode))).sum(axis=0) / 2

    def tv(self, draws: PosteriorDraws) -> float:
        """E |T[γ, γ, γ]|/12."""
        return float(np.mean(draws.gaussian * np.abs(self.form(3, draws.points))) / 12)

    def tv_with_quartic(self, draws: PosteriorDraws) -> float:
        """E |T[γ, γ, γ]/6 + (Q[γ, γ, γ, γ] - E Q)/24|/2. Over ±z, the mean of |odd + even| is the larger size."""
        odd, even = self.form(3, draws.points) / 6, self.form(4, draws.points) / 24
        return float(
            np.mean(draws.gaussian * np.maximum(np.abs(odd), np.abs(even - np.mean(draws.gaussian * even)))) / 2
        )

    def tv_symmetric(self, draws: PosteriorDraws) -> float:
        """E |W - E W|/2, for W = T[γ, γ, γ]²/72 + Q[γ, γ, γ, γ]/24."""
        even = self.form(3, draws.points) ** 2 / 72 + self.form(4, draws.points) / 24
        return float(np.mean(draws.gaussian * np.abs(even - np.mean(draws.gaussian * even))) / 2)

    def skew_modal(self, draws: PosteriorDraws) -> Array:
        """The law with density 2φ(z)Φ(√(2π) T[z, z, z]/12)."""
        return draws.law(special.log_ndtr(np.outer([1, -1], np.sqrt(2 * np.pi) * self.form(3, draws.points) / 12)))
