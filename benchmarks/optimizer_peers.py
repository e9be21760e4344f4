"""The optimizers that theorycheck's is compared with, and the one rule by which all of them are counted."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import cma
import numpy as np
from optimizer_problems import Problem
from scipy import optimize


class RaceOverError(Exception):
    """The goal was reached, or the budget spent."""


@dataclass
class Race:
    """Counts evaluations until a method first tries a point within `goal` of the mode."""

    problem: Problem
    goal: float
    budget: int
    evaluations: int = 0
    reached: float = np.inf

    def loss(self, point: np.ndarray) -> float:
        if self.evaluations == self.budget:
            raise RaceOverError
        self.evaluations += 1
        self.propose(point)
        return -self.problem.log_density(point)

    def propose(self, point: np.ndarray) -> None:
        if self.problem.mode_error(point) <= self.goal:
            self.reached = self.evaluations
            raise RaceOverError


def evaluations_to_goal(method: Callable[[Race, int], None], race: Race, seed: int) -> float:
    """Infinite if the method stopped, or ran out of budget, before it reached the goal."""
    with suppress(RaceOverError), warnings.catch_warnings(action="ignore"):
        method(race, seed)
    return race.reached


def start_cma(dimension: int, seed: int) -> cma.CMAEvolutionStrategy:
    return cma.CMAEvolutionStrategy(np.zeros(dimension), 1.0, {"seed": seed + 1, "verbose": -9})  # 0 means the clock


def run_cma(race: Race, seed: int) -> None:
    strategy = start_cma(len(race.problem.mode), seed)
    while not strategy.stop():
        points = strategy.ask()
        strategy.tell(points, [race.loss(point) for point in points])
        race.propose(strategy.mean)  # better than its draws, and never evaluated


def run_scipy(method: str, options: dict, race: Race, seed: int) -> None:
    optimize.minimize(race.loss, np.zeros_like(race.problem.mode), method=method, options=options)


# Their own stopping rules are turned off, so that none of them gives up short of the goal.
PEERS = {
    "CMA-ES": run_cma,
    "COBYQA": partial(run_scipy, "COBYQA", {"maxfev": 10**7, "maxiter": 10**7, "final_tr_radius": 1e-10}),
    "L-BFGS-B": partial(run_scipy, "L-BFGS-B", {"maxfun": 10**7, "ftol": 0, "gtol": 0}),
    "BFGS": partial(run_scipy, "BFGS", {"gtol": 0}),
}


def noisy_cma(log_density: Callable, dimension: int, budget: int, seed: int, *, handler: bool) -> np.ndarray:
    """CMA-ES's last mean within the budget, with or without pycma's noise handler."""
    evaluations, mean = 0, np.zeros(dimension)

    def loss(point):
        nonlocal evaluations
        if evaluations == budget:
            raise RaceOverError
        evaluations += 1
        return -log_density(point)

    def remember(strategy):
        mean[:] = strategy.mean

    options = {"seed": seed + 1, "verbose": -9, "verb_log": 0}
    noise_handler = cma.NoiseHandler(dimension, maxevals=[1, 1, 30]) if handler else None
    with suppress(RaceOverError), warnings.catch_warnings(action="ignore"):
        cma.fmin2(loss, np.zeros(dimension), 1.0, options, noise_handler=noise_handler, callback=remember)
    return mean
