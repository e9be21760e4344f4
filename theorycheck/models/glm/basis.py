"""Well-conditioned coordinates for a design X, from its QR factor.

A column that the earlier ones nearly explain, such as a timestamp or the cube of a year, is replaced by its residual on
them. One that they explain up to rounding is aliased, and is dropped. The others are left alone, zeros and all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from theorycheck.arrays import Array
from theorycheck.models.glm.sums import row_blocks, scaled_rows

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
        triangle, matrix = np.zeros((len(kept),) * 2), np.eye(len(kept))
        triangle[: len(factor)] = np.linalg.qr(factor[:, kept], mode="r")
        place, working_lengths = _first_suspect(triangle, lengths[kept]), lengths.copy()
        while place < len(kept):
            combination = np.append(
                -linalg.solve_triangular(triangle[:place, :place], triangle[:place, place], check_finite=False), 1.0
            )
            terms = np.abs(combination) * lengths[kept[: place + 1]]
            residual = abs(triangle[place, place]) / np.linalg.norm(terms)
            if residual < ALIASED:
                dependent[kept[: place + 1][terms > 1e-6 * terms[-1]]] = True
                triangle = linalg.qr_delete(np.eye(len(triangle)), triangle, place, which="col")[1]
                kept = np.delete(kept, place)
                continue
            # Terms that cancel only within a column that is replaced already, such as a timestamp, do no more harm.
            if residual < ILL_CONDITIONED:
                in_working = linalg.solve_triangular(matrix[: place + 1, : place + 1], combination, check_finite=False)
                if abs(triangle[place, place]) < ILL_CONDITIONED * np.linalg.norm(
                    in_working * working_lengths[kept[: place + 1]]
                ):
                    matrix[: place + 1, place], working_lengths[kept[place]] = combination, abs(triangle[place, place])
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
        if sparse.issparse(X):
            return sparse.csr_array(X[:, self.kept] @ sparse.csr_array(self.matrix))
        design = X.take(self.kept, axis=1)
        design[:, replaced] = design @ self.matrix[:, replaced]
        return design


def _first_suspect(triangle: Array, lengths: Array) -> int:
    """The first column that the earlier ones nearly explain, or else the number of columns. It spares the loop."""
    sizes = np.abs(np.diag(triangle))
    count = int(np.argmin(np.append(sizes > ILL_CONDITIONED * lengths, False)))
    with np.errstate(all="ignore"):
        inverse = linalg.lapack.dtrtri(triangle[:count, :count])[0] if count else np.zeros((0, 0))
        sound = np.linalg.norm(inverse * lengths[:count, None], axis=0) < 1 / ILL_CONDITIONED
    return max(int(np.argmin(np.append(sound, False))), 1)


def disjoint_columns(X: Array) -> Array:
    """The longest run of a sparse design's columns in which no two share a row: as a rule, its largest factor."""
    present = sparse.csr_array(X != 0, dtype=float)
    rows, earlier = sparse.tril(present.T @ present, -1).nonzero()
    places = np.arange(X.shape[1])
    firsts = np.where(present.sum(axis=0) > 0, 0, places + 1)  # of the runs that end at each column
    np.maximum.at(firsts, rows, earlier + 1)
    firsts = np.maximum.accumulate(firsts)
    last = np.argmax(places - firsts)
    return places[firsts[last] : last + 1]


def gram_root(design: Array, row_weights: Array | None = None) -> Array:
    """A square R with R'R = X' diag(row_weights) X. In a sparse design, disjoint columns are orthogonal already."""
    if not sparse.issparse(design):
        return triangular_factor(design, row_weights)
    design = sparse.csr_array(design if row_weights is None else scaled_rows(design, np.sqrt(row_weights)))
    inner, root = disjoint_columns(design), np.zeros((design.shape[1],) * 2)
    outer, levels = np.setdiff1d(np.arange(len(root)), inner), design[:, inner]
    lengths, border = np.sqrt((levels * levels).sum(axis=0)), design[:, outer]
    projections = sparse.csr_array(levels.T @ border).toarray() / lengths[:, None]
    slopes, triangle = projections / lengths[:, None], np.zeros((len(outer),) * 2)
    for rows in row_blocks(border) if len(outer) else ():
        triangle = triangular_factor(np.vstack([border[rows] - levels[rows] @ slopes, triangle]))
    root[inner, inner], root[np.ix_(inner, outer)], root[np.ix_(outer, outer)] = lengths, projections, triangle
    return root


def triangular_factor(design: Array, row_weights: Array | None = None) -> Array:
    """The square R with R'R = X' diag(row_weights) X, by QR. The design is never copied whole."""
    triangle = np.zeros((design.shape[1],) * 2)
    for rows in row_blocks(design) if design.size else ():
        block = design[rows] if row_weights is None else design[rows] * np.sqrt(row_weights[rows, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([block, triangle]), mode="r"))
    return triangle
