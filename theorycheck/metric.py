"""Whitening by a precision matrix D². No result here depends on the units of the coordinates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from theorycheck.arrays import Array

RANK_TOLERANCE = 1e-14  # relative to the largest eigenvalue, once the diagonal is scaled to 1


@dataclass(frozen=True, eq=False)
class Metric:
    """A root D with D'D = D², and `axes`, whose rows are steps of length 1 that are orthogonal in the norm ‖Du‖."""

    root: Array
    axes: Array

    @classmethod
    def of(cls, precision: Array) -> Self:
        """Raises LinAlgError unless `precision` is positive definite."""
        lower = np.linalg.cholesky(precision)
        return cls(lower.T, lapack.dtrtri(lower, lower=True)[0])

    @classmethod
    def of_range(cls, precision: Array) -> Self:
        """For a matrix that may be singular: the whitened space has as many coordinates as its rank."""
        values, vectors, scales = scaled_spectrum(precision, np.diag(precision))
        kept = values > RANK_TOLERANCE * values[-1]
        sizes, basis = np.sqrt(values[kept, None]), vectors.T[kept]
        return cls(sizes * basis * scales, basis / scales / sizes)

    def whiten(self, steps: Array) -> Array:
        """u → Du."""
        return steps @ self.root.T

    def unwhiten(self, whitened: Array) -> Array:
        """z → D^-1 z."""
        return whitened @ self.axes

    def whiten_gradient(self, gradients: Array) -> Array:
        """g → D^-1 g."""
        return gradients @ self.axes.T

    def whiten_form(self, matrix: Array) -> Array:
        """A → D^-1 A D^-1."""
        return self.axes @ matrix @ self.axes.T

    @property
    def log_determinant(self) -> float:
        """log det D."""
        return float(np.linalg.slogdet(self.root)[1])


def null_space(matrix: Array) -> Array:
    """Columns that span the null space of a positive semi-definite matrix."""
    if not matrix.any():
        return np.eye(len(matrix))
    values, vectors, scales = scaled_spectrum(matrix, np.diag(matrix))
    return vectors[:, values <= RANK_TOLERANCE * values[-1]] / scales[:, None]


def scaled_spectrum(matrix: Array, diagonal: Array) -> tuple[Array, Array, Array]:
    """The eigenvalues and eigenvectors of a symmetric matrix in units where `diagonal` is 1, and those units."""
    scales = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    values, vectors = np.linalg.eigh(matrix / np.outer(scales, scales))
    return values, vectors, scales
