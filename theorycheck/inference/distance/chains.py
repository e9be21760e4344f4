"""Hamiltonian Monte Carlo on a whitened posterior, for when importance weights cannot cover it."""

from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.fit.fitting import Fit

WARM_UP_ROUNDS, MOVES_PER_ROUND = 3, 10
TARGET_ACCEPTANCE = 0.8
MOST_STEPS = 50
MOST_BETWEEN_CHAINS = 0.3  # of the variance: each chain must hold a few independent draws


@dataclass(frozen=True, eq=False)
class State:
    """Whitened points, with the log-posterior's gradient and the fit's log-ratio h(±z) at each."""

    points: Array
    scores: Array
    log_ratio: Array  # the last axis is the sign

    def where(self, chosen: Array, other: "State") -> "State":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return State(*(np.where(chosen[:, None], mine, theirs) for mine, theirs in pairs))


def run_chains(fit: Fit, starts: Array, moves: int, rng: np.random.Generator) -> State:
    """A chain from each row of `starts`. The arrays are indexed by move, then by chain; the warm-up is left out."""
    state, step_size, duration = State(starts, fit.whitened_gradient(starts), fit.log_ratio(starts).T), 0.5, 1.0
    for _ in range(WARM_UP_ROUNDS):
        visited = []
        for _ in range(MOVES_PER_ROUND):
            state, acceptance = _move(fit, state, step_size, duration, rng)
            step_size *= np.exp(acceptance - TARGET_ACCEPTANCE)
            visited.append(state.points)
        duration = float(_widest_coordinate(np.array(visited)).std())
    states = []
    for _ in range(moves):
        state, _ = _move(fit, state, step_size, duration, rng)
        states.append(vars(state).values())
    return State(*map(np.array, zip(*states, strict=True)))


def have_mixed(chains: State) -> bool:
    """Whether the chains agree on h and on the direction in which they spread most."""
    summaries = chains.log_ratio[..., 0], _widest_coordinate(chains.points)
    return all(each.mean(axis=0).var() < MOST_BETWEEN_CHAINS * each.var() for each in summaries)


def _move(fit: Fit, state: State, step_size: float, duration: float, rng: np.random.Generator) -> tuple[State, float]:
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
        accepted = _energy(proposed, momenta) - _energy(state, first_momenta) < rng.standard_exponential(len(points))
    return proposed.where(accepted, state), float(accepted.mean())


def _energy(state: State, momenta: Array) -> Array:
    return (row_dot(state.points, state.points) + row_dot(momenta, momenta)) / 2 - state.log_ratio[:, 0]


def _widest_coordinate(points: Array) -> Array:
    centred = points - points.mean(axis=(0, 1))
    flat = centred.reshape(-1, points.shape[-1])
    return centred @ np.linalg.eigh(flat.T @ flat)[1][:, -1]
