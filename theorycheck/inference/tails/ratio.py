"""log ρ: the posterior mass outside the ellipsoid ‖D(v - mode)‖ ≤ r, over the mass inside.

ρ is often far too small for any draw to land outside. So each mass is an integral along random rays from the mode,
with the distance along the ray drawn on the right side of the boundary.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from scipy import special

from theorycheck.arrays import Array, Seed, row_dot, unit_rows
from theorycheck.errors import InputError
from theorycheck.inference.distance.student import Student
from theorycheck.inference.fit.fitting import Fit
from theorycheck.inference.sphere import climb
from theorycheck.inference.tails.rays import Rays
from theorycheck.inference.tails.tempering import log_mean_exp
from theorycheck.stats.estimate import Estimate

OVERSHOOT_SHAPE = 2.0  # the Pareto tail of the distance beyond the boundary
NOTABLE_GAIN = 1.0  # in h
CLIMB_STEPS = 12
SAME_DIRECTION = 0.95  # a cosine


def log_tail_ratio(
    fit: Fit, radius: float, *, norm: Literal["D", "D_G"] = "D", draws: int = 16000, rng: Seed = None
) -> Estimate:
    """Estimate the log odds that the posterior lies beyond a radius around its mode.

    It integrates along random rays, so it reaches values such as -400. Where the tail is far from Gaussian it moves the
    rays by tempering to the directions that hold the mass, at 20 to 200 times the cost. With dozens of such directions
    it can be a few tenths too low, which is more than its standard error.

    Parameters
    ----------
    fit
        The posterior.
    radius, norm
        The tail is where ‖D(v - mode)‖ exceeds the radius. D² is the information at the mode; "D_G" adds the prior's.
    draws
        Values of the log-posterior, where the tail is nearly Gaussian.
    rng
        A seed or a numpy generator.

    Returns
    -------
    Estimate
        NaN if tempering fails.

    Examples
    --------
    A Gaussian in two dimensions has the mass exp(-r²/2) beyond r:

    >>> fit = tc.fit(tc.GLM(np.eye(2), "gaussian"), [0.0, 0.0])
    >>> round(tc.log_tail_ratio(fit, 20.0, rng=0).value)
    -200
    """
    if not 0 < radius < np.inf:
        raise InputError(f"radius is {radius}, but must be positive and finite")
    if draws < 1:
        raise InputError(f"draws is {draws}, but must be positive")
    if norm not in {"D", "D_G"}:
        raise InputError(f"norm is {norm!r}, but must be 'D' or 'D_G'")
    # In whitened coordinates along these axes, the squared norm is Σ share_j z_j².
    shares, axes = np.linalg.eigh(fit.metric.whiten_form(fit.precision if norm == "D_G" else fit.information))
    shares = np.maximum(shares, 0.0)
    if not shares.any():
        raise InputError("the data carry no information, so the ellipsoid is the whole space")
    tilt, generator = _saddle_point(shares, radius), np.random.default_rng(rng)

    def log_mass(side: Rays, place: Callable[[Array, Array], tuple[Array, Array]]) -> Estimate:
        def log_weight(noise: Array) -> Array:
            rays, log_ray_density = side.from_noise(noise[:, 1:])
            distance, log_radial_weight = place(radius / np.sqrt(rays**2 @ shares), noise[:, 0])
            both_ways = np.logaddexp(*fit.log_ratio(distance[:, None] * rays @ axes.T))
            return both_ways + log_radial_weight - log_ray_density

        return log_mean_exp(log_weight, side.noise_dimension + 1, int(draws) // 4, generator)

    def on_boundary(rays: Array) -> Array:
        return radius * rays / np.sqrt(rays**2 @ shares)[:, None] @ axes.T

    outward, inward = 1 - max(tilt, 0.0) * shares, 1 - min(tilt, 0.0) * shares
    scouts = unit_rows(generator.standard_normal((max(int(draws) // 64, 32), len(shares))) / np.sqrt(outward))
    long_directions = _long_directions(fit, scouts @ axes.T, lambda rays: on_boundary(rays @ axes)) @ axes
    outside = log_mass(Rays(outward, long_directions), partial(_place_outside, len(shares)))
    inside = log_mass(Rays(inward, long_directions), partial(_place_inside, len(shares)))
    stderr = float(np.hypot(outside.stderr, inside.stderr))
    return Estimate(outside.value - inside.value, stderr, outside.degrees_of_freedom)


def _long_directions(fit: Fit, scouts: Array, on_boundary: Callable[[Array], Array]) -> Array:
    """Whitened directions in which the posterior, at the boundary, is far above its Gaussian.

    Among many dimensions such a direction has a cone too narrow for random rays to hit, and may hold the whole tail.
    """

    def uphill(rays: Array) -> Array:
        points = on_boundary(rays)
        with np.errstate(over="ignore", invalid="ignore"):
            gradients = fit.whitened_gradient(points) + points
            return np.where(np.isfinite(row_dot(gradients, gradients))[:, None], gradients, 0.0)

    gains = fit.log_ratio(on_boundary(scouts)).ravel()
    best = np.argsort(-gains)[: len(scouts) // 4]
    if gains[best[0]] < NOTABLE_GAIN:
        return scouts[:0]
    found = climb(uphill, np.vstack([scouts, -scouts])[best], CLIMB_STEPS)
    return found[~np.triu(np.abs(found @ found.T) > SAME_DIRECTION, 1).any(axis=0)]


def _saddle_point(shares: Array, radius: float) -> float:
    """The tilt s under which the Gaussian N(0, 1/(1 - s share_j)) has E ‖Du‖² = radius².

    Its directions are those in which the boundary is cheapest to reach: only a few, where p ≫ p_G.
    """
    low, high = -len(shares) / radius**2, 1 / shares.max()
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if np.sum(shares / (1 - middle * shares)) < radius**2 else (low, middle)
    return low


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
