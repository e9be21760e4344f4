"""A fit that was made in well-conditioned coordinates w, seen in the user's coordinates v = Bw."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import linalg

from theorycheck.arrays import Array
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric
from theorycheck.models.densities import Remainder, SmoothLogDensity
from theorycheck.models.priors import Penalty


@dataclass(frozen=True, eq=False)
class MappedDensity(SmoothLogDensity):
    source: SmoothLogDensity
    inverse: Array  # of B

    def __call__(self, points: Array) -> Array:
        return self.source(points @ self.inverse.T)

    def gradient(self, points: Array) -> Array:
        return self.source.gradient(points @ self.inverse.T) @ self.inverse

    def information(self, point: Array) -> Array:
        return self.inverse.T @ self.source.information(self.inverse @ point) @ self.inverse

    def remainder(self, point: Array) -> Remainder:
        of_source = self.source.remainder(self.inverse @ point)
        return lambda steps: of_source(steps @ self.inverse.T)


@dataclass(frozen=True, eq=False)
class MappedFit(Fit):
    """Its own matrices may be singular in floating point. What is whitened is the source's, and stays exact."""

    source: Fit = field(repr=False, kw_only=True)
    basis: Array = field(repr=False, kw_only=True)

    @cached_property
    def metric(self) -> Metric:
        root = linalg.solve_triangular(self.basis, self.source.metric.root.T, trans="T").T
        return Metric(root, self.source.metric.axes @ self.basis.T)

    @cached_property
    def effective_dimension(self) -> float:
        return self.source.effective_dimension

    @property
    def is_single_peaked(self) -> bool:
        return self.source.is_single_peaked

    def with_precision(self, mean: Array, precision: Array) -> Fit:
        source = self.source.with_precision(
            linalg.solve_triangular(self.basis, mean), self.basis.T @ precision @ self.basis
        )
        return mapped(source, self.basis).relabelled(quantities=self.quantities, original=self.original or self)

    def whitened_gradient(self, whitened: Array) -> Array:
        return self.source.whitened_gradient(whitened)

    def log_ratio(self, whitened: Array) -> Array:
        return self.source.log_ratio(whitened)

    def laplace_log_evidence(self) -> float | None:
        return self.source.laplace_log_evidence()


def mapped(fit: Fit, basis: Array) -> Fit:
    """`basis` is B, which is upper triangular."""
    inverse = linalg.solve_triangular(basis, np.eye(len(basis)))
    return MappedFit(
        mode=basis @ fit.mode,
        precision=inverse.T @ fit.precision @ inverse,
        information=inverse.T @ fit.information @ inverse,
        log_likelihood=MappedDensity(fit.log_likelihood, inverse),
        penalty=Penalty(inverse.T @ fit.penalty.precision @ inverse, basis @ fit.penalty.centre),
        source=fit,
        basis=basis,
    )
