"""A proposal for a whitened posterior that has mass far from its mode: a mixture of Student laws."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.distance.student import Student


@dataclass(frozen=True, eq=False)
class Component:
    """The law of ±(centre + t @ axes), for a spherical Student t. It is symmetric, since draws are used in pairs ±z."""

    centre: Array
    axes: Array

    @classmethod
    def sphere(cls, dimension: int, scale: float) -> Self:
        return cls(np.zeros(dimension), scale * np.eye(dimension))

    @classmethod
    def ridge(cls, point: Array) -> Self:
        """Stretched in one direction, as far as `point`."""
        length = np.linalg.norm(point)
        return cls(np.zeros(len(point)), np.eye(len(point)) + (length - 1) * np.outer(point, point) / length**2)

    @cached_property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.axes)[1])

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.axes)

    def standardised(self, points: Array) -> Array:
        return (points - self.centre) @ self._inverse

    def draw(self, pairs: int, rng: np.random.Generator) -> Array:
        return self.centre + Student(len(self.centre)).draw(pairs, rng) @ self.axes

    def log_density(self, points: Array) -> Array:
        """In the units of `Student.log_density`."""
        sides = [self.standardised(side) for side in ((points, -points) if self.centre.any() else (points,))]
        logs = [Student(len(self.centre)).log_density(row_dot(side, side)) for side in sides]
        return np.logaddexp.reduce(logs) - np.log(len(sides)) - self.log_volume


@dataclass(frozen=True, eq=False)
class Mixture:
    components: Sequence[Component]
    weights: Array

    def moved(self, origin: Array, axes: Array) -> Mixture:
        """In other coordinates, where its own have this origin and these axes. Half its draws go to their centre."""
        components = [Component(origin + each.centre @ axes, each.axes @ axes) for each in self.components]
        return Mixture([Component.sphere(len(origin), 1.0), *components], np.append(1.0, self.weights) / 2)

    def draw(self, pairs: int, rng: np.random.Generator) -> Array:
        """In random order, so that any groups of them are alike."""
        counts = rng.multinomial(pairs, self.weights)
        parts = [component.draw(count, rng) for component, count in zip(self.components, counts, strict=True)]
        return rng.permutation(np.concatenate(parts))

    def log_density(self, points: Array) -> Array:
        logs = [component.log_density(points) for component in self.components]
        return special.logsumexp(logs, axis=0, b=self.weights[:, None])
