"""log E exp f for a function f of random noise, where exp f may be far too peaked for plain averaging.

Annealed importance sampling: each particle moves through the powers of exp f by itself, so the weights are independent
and their spread gives the error. With no moves it is a plain average.
"""

from typing import Protocol

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.stats.estimate import Estimate, with_influence

MOVES = 0, 32, 96, 288
PILOT = 128  # particles that try a number of moves
LEAST_EFFECTIVE_SIZE = 32  # with fewer even weights, their spread says little about the error
LEAST_SHARES = 1 / 5, 1 / 8, 1 / 8, 1 / 24  # the effective share of the weights that makes more moves needless
PATIENCE = 4  # once the pilot has passed, the share may fall by this factor
EFFORT = 3  # moves for each draw, beyond which only the least effective size is sought
MOST_ENTRIES = 2**21  # in the noise of one batch
ACCEPTANCE = 0.75
# Weights with a Pareto tail of shape k = 2/3 have k/(1 - k) times the largest one seen still to come.
UNSEEN = 2.0  # it joins the error


class Integrand(Protocol):
    """f of a standard normal row of `noise`, and of a uniform `label` that no move changes."""

    @property
    def dimension(self) -> int: ...

    def values(self, noise: Array, labels: Array) -> Array: ...

    def with_slopes(self, noise: Array, labels: Array) -> tuple[Array, Array]:
        """The values, and their gradients in the noise. An inexact gradient only slows the moves."""


def log_mean_exp(integrand: Integrand, draws: int, rng: np.random.Generator, *, tame: bool = False) -> Estimate:
    """With the fewest moves that even out the weights. NaN if none do.

    A `tame` integrand hides nothing from a plain sample, whose weights may then be less even.
    """
    angle, wanted = 0.5, max(draws / 4, LEAST_EFFECTIVE_SIZE)
    for moves, least_share in zip(MOVES, LEAST_SHARES, strict=True):
        if tame and not moves:
            least_share = min(LEAST_SHARES)
        most = EFFORT * draws // moves if moves else np.inf
        log_weights, count = np.empty(0), PILOT if moves else max(draws // 2, 2 * PILOT)
        while True:
            more, angle = _log_weights(
                integrand, min(count, MOST_ENTRIES // integrand.dimension + 1), moves, angle, rng
            )
            log_weights = np.concatenate([log_weights, more])
            size, total = _effective_size(log_weights), len(log_weights)
            # To start afresh whenever a large weight turns up would keep only the runs that missed them.
            if size < least_share * total / (PATIENCE if moves and total > PILOT else 1):
                break
            if size >= (wanted if total < most else LEAST_EFFECTIVE_SIZE) and total >= min(draws, most):
                return _estimate(log_weights)
            count = int(max(min(max(1.1 * total * wanted / size, draws), most) - total, PILOT / 2))
    return Estimate(np.nan, np.inf)


def _effective_size(log_weights: Array) -> float:
    return float(1 / np.sum(special.softmax(log_weights) ** 2)) if np.isfinite(log_weights.max()) else 0.0


def _estimate(log_weights: Array) -> Estimate:
    weights = np.exp(log_weights - log_weights.max())
    estimate = with_influence(log_weights.max() + np.log(weights.mean()), weights / weights.mean())
    squares = (weights - weights.mean()) ** 2
    # Satterthwaite's degrees of freedom: a few large weights may make up most of the variance.
    freedom = float(squares.sum() ** 2 / max(squares @ squares, 1e-300)) + 1
    return Estimate(estimate.value, float(np.hypot(estimate.stderr, UNSEEN / weights.sum())), freedom)


@np.errstate(all="ignore")
def _log_weights(
    integrand: Integrand, count: int, moves: int, angle: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """Of new particles, and the `angle` as the moves have tuned it.

    A move is one step of Hamiltonian dynamics. Its rotation keeps the normal law exactly, and the momentum is only
    partly refreshed, so that successive moves go on in one direction.
    """
    noise, labels = rng.standard_normal((count, integrand.dimension)), rng.random(count)
    if not moves:
        return np.nan_to_num(integrand.values(noise, labels), nan=-np.inf, neginf=-np.inf), angle
    values, slopes = integrand.with_slopes(noise, labels)
    momenta, powers = rng.standard_normal(noise.shape), np.linspace(0, 1, moves + 2)[1:] ** 1.5
    log_weights = powers[0] * values
    for power, rise in zip(powers[:-1], np.diff(powers), strict=True):
        kept = np.exp(-angle / 2)
        momenta = kept * momenta + np.sqrt(1 - kept**2) * rng.standard_normal(noise.shape)
        kicked = momenta + power * angle / 2 * slopes
        moved = np.cos(angle) * noise + np.sin(angle) * kicked
        new_values, new_slopes = integrand.with_slopes(moved, labels)
        new_momenta = np.cos(angle) * kicked - np.sin(angle) * noise + power * angle / 2 * new_slopes
        gain = power * (new_values - values) + _energy(noise, momenta) - _energy(moved, new_momenta)
        accepted = gain > -rng.standard_exponential(count)
        noise[accepted], values[accepted], slopes[accepted] = (
            moved[accepted],
            new_values[accepted],
            new_slopes[accepted],
        )
        momenta = np.where(accepted[:, None], new_momenta, -momenta)
        # Particles far below the rest will not count, and must not set the pace.
        leading = log_weights >= np.nanmedian(log_weights)
        angle = min(angle * np.exp((accepted[leading].mean() - ACCEPTANCE) / 2), np.pi / 2)
        log_weights += rise * values
    return np.nan_to_num(log_weights, nan=-np.inf, neginf=-np.inf), angle


def _energy(noise: Array, momenta: Array) -> Array:
    return (row_dot(noise, noise) + row_dot(momenta, momenta)) / 2
