"""Well-conditioned coordinates for a design X, from its QR factor.

A column that the earlier ones nearly explain, such as a timestamp or the cube of a year, is replaced by its residual on
them. One that they explain up to rounding is aliased, and is dropped. The others are left alone, zeros and all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from theorycheck.arrays import Array
from theorycheck.models.glm.sums import row_blocks

# Both are on a column's residual, relative to the terms that cancel in it.
ALIASED = 1e-13
ILL_CONDITIONED = 1e-3


@dataclass(frozen=True, eq=False)
class Basis:
    """The design in these coordinates is X[:, kept] @ matrix. The matrix is upper triangular, with determinant 1."""

    kept: Array
    matrix: Array
    dependent: Array  # the aliased columns, and those that explain them

    @classmethod
    def of(cls, factor: Array) -> Self:
        """From any matrix with the same inner products of columns as X."""
        lengths = np.linalg.norm(factor, axis=0)
        kept, dependent = np.flatnonzero(lengths > 0), lengths == 0
        triangle, matrix = triangular_factor(factor[:, kept]), np.eye(len(kept))
        place = 1
        while place < len(kept):
            combination = np.append(-linalg.solve_triangular(triangle[:place, :place], triangle[:place, place]), 1.0)
            terms = np.abs(combination) * lengths[kept[: place + 1]]
            residual = abs(triangle[place, place]) / np.linalg.norm(terms)
            if residual < ALIASED:
                dependent[kept[: place + 1][terms > 1e-6 * terms[-1]]] = True
                triangle = linalg.qr_delete(np.eye(len(triangle)), triangle, place, which="col")[1]
                kept = np.delete(kept, place)
                continue
            if residual < ILL_CONDITIONED:
                matrix[: place + 1, place] = combination
            place += 1
        return cls(kept, matrix[: len(kept), : len(kept)], np.flatnonzero(dependent))

    @property
    def replaced(self) -> Array:
        """The places, among those kept, of the columns that become residuals."""
        return np.flatnonzero(np.triu(self.matrix, 1).any(axis=0))

    def design(self, X: Array) -> Array:
        """X itself if there is nothing to change."""
        replaced = self.replaced
        if len(self.kept) == X.shape[1] and not len(replaced):
            return X
        design = X.take(self.kept, axis=1)
        design[:, replaced] = design @ self.matrix[:, replaced]
        return design


def triangular_factor(design: Array, row_weights: Array | None = None) -> Array:
    """The square R with R'R = X' diag(row_weights) X, by QR. The design is never copied whole."""
    triangle = np.zeros((design.shape[1],) * 2)
    for rows in row_blocks(design) if design.size else ():
        block = design[rows] if row_weights is None else design[rows] * np.sqrt(row_weights[rows, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([block, triangle]), mode="r"))
    return triangle
