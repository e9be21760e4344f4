"""Hamiltonian Monte Carlo on a whitened posterior, for when importance weights cannot cover it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg
lazy from arviz_stats.base import array_stats

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric

LEAST_ROUNDS, MOST_ROUNDS = 2, 12  # of the warm-up, which goes on while the chains drift
MOVES_PER_ROUND, POINTS_PER_DIMENSION = 10, 8  # at least
MOST_LEARNT = 200  # dimensions of a single peak. With more, the fit's own metric is tried first
RIDGE = 0.01  # keeps the metric as it is in directions that a round has not explored
TARGET_ACCEPTANCE, DIVERGENCE_COST = 0.8, 20.0
TRIAL_MOVES, MOST_TRIALS = 60, 3
MOST_STEPS, SHORT_SHARE = 64, 0.1
DIVERGENT_ENERGY = 1000.0
# The chains are many and short. R-hat² is then about 1 + 1/m, for m independent draws in half a chain.
MOST_R_HAT, LEAST_EFFECTIVE_SIZE, MOST_DIVERGENT = 1.1, 400, 0.001


@dataclass(frozen=True, eq=False)
class State:
    """Whitened points, with the log-posterior's gradient and the fit's log-ratio h(±z) at each."""

    points: Array
    scores: Array
    log_ratio: Array  # the last axis is the sign

    @classmethod
    def stack(cls, states: list[State]) -> State:
        return cls(*map(np.array, zip(*(vars(state).values() for state in states), strict=True)))

    def where(self, chosen: Array, other: State) -> State:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return State(*(np.where(chosen[:, None], mine, theirs) for mine, theirs in pairs))


@dataclass(frozen=True)
class Mixing:
    """The worst R-hat and effective size, of h, the widest direction and the slowest parameter.

    `divergent` is the share of moves whose energy blew up.
    """

    r_hat: float
    effective_size: float
    divergent: float

    @classmethod
    def of(
        cls, chains: State, divergent: float, *, single_peaked: bool, parameters: Callable[[Array], Array] = np.asarray
    ) -> Mixing:
        """Divergences, and chains that differ in their spread, are the signs of a funnel. A single peak has none."""
        with np.errstate(all="ignore"):
            slowest = _slowest_coordinate(parameters(chains.points))
            summaries = np.array([chains.log_ratio[..., 0].T, _widest_coordinate(chains.points).T, slowest.T])
            r_hat = array_stats.rhat(summaries, method="z_scale" if single_peaked else "rank").max()
            return cls(float(r_hat), float(array_stats.ess(summaries).min()), 0.0 if single_peaked else divergent)

    @property
    def good(self) -> bool:
        return (
            self.r_hat < MOST_R_HAT and self.effective_size > LEAST_EFFECTIVE_SIZE and self.divergent < MOST_DIVERGENT
        )


@dataclass(frozen=True, eq=False)
class _Tuning:
    """`metric` whitens the posterior better than the fit does. The step and the duration of a move are in its sds.

    Without one, the posterior is taken to be near the fit's Gaussian.
    """

    metric: Metric | None
    step_size: float
    duration: float
    most_step_size: float = np.inf

    @cached_property
    def covariance(self) -> Array:
        assert self.metric is not None
        return self.metric.axes.T @ self.metric.axes

    def velocities(self, momenta: Array) -> Array:
        return momenta if self.metric is None else momenta @ self.covariance

    def kicks(self, points: Array, scores: Array) -> Array:
        """The part of the force that `drift` leaves out."""
        return scores + points if self.metric is None else scores

    def drift(self, points: Array, momenta: Array, velocities: Array, sizes: Array) -> tuple[Array, Array]:
        """Under the Gaussian's force the path is a circle. To follow it exactly allows long steps at any p."""
        if self.metric is None:
            return np.cos(sizes) * points + np.sin(sizes) * momenta, np.cos(sizes) * momenta - np.sin(sizes) * points
        return points + sizes * velocities, momenta

    def learnt_from(self, visited: State) -> _Tuning:
        """The covariance halfway between that of the points and the inverse of that of the scores.

        For a Gaussian it is exact however few and however correlated the points are.
        """
        last = self.metric or Metric.of(np.eye(visited.points.shape[-1]))
        points, scores = last.whiten(_centred(visited.points)), last.whiten_gradient(_centred(visited.scores))
        spread, stiffness = (each.T @ each / len(each) + RIDGE * np.eye(each.shape[1]) for each in (points, scores))
        try:
            outer = Metric.of(stiffness)
        except np.linalg.LinAlgError:
            return self
        sizes, directions = np.linalg.eigh(outer.root @ spread @ outer.root.T)
        sds = np.maximum(sizes, RIDGE**2)[:, None] ** 0.25
        metric = Metric(directions.T / sds @ outer.root @ last.root, directions.T * sds @ outer.axes @ last.axes)
        return replace(self, metric=metric, duration=float(sds.max()))


def run_chains(fit: Fit, starts: Array, moves: int, rng: np.random.Generator) -> Iterator[tuple[State, Mixing]]:
    """A chain from each row of `starts`, in runs that double in length. All that went before a run is its warm-up.

    The arrays are indexed by move, then by chain.
    """
    state = State(starts, fit.whitened_gradient(starts), fit.log_ratio(starts).T)
    tuning = _Tuning(Metric.of(np.eye(starts.shape[1])), step_size=0.5, duration=1.0)
    length = max(MOVES_PER_ROUND, POINTS_PER_DIMENSION * starts.shape[1] // len(starts), moves // 20)
    if fit.is_single_peaked and starts.shape[1] > MOST_LEARNT:
        tuning, length = replace(tuning, metric=None, most_step_size=1.0), MOVES_PER_ROUND // 3
    for done in range(1, MOST_ROUNDS + 1):
        before = _energy(state)
        state, visited, tuning = _warm_up(fit, state, tuning, length, rng)
        tuning = tuning.learnt_from(visited) if tuning.metric else tuning
        if done >= LEAST_ROUNDS and abs(np.median(_energy(state) - before)) < np.std(_energy(state)) / 2:
            break
    # Divergences would waste a long run, so short ones find its step first.
    for _ in range(MOST_TRIALS if moves > 2 * TRIAL_MOVES and not fit.is_single_peaked else 0):
        state, chains, divergent = _run(fit, state, tuning, TRIAL_MOVES, rng)
        if divergent < MOST_DIVERGENT / 2:
            tuning = replace(tuning, most_step_size=tuning.step_size)
            break
        tuning = replace(
            tuning.learnt_from(chains), step_size=tuning.step_size / 2, most_step_size=tuning.step_size / 2
        )
    while True:
        state, _, tuning = _warm_up(fit, state, tuning, min(length, MOVES_PER_ROUND), rng)
        state, chains, divergent = _run(fit, state, tuning, moves, rng)
        mixing = Mixing.of(chains, divergent, single_peaked=fit.is_single_peaked, parameters=fit.metric.unwhiten)
        yield chains, mixing
        moves, tuning = 2 * moves, tuning.learnt_from(chains)
        if mixing.divergent >= MOST_DIVERGENT:
            tuning = replace(tuning, most_step_size=tuning.step_size / 2)


def _run(fit: Fit, state: State, tuning: _Tuning, moves: int, rng: np.random.Generator) -> tuple[State, State, float]:
    """Returns the last state, all that were visited, and the share of moves that diverged."""
    states, divergent = [], 0.0
    for _ in range(moves):
        state, _, diverged = _move(fit, state, tuning, rng)
        states.append(state)
        divergent += diverged / moves
    return state, State.stack(states), divergent


def _warm_up(
    fit: Fit, state: State, tuning: _Tuning, moves: int, rng: np.random.Generator
) -> tuple[State, State, _Tuning]:
    """Tunes the step. Returns the last state, and all that were visited."""
    states = []
    for _ in range(moves):
        state, acceptance, diverged = _move(fit, state, tuning, rng)
        change = max(acceptance - TARGET_ACCEPTANCE - DIVERGENCE_COST * diverged, -1.0)
        tuning = replace(tuning, step_size=min(tuning.step_size * np.exp(change), tuning.most_step_size))
        states.append(state)
    return state, State.stack(states), tuning


def _move(fit: Fit, state: State, tuning: _Tuning, rng: np.random.Generator) -> tuple[State, float, float]:
    """Also returns the shares of the chains that moved, and that diverged. To leave the domain is not to diverge."""
    # Random lengths keep the paths from returning to where they began. Short steps free a chain from a narrow place.
    steps = min(MOST_STEPS, int(np.ceil(rng.uniform(1, 2.5) * tuning.duration / tuning.step_size)))
    sizes = tuning.step_size * rng.uniform(0.6, 1.3, (len(state.points), 1))
    sizes[rng.uniform(size=len(sizes)) < SHORT_SHARE] /= 4
    points, scores, normals = state.points, state.scores, rng.standard_normal(state.points.shape)
    momenta, first = normals @ tuning.metric.root if tuning.metric else normals, row_dot(normals, normals) / 2
    fastest = first
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(steps):
            momenta = momenta + sizes / 2 * tuning.kicks(points, scores)
            velocities = tuning.velocities(momenta)
            fastest = np.fmax(fastest, row_dot(momenta, velocities) / 2)
            points, momenta = tuning.drift(points, momenta, velocities, sizes)
            scores = fit.whitened_gradient(points)
            momenta = momenta + sizes / 2 * tuning.kicks(points, scores)
        last = row_dot(momenta, tuning.velocities(momenta)) / 2
        points = np.where(np.isfinite(last)[:, None], points, state.points)
        proposed = State(points, scores, fit.log_ratio(points).T)
        errors = _energy(proposed) + last - _energy(state) - first
    accepted = errors < rng.standard_exponential(len(points))
    diverged = np.where(np.isfinite(errors), errors, fastest - first) > DIVERGENT_ENERGY
    return proposed.where(accepted, state), float(accepted.mean()), float(diverged.mean())


def _energy(state: State) -> Array:
    """The potential part."""
    return row_dot(state.points, state.points) / 2 - state.log_ratio[:, 0]


def _centred(points: Array) -> Array:
    """Of all moves and chains, one per row."""
    return (points - points.mean(axis=(0, 1))).reshape(-1, points.shape[-1])


def _widest_coordinate(points: Array) -> Array:
    centred = _centred(points)
    last = [centred.shape[1] - 1] * 2
    return points @ linalg.eigh(centred.T @ centred, subset_by_index=last, check_finite=False)[1][:, 0]


def _slowest_coordinate(points: Array) -> Array:
    """The one in which the chains' means differ most."""
    return points[..., np.argmax(points.mean(axis=0).var(axis=0) / points.var(axis=(0, 1)))]
