"""Hamiltonian Monte Carlo on a whitened posterior, for when importance weights cannot cover it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.fit.fitting import Fit

WARM_UP_ROUNDS, MOVES_PER_ROUND = 3, 10
TARGET_ACCEPTANCE = 0.8
MOST_STEPS = 50
DIVERGENT_ENERGY = 1000.0
# The chains are many and short. R-hat² is then about 1 + 1/m, for m independent draws in half a chain.
MOST_R_HAT, LEAST_EFFECTIVE_SIZE, MOST_DIVERGENT = 1.1, 400, 0.001


@dataclass(frozen=True, eq=False)
class State:
    """Whitened points, with the log-posterior's gradient and the fit's log-ratio h(±z) at each."""

    points: Array
    scores: Array
    log_ratio: Array  # the last axis is the sign

    def where(self, chosen: Array, other: "State") -> "State":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return State(*(np.where(chosen[:, None], mine, theirs) for mine, theirs in pairs))


@dataclass(frozen=True)
class Mixing:
    """The worst R-hat and effective size, of h and of the direction in which the chains spread most.

    `divergent` is the share of moves whose energy blew up.
    """

    r_hat: float
    effective_size: float
    divergent: float

    @classmethod
    def of(cls, chains: State, divergent: float, *, single_peaked: bool) -> "Mixing":
        """Divergences, and chains that differ in their spread, are the signs of a funnel. A single peak has none."""
        from arviz_stats.base import array_stats  # slow to import, and seldom needed

        summaries = np.array([chains.log_ratio[..., 0].T, _widest_coordinate(chains.points).T])
        with np.errstate(all="ignore"):
            r_hat = array_stats.rhat(summaries, method="z_scale" if single_peaked else "rank").max()
            return cls(float(r_hat), float(array_stats.ess(summaries).min()), 0.0 if single_peaked else divergent)

    @property
    def good(self) -> bool:
        return (
            self.r_hat < MOST_R_HAT and self.effective_size > LEAST_EFFECTIVE_SIZE and self.divergent < MOST_DIVERGENT
        )


def run_chains(fit: Fit, starts: Array, moves: int, rng: np.random.Generator) -> Iterator[tuple[State, Mixing]]:
    """A chain from each row of `starts`, in runs that double in length. All that went before a run is its warm-up.

    The arrays are indexed by move, then by chain.
    """
    state, step_size, duration = State(starts, fit.whitened_gradient(starts), fit.log_ratio(starts).T), 0.5, 1.0
    for _ in range(WARM_UP_ROUNDS):
        visited = []
        for _ in range(MOVES_PER_ROUND):
            state, acceptance, _ = _move(fit, state, step_size, duration, rng)
            step_size *= np.exp(acceptance - TARGET_ACCEPTANCE)
            visited.append(state.points)
        duration = float(_widest_coordinate(np.array(visited)).std())
    while True:
        states, divergent = [], 0.0
        for _ in range(moves):
            state, _, diverged = _move(fit, state, step_size, duration, rng)
            states.append(vars(state).values())
            divergent += diverged / moves
        chains = State(*map(np.array, zip(*states, strict=True)))
        mixing = Mixing.of(chains, divergent, single_peaked=fit.is_single_peaked)
        yield chains, mixing
        moves, duration = 2 * moves, float(_widest_coordinate(chains.points).std())
        if mixing.divergent >= MOST_DIVERGENT:
            step_size /= 2


def _move(
    fit: Fit, state: State, step_size: float, duration: float, rng: np.random.Generator
) -> tuple[State, float, float]:
    """Also returns the shares of the chains that moved, and that diverged. To leave the domain is not to diverge."""
    # Random lengths keep the paths from returning to where they began.
    steps = min(MOST_STEPS, int(np.ceil(rng.uniform(1, 2.5) * duration / step_size)))
    sizes = step_size * rng.uniform(0.6, 1.3, (len(state.points), 1))
    points, scores = state.points, state.scores
    momenta = first_momenta = rng.standard_normal(points.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(steps):
            momenta = momenta + sizes / 2 * scores
            points = points + sizes * momenta
            scores = fit.whitened_gradient(points)
            momenta = momenta + sizes / 2 * scores
        points = np.where(np.isfinite(row_dot(momenta, momenta))[:, None], points, state.points)
        proposed = State(points, scores, fit.log_ratio(points).T)
        errors = _energy(proposed, momenta) - _energy(state, first_momenta)
    accepted = errors < rng.standard_exponential(len(points))
    diverged = np.isfinite(errors) & (errors > DIVERGENT_ENERGY)
    return proposed.where(accepted, state), float(accepted.mean()), float(diverged.mean())


def _energy(state: State, momenta: Array) -> Array:
    return (row_dot(state.points, state.points) + row_dot(momenta, momenta)) / 2 - state.log_ratio[:, 0]


def _widest_coordinate(points: Array) -> Array:
    centred = points - points.mean(axis=(0, 1))
    flat = centred.reshape(-1, points.shape[-1])
    return centred @ np.linalg.eigh(flat.T @ flat)[1][:, -1]
