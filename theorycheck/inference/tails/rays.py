"""Random directions that favour where a posterior's tail lies, with their density on the sphere."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot, unit_rows

TINY = 1e-150


@dataclass(frozen=True, eq=False, kw_only=True)
class Cones:
    """Around each of the unit `axes`, directions whose slant is normal: the log of the cotangent of their angle to it.

    Each has its share of all directions, and the rest are uniform.
    """

    axes: Array
    means: Array
    sds: Array
    shares: Array

    @classmethod
    def none(cls, dimension: int) -> Self:
        return cls(axes=np.empty((0, dimension)), means=np.empty(0), sds=np.empty(0), shares=np.empty(0))


def slanted(noise: Array, axes: Array, slants: Array) -> Array:
    """The part of the noise across each axis, with as much along it as gives that slant."""
    across = noise - row_dot(noise, axes)[..., None] * axes
    return across + (np.sqrt(row_dot(across, across)) * np.exp(slants))[..., None] * axes


def log_uniform_density(slants: Array, dimension: int) -> Array:
    """That of the slant of a uniform direction, whose squared cosine has a beta law."""
    return np.log(2) + slants - dimension / 2 * np.logaddexp(0, 2 * slants) - special.betaln(1 / 2, (dimension - 1) / 2)


@dataclass(frozen=True, eq=False)
class Rays:
    """Directions from the `cones`, squeezed as a Gaussian vector is by its diagonal `precisions`."""

    precisions: Array
    cones: Cones

    def squeezed(self, vectors: Array) -> tuple[Array, Array]:
        """Unit vectors, and the log of the factor by which squeezing raises their density."""
        rays = unit_rows(vectors / np.sqrt(self.precisions))
        return rays, (np.log(self.precisions).sum() - len(self.precisions) * np.log(rays**2 @ self.precisions)) / 2

    def from_noise(self, noise: Array, labels: Array) -> tuple[Array, Array, Callable[[Array], Array]]:
        """Unit vectors, and the log of their density over the uniform one.

        Each comes from a uniform label, and from a standard normal row with one entry more than a ray. Also returns a
        function that takes the gradients of some g at the rays to those of g less that log-density, in the noise.
        """
        cones, dimension = self.cones, len(self.precisions)
        chosen = np.searchsorted(np.cumsum(cones.shares), labels)
        axes = np.vstack([cones.axes, np.zeros(dimension)])[chosen]
        sds = np.append(cones.sds, 0.0)[chosen]
        slants = np.append(cones.means, 0.0)[chosen] + sds * noise[:, -1]
        vectors = slanted(noise[:, :-1], axes, slants)
        rays, log_squeeze = self.squeezed(vectors)
        log_mixture, mixture_slopes = self._mixture(vectors)

        def in_noise(gradients: Array) -> Array:
            form = (rays**2 @ self.precisions)[:, None]
            slopes = gradients + dimension * self.precisions * rays / form
            slopes -= row_dot(slopes, rays)[:, None] * rays
            slopes *= np.sqrt(form / row_dot(vectors, vectors)[:, None] / self.precisions)
            slopes -= mixture_slopes()
            along, height = row_dot(slopes, axes), row_dot(vectors, axes)
            across = unit_rows(vectors - height[:, None] * axes)
            in_vector = slopes + along[:, None] * (np.exp(slants)[:, None] * across - axes)
            return np.column_stack([in_vector, along * height * sds])

        return rays, log_squeeze + log_mixture, in_noise

    def _mixture(self, vectors: Array) -> tuple[Array | float, Callable[[], Array | float]]:
        """The log-density of these vectors' directions before squeezing, and a function for its gradient."""
        cones, dimension = self.cones, len(self.precisions)
        if not len(cones.axes):
            return 0.0, lambda: 0.0
        cosines = (directions := unit_rows(vectors)) @ cones.axes.T
        squared_sines = np.maximum(1 - cosines**2, TINY)
        slants = np.log(np.maximum(cosines**2, TINY) / squared_sines) / 2
        scores = (slants - cones.means) / cones.sds
        heights = np.log(cones.shares / cones.sds / np.sqrt(2 * np.pi))
        terms = heights - scores**2 / 2 - log_uniform_density(slants, dimension)
        largest = np.maximum(terms.max(axis=1), 0.0)
        terms = np.exp(terms - largest[:, None])
        totals = terms.sum(axis=1) + (1 - cones.shares.sum()) * np.exp(-largest)

        def slopes() -> Array:
            pulls = terms / totals[:, None] * (dimension * cosines**2 - 1 - scores / cones.sds) / squared_sines
            across = pulls / np.where(cosines == 0, 1.0, cosines) @ cones.axes - pulls.sum(axis=1)[:, None] * directions
            return across / np.sqrt(row_dot(vectors, vectors))[:, None]

        return largest + np.log(totals), slopes
