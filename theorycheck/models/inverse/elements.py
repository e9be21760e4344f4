"""Bilinear finite elements on the unit square. All use of scikit-fem is here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import skfem
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.models.inverse.banded import Band

CELL_ORDER = 3  # 2 × 2 Gauss points, which keep the elements' order of convergence
MEASUREMENT_ORDER = 7  # integrals against fixed functions are taken once, so they can be far more exact


@dataclass(frozen=True, eq=False)
class Form:
    """A bilinear form, as a linear function of its coefficient's values at the quadrature points."""

    assembly: sparse.csr_array
    nodes: int

    def matrices(self, coefficients: Array) -> Array:
        """One for each row of coefficients, stored as `Band` has them."""
        return (self.assembly @ coefficients.T).T.reshape(len(coefficients), -1, self.nodes)

    def transpose(self, pairs: Array) -> Array:
        """Derivatives in the matrices' entries, turned into derivatives in the coefficient."""
        return (self.assembly.T @ pairs.reshape(len(pairs), -1).T).T


@dataclass(frozen=True, eq=False)
class Quadrature:
    places: Array  # x and y, in two rows
    weights: sparse.csr_array  # [place, node]

    def integrate(self, functions: Array) -> Array:
        """The integral of each row of values against each node's shape function."""
        return functions @ self.weights


class Elements:
    """A mesh of `cells` × `cells` squares."""

    def __init__(self, cells: int) -> None:
        ticks = np.linspace(0, 1, cells + 1)
        self._mesh, self._element = skfem.MeshQuad.init_tensor(ticks, ticks), skfem.ElementQuad1()
        self._basis = skfem.CellBasis(self._mesh, self._element, intorder=CELL_ORDER)
        self.nodes: Array = self._basis.doflocs
        self.on_boundary = np.isin(np.arange(self._basis.N), self._mesh.boundary_nodes())
        self.places = _places(self._basis)
        corners = self._basis.element_dofs
        self.band = Band(np.unique(np.abs(corners[:, None] - corners)))

    @cached_property
    def mass(self) -> Form:
        """∫ c u w."""
        return self._form(np.array([[np.asarray(shape)] for (shape,) in self._basis.basis]))

    @cached_property
    def stiffness(self) -> Form:
        """∫ c ∇u·∇w."""
        return self._form(np.array([shape.grad for (shape,) in self._basis.basis]))

    @cached_property
    def interior(self) -> Quadrature:
        return _quadrature(skfem.CellBasis(self._mesh, self._element, intorder=MEASUREMENT_ORDER))

    @cached_property
    def boundary(self) -> Quadrature:
        return _quadrature(skfem.FacetBasis(self._mesh, self._element, intorder=MEASUREMENT_ORDER))

    def _form(self, shapes: Array) -> Form:
        """`shapes` is [corner, component, cell, point]. Assembly is done once, for all coefficients to come."""
        basis, nodes = self._basis, len(self.on_boundary)
        entries = np.einsum("adcq,bdcq,cq->abcq", shapes, shapes, basis.dx)
        corners, places = basis.element_dofs[..., None], np.arange(basis.dx.size).reshape(basis.dx.shape)
        rows, columns, places = np.broadcast_arrays(corners[:, None], corners, places)
        lower = rows >= columns
        stored = np.searchsorted(self.band.offsets, (rows - columns)[lower]) * nodes + columns[lower]
        shape = len(self.band.offsets) * nodes, basis.dx.size
        return Form(sparse.csr_array((entries[lower], (stored, places[lower])), shape), nodes)


def _places(basis: skfem.AbstractBasis) -> Array:
    return np.asarray(basis.global_coordinates()).reshape(2, -1)


def _quadrature(basis: skfem.AbstractBasis) -> Quadrature:
    weights = np.array([np.asarray(shape) * basis.dx for (shape,) in basis.basis])
    places, nodes = np.broadcast_arrays(np.arange(basis.dx.size).reshape(basis.dx.shape), basis.element_dofs[..., None])
    matrix = sparse.csr_array((weights.ravel(), (places.ravel(), nodes.ravel())), (basis.dx.size, basis.N))
    return Quadrature(_places(basis), matrix)
