"""The spherical Student law: the proposal for a whitened posterior.

Its tails are heavier than any log-concave posterior's, and the Gaussian density over its own is bounded. With p + 3
degrees of freedom it stays close to the Gaussian in every dimension.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.arrays import Array
from theorycheck.models.glm.sums import compiled_loops

BLOCK_ENTRIES = 2**19


@dataclass(frozen=True)
class Student:
    dimension: int
    compiled: bool = False  # the same draws sooner, for a caller that loads the compiled loops anyway

    @property
    def freedom(self) -> float:
        return self.dimension + 3.0

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        spread = np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1)))
        shape = count, self.dimension
        points = compiled_loops().standard_normal(rng, *shape) if self.compiled else rng.standard_normal(shape)
        points *= spread
        return points

    def log_density(self, squared_radius: Array) -> Array:
        """In units of the standard normal density at 0."""
        half_total, half_freedom = (self.freedom + self.dimension) / 2, self.freedom / 2
        constant = (
            special.gammaln(half_freedom) - special.gammaln(half_total) + self.dimension / 2 * np.log(half_freedom)
        )
        return -constant - half_total * np.log1p(squared_radius / self.freedom)

    def log_gaussian_ratio(self, squared_radius: Array) -> Array:
        """log of the standard normal density over this one."""
        return -self.log_density(squared_radius) - squared_radius / 2

    def mass_within(self, radius: Array) -> Array:
        return special.fdtr(self.dimension, self.freedom, radius**2 / self.dimension)

    def radius_holding(self, mass: Array) -> Array:
        return np.sqrt(self.dimension * special.fdtri(self.dimension, self.freedom, mass))


class StudentPoints:
    """Draws that can be gone through many times, a block at a time. Blocks after the first are kept only as seeds."""

    def __init__(self, law: Student, count: int, rng: np.random.Generator) -> None:
        self._law, self._count, self._size = law, count, max(BLOCK_ENTRIES // law.dimension, 1)
        self._first = law.draw(min(count, self._size), rng)
        self._seeds = {start: rng.integers(2**63) for start in range(self._size, count, self._size)}

    def __iter__(self) -> Iterator[tuple[slice, Array]]:
        """Each block, after its place among the draws."""
        yield slice(0, self._size), self._first
        for start, seed in self._seeds.items():
            stop = min(start + self._size, self._count)
            yield slice(start, stop), self._law.draw(stop - start, np.random.default_rng(seed))
