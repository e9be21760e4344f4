"""Whitening by X'WX + G², given the subspace that the data inform, with no p × p matrix.

In scaled vectors the precision has a block Cholesky factor. On the subspace it is that of an r × r matrix. What is left
outside is I + E, where tr E is at most the subspace's tolerance, so a few terms of a series give its root to rounding.
"""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg, eigsh

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.fit.subspace import Subspace
from theorycheck.metric import Metric
from theorycheck.models.glm.sums import gram, scaled_rows

SERIES_ACCURACY, MOST_TERMS = 1e-11, 4  # the first term left out is a thousand times less again
STEP_ACCURACY, LEAST_STEP = 1e-6, 1e-12  # relative, and in posterior sds


class LowRankMetric(Metric):
    """A whitened vector has p entries. `subspace.coordinates` gives those that are whitened by `inner`."""

    def __init__(self, X: Array, curvatures: Array, subspace: Subspace) -> None:
        self.X, self.curvatures, self.subspace, self._terms = X, curvatures, subspace, MOST_TERMS
        self.inner_information = gram(subspace.design, curvatures)
        self.inner = Metric.of(self.inner_information + np.diag(subspace.prior_precision))

    def __repr__(self) -> str:
        return f"LowRankMetric(dimension={self.X.shape[1]}, rank={self.subspace.rank})"

    @property
    def rough(self) -> Self:
        """With E left out: off by the subspace's tolerance at most, for no pass over the design."""
        rough = copy(self)
        vars(rough).update(_terms=0, _coupling=self._coupling)
        return rough

    @cached_property
    def _coupling(self) -> Array:
        """The factor's block between the subspace and the rest."""
        rows = self.inner.whiten_gradient(scaled_rows(self.subspace.design, self.curvatures))
        return self.subspace.split(rows.T @ self.X * self.subspace.scales)[1]

    def whiten(self, steps: Array) -> Array:
        return steps @ self.root.T if self._is_bulk(steps) else self._whiten(steps)

    def unwhiten(self, whitened: Array) -> Array:
        return whitened @ self.axes if self._is_bulk(whitened) else self._unwhiten(whitened)

    def whiten_gradient(self, gradients: Array) -> Array:
        if self._is_bulk(gradients):
            return gradients @ self.axes.T
        inside, outside = self.subspace.split(gradients * self.subspace.scales)
        inside = self.inner.whiten_gradient(inside)
        return self.subspace.embed(inside) + self._power(outside - inside @ self._coupling, -1 / 2)

    @cached_property
    def root(self) -> Array:
        return self._whiten(np.eye(self.X.shape[1])).T

    @cached_property
    def axes(self) -> Array:
        return self._unwhiten(np.eye(self.X.shape[1]))

    def _is_bulk(self, vectors: Array) -> bool:
        """Whether the p × p matrices, which are faster, have been formed already or are no larger than these."""
        return bool(self._terms) and ("axes" in vars(self) or vectors.size >= self.X.shape[1] ** 2)

    def _whiten(self, steps: Array) -> Array:
        inside, outside = self.subspace.split(steps / self.subspace.scales)
        return self.subspace.embed(self.inner.whiten(inside) + outside @ self._coupling.T) + self._power(outside, 1 / 2)

    def _unwhiten(self, whitened: Array) -> Array:
        inside, outside = self.subspace.split(whitened)
        outside = self._power(outside, -1 / 2)
        scaled = self.subspace.embed(self.inner.unwhiten(inside - outside @ self._coupling.T)) + outside
        return scaled * self.subspace.scales

    def _power(self, outside: Array, exponent: float) -> Array:
        """(I + E)^exponent, by the binomial series."""
        total = term = outside
        for order in range(self._terms):
            if not (row_dot(term, term) > SERIES_ACCURACY**2 * row_dot(outside, outside)).any():
                break
            excess = self.subspace.split(self._times_information(term))[1] - term @ self._coupling.T @ self._coupling
            term = excess * ((exponent - order) / (order + 1))
            total = total + term
        return total

    def _times_information(self, scaled: Array) -> Array:
        scales = self.subspace.scales
        return ((scaled * scales) @ self.X.T * self.curvatures) @ self.X * scales

    @cached_property
    def left_out(self) -> float:
        """tr E. The figures below are exact to first order in it."""
        return max(float(self.curvatures @ self.subspace.left_out - np.sum(self._coupling_form.diagonal())), 0.0)

    @cached_property
    def _coupling_form(self) -> Array:
        return self._coupling @ self._coupling.T

    @property
    def log_determinant(self) -> float:
        return self.inner.log_determinant - float(np.log(self.subspace.scales).sum()) + self.left_out / 2

    @property
    def effective_dimension(self) -> float:
        data = self.inner.whiten_form(self.inner_information)
        prior = self.inner.whiten_form(np.diag(self.subspace.prior_precision))
        return float(np.trace(data) + self.left_out - np.sum(prior * self._coupling_form))

    def predictor_sds(self) -> Array:
        """Upper bounds on ‖D^-1 x_i‖, which differ from them only in the part that is left out."""
        inside = self.inner.whiten_gradient(self.subspace.design)
        coupled = np.sqrt(np.maximum(row_dot(inside @ self._coupling_form, inside), 0.0))
        return np.sqrt(row_dot(inside, inside) + (np.sqrt(self.subspace.left_out) + coupled) ** 2)

    def least_eigenvalue(self) -> float:
        """Of the precision. It may be too low by the subspace's tolerance, relatively."""
        rough, dimension = self.rough, self.X.shape[1]
        covariance = LinearOperator((dimension,) * 2, lambda g: rough.unwhiten(rough.whiten_gradient(g)), dtype=float)
        start = np.random.default_rng(0).standard_normal(dimension)
        return 1 / float(eigsh(covariance, k=1, v0=start, tol=1e-4, return_eigenvectors=False)[0])

    def newton_step(self, gradient: Array) -> Array:
        """By conjugate gradients, which need neither the coupling nor a small E."""
        subspace, inner = self.subspace, self.inner

        def step_of(whitened: Array) -> Array:
            inside, outside = subspace.split(whitened)
            return subspace.embed(inner.unwhiten(inside)) + outside

        def whitened_of(slope: Array) -> Array:
            inside, outside = subspace.split(slope)
            return subspace.embed(inner.whiten_gradient(inside)) + outside

        prior = np.ones(len(gradient))
        prior[subspace.columns] = subspace.prior_precision[: len(subspace.columns)]

        def times_precision(whitened: Array) -> Array:
            step = step_of(whitened)
            return whitened_of(self._times_information(step) + prior * step)

        precision = LinearOperator((len(gradient),) * 2, times_precision, dtype=float)
        whitened, _ = cg(precision, whitened_of(gradient * subspace.scales), rtol=STEP_ACCURACY, atol=LEAST_STEP)
        return step_of(whitened) * subspace.scales
