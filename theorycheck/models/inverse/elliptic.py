"""The forward map from v to an equation's measurements, where log c = Σ v_j ψ_j in the cosine basis."""

from functools import cached_property

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.models.forward import ForwardMap, PullBack
from theorycheck.models.inverse.cosines import cosines, frequencies
from theorycheck.models.inverse.equation import Equation

LARGEST_LOG = 12.0  # the domain is |log c| ≤ this: at greater contrasts a solve loses most of its digits


class EllipticMap(ForwardMap):
    def __init__(self, equation: Equation, dimension: int) -> None:
        self.equation, self.basis = equation, cosines(dimension, equation.elements.places)
        self.names = [f"cos({j}, {k})" for j, k in frequencies(dimension)]
        self.measurements, self.start = len(equation.readings[0]), np.zeros(dimension)
        self.entries = len(equation.free) * (equation.elements.band.offsets[-1] + 2 * len(equation.loads))

    def field_basis(self, places: Array) -> Array:
        """The field is log c."""
        return cosines(self.dimension, places)

    def linearise(self, points: Array) -> tuple[Array, PullBack]:
        equation, logs = self.equation, points @ self.basis
        inside = _in_domain(logs)
        # A batch is solved as one system, which a single infinite entry would spoil.
        coefficients = np.exp(np.where(inside, logs, 0.0))
        solution = equation.solve(coefficients)

        def pull_back(weights: Array) -> Array:
            adjoints = equation.adjoints(solution.factors, np.where(inside, weights, 0.0))
            gradients = (equation.sensitivity(adjoints, solution.states) * coefficients) @ self.basis.T
            return np.where(inside, gradients, np.nan)

        return np.where(inside, equation.measure(solution.states), np.nan), pull_back

    def expand(self, point: Array) -> _Expansion:
        if not _in_domain(point @ self.basis):
            raise InputError(f"the logarithm of the coefficient must stay between -{LARGEST_LOG:g} and {LARGEST_LOG:g}")
        return _Expansion(self, point)


def _in_domain(logs: Array) -> Array:
    return np.abs(logs).max(axis=-1, keepdims=True) <= LARGEST_LOG


class _Expansion:
    """Differentiating K(c) u = b gives K ∂_j u = -K'(c ψ_j) u. With the adjoint states, no second derivative of u
    needs a solve of its own.
    """

    def __init__(self, forward: EllipticMap, point: Array) -> None:
        self._forward, self._equation, self._band = forward, forward.equation, forward.equation.elements.band
        self._logs = point @ forward.basis
        self._coefficient = np.exp(self._logs)
        self._solution = self._equation.solve(self._coefficient[None])
        self.value: Array = self._equation.measure(self._solution.states)[0]

    @cached_property
    def _matrix_slopes(self) -> Array:
        """K'(c ψ_j)."""
        return self._equation.form.matrices(self._coefficient * self._forward.basis)

    @cached_property
    def _state_slopes(self) -> Array:
        """∂_j u, as [load, j, node]."""
        return self._solution.factors.solve(-self._band.multiply(self._matrix_slopes, self._solution.states))

    @cached_property
    def jacobian(self) -> Array:
        return self._equation.measure(self._state_slopes).T

    def curvature(self, weights: Array) -> Array:
        """-z'K'(c ψ_i ψ_j) u - z'K'(c ψ_i) ∂_j u - z'K'(c ψ_j) ∂_i u, for the adjoint states z."""
        basis, adjoints = self._forward.basis, self._equation.adjoints(self._solution.factors, weights[None])
        density = self._equation.sensitivity(adjoints, self._solution.states) * self._coefficient
        mixed = (self._band.multiply(self._matrix_slopes, adjoints) @ self._state_slopes.mT).sum(axis=0)
        return (basis * density) @ basis.T - mixed - mixed.T

    def increment(self, steps: Array) -> Array:
        return self._forward.in_batches(self._increment, steps)

    def _increment(self, steps: Array) -> Array:
        """K(c + d) δu = -K'(d) u gives the change itself, so that no two solutions are subtracted."""
        equation, solution, changes = self._equation, self._solution, steps @ self._forward.basis
        inside = _in_domain(self._logs + changes)
        added = equation.form.matrices(self._coefficient * np.expm1(np.where(inside, changes, 0.0)))
        factors = self._band.factorise(solution.matrices + added, equation.free)
        return np.where(inside, -equation.measure(factors.solve(self._band.multiply(added, solution.states))), np.nan)
