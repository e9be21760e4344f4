"""Batches of symmetric matrices with a few diagonals, as a regular mesh gives them.

A batch of matrices is an array [matrix, diagonal, node], whose entry [., d, i] lies in row i + offsets[d] and column i.
A batch of vectors is an array [load, matrix, node]. Either may have one entry for all matrices.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from theorycheck.arrays import Array


@dataclass(frozen=True, eq=False)
class Cholesky:
    factor: Array  # in LAPACK's band storage
    free: Array

    def solve(self, loads: Array) -> Array:
        """The solutions that vanish on the fixed nodes, whose loads are ignored."""
        columns = (loads * self.free).reshape(-1, self.factor.shape[1]).T
        solutions, _ = lapack.dpbtrs(self.factor, columns, lower=True, overwrite_b=True)
        return solutions.T.reshape(loads.shape)


@dataclass(frozen=True, eq=False)
class Band:
    offsets: Array  # of the main diagonal, and of those below it that are not empty

    def multiply(self, matrices: Array, vectors: Array) -> Array:
        products = matrices[:, 0] * vectors
        for diagonal, offset in enumerate(self.offsets[1:], start=1):
            entries = matrices[:, diagonal, :-offset]
            products[..., offset:] += entries * vectors[..., :-offset]
            products[..., :-offset] += entries * vectors[..., offset:]
        return products

    def pair(self, left: Array, right: Array) -> Array:
        """The derivative of Σ left' K right, summed over loads, in each stored entry of K."""
        pairs = np.zeros((left.shape[1], len(self.offsets), left.shape[2]))
        pairs[:, 0] = np.einsum("lmi,lmi->mi", left, right)
        for diagonal, offset in enumerate(self.offsets[1:], start=1):
            for lower, upper in (left, right), (right, left):
                pairs[:, diagonal, :-offset] += np.einsum("lmi,lmi->mi", lower[..., offset:], upper[..., :-offset])
        return pairs

    def factorise(self, matrices: Array, free: Array) -> Cholesky:
        """Of the rows and columns where `free` is true.

        Set along the diagonal of one long matrix, the batch keeps its bandwidth, and so costs a single call.
        """
        count, _, nodes = matrices.shape
        storage = np.zeros((count, nodes, self.offsets[-1] + 1))
        for diagonal, offset in enumerate(self.offsets):
            end = nodes - offset
            storage[:, :end, offset] = matrices[:, diagonal, :end] * (free[:end] & free[offset:])
        storage[:, ~free, 0] = 1.0
        factor, failed = lapack.dpbtrf(storage.reshape(count * nodes, -1).T, lower=True, overwrite_ab=True)
        if failed:
            raise np.linalg.LinAlgError("a finite element matrix is not positive definite")
        return Cholesky(factor, free)
