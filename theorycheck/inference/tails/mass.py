"""The posterior mass on one side of an ellipsoid, as a mean over rays from the mode and distances along them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.distance.student import Student
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.tails.rays import Rays

OVERSHOOT_SHAPE = 2.0  # the Pareto tail of the distance beyond the boundary
STEP = 1e-6  # of a finite difference


@dataclass(frozen=True, eq=False, kw_only=True)
class Side:
    """Of the ellipsoid Σ share_j z_j² = radius², in whitened coordinates along its `axes`."""

    fit: Fit
    radius: float
    shares: Array
    axes: Array
    outside: bool

    def boundary(self, rays: Array) -> Array:
        """The distance to it along unit vectors."""
        return self.radius / np.sqrt(rays**2 @ self.shares)

    def log_ratio(self, points: Array) -> Array:
        """h(±z), the log of the posterior over its Gaussian."""
        return self.fit.log_ratio(points @ self.axes.T)

    @np.errstate(over="ignore", invalid="ignore")
    def slopes(self, points: Array) -> Array:
        """The gradient of h, or zero where it is not finite."""
        gradients = self.fit.whitened_gradient(points @ self.axes.T) @ self.axes + points
        return np.where(np.isfinite(row_dot(gradients, gradients))[:, None], gradients, 0.0)

    def log_weights(self, rays: Array, noise: Array) -> tuple[Array, Callable[[], tuple[Array, Array]]]:
        """Of a point on each uniform ray, with its mirror image, at a distance made from standard normal `noise`.

        Also returns a function for their gradients, in the noise and in the rays.
        """
        place, dimension = _place_outside if self.outside else _place_inside, len(self.shares)
        boundary = self.boundary(rays)
        distance, log_radial_weight = place(dimension, boundary, noise)
        ahead, behind = self.log_ratio(points := distance[:, None] * rays)

        def slopes() -> tuple[Array, Array]:
            signs = np.where(ahead >= behind, 1.0, -1.0)[:, None]  # the larger image stands for both
            gradients = signs * self.slopes(signs * points)
            moved, weights = place(dimension, np.outer([1 + STEP, 1], boundary), np.add.outer([0, STEP], noise))
            changes = row_dot(gradients, rays) * (moved - distance) + weights - log_radial_weight
            in_log_boundary, in_noise = changes / STEP
            shrinking = self.shares * rays * (in_log_boundary * (boundary / self.radius) ** 2)[:, None]
            return in_noise, distance[:, None] * gradients - shrinking

        return np.logaddexp(ahead, behind) + log_radial_weight, slopes


@dataclass(frozen=True, eq=False)
class Mass:
    """The integrand of that mean. The first entry of its noise places the point, and the rest make the ray."""

    side: Side
    rays: Rays

    @property
    def dimension(self) -> int:
        return len(self.side.shares) + 2

    def values(self, noise: Array, labels: Array) -> Array:
        rays, log_density, _ = self.rays.from_noise(noise[:, 1:], labels)
        return self.side.log_weights(rays, noise[:, 0])[0] - log_density

    def with_slopes(self, noise: Array, labels: Array) -> tuple[Array, Array]:
        rays, log_density, in_noise = self.rays.from_noise(noise[:, 1:], labels)
        log_weights, slopes = self.side.log_weights(rays, noise[:, 0])
        in_distance, in_rays = slopes()
        gradients = np.column_stack([in_distance, in_noise(in_rays)])
        return log_weights - log_density, np.where(np.isfinite(gradients), gradients, 0.0)


def _place_outside(dimension: int, boundary: Array, noise: Array) -> tuple[Array, Array]:
    """A distance beyond the boundary, and the log of its χ density over the density that it was drawn from."""
    gap = boundary - np.sqrt(dimension)
    scale = OVERSHOOT_SHAPE * np.exp(-np.arcsinh(gap / 2))  # 1/gap in the far tail, |gap| well inside the bulk
    log_stretch = -special.log_ndtr(-noise) / OVERSHOOT_SHAPE
    distance = boundary + scale * np.expm1(log_stretch)
    log_drawn = np.log(OVERSHOOT_SHAPE / scale) - (OVERSHOOT_SHAPE + 1) * log_stretch
    log_chi_constant = (dimension / 2 - 1) * np.log(2) + special.gammaln(dimension / 2)
    return distance, (dimension - 1) * np.log(distance) - distance**2 / 2 - log_chi_constant - log_drawn


def _place_inside(dimension: int, boundary: Array, noise: Array) -> tuple[Array, Array]:
    """As `_place_outside`, from the Student law cut off at the boundary."""
    proposal = Student(dimension)
    mass = proposal.mass_within(boundary)
    distance = proposal.radius_holding(mass * special.ndtr(noise))
    with np.errstate(divide="ignore"):
        return distance, np.log(mass) + proposal.log_gaussian_ratio(distance**2)
