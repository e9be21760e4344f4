"""Measure the optimizer against its peers, and print the tables that docs/benchmarks.md summarises.

Costs are counted in evaluations, not in seconds. Each loss is in bold.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cma
import numpy as np
import scipy
from optimizer_peers import PEERS, Race, evaluations_to_goal, noisy_cma
from optimizer_problems import Case

import theorycheck as tc

GOAL = 0.01  # posterior sds from the mode
NOISE_SDS = (0.1, 1.0)
NOISE_BUDGET = 300  # times p
RACE_BUDGET = 200_000
COBYQA_BUDGET = 2000  # its own arithmetic is slow: this many take it over a minute at p = 100

GLMS = [
    Case(family, dimension, ill)
    for ill in (False, True)
    for family in ("logistic", "poisson")
    for dimension in (2, 5, 10, 20, 30, 50)
]
OTHERS = [
    *(Case("rosenbrock", dimension) for dimension in (2, 10, 30)),
    *(Case("student", dimension, ill) for ill in (False, True) for dimension in (5, 20)),
    *(Case("median", dimension, ill) for ill in (False, True) for dimension in (5, 20)),
    *(Case(family, 100, ill) for ill in (False, True) for family in ("logistic", "poisson")),
]


@dataclass
class Trials:
    """Runs each measurement on every seed. The peers' figures, which are slow to get, can be kept in a folder."""

    first_seed: int
    cache: Path | None

    def seeds(self, case: Case) -> range:
        return range(
            self.first_seed, self.first_seed + (15 if case.dimension <= 10 else 9 if case.dimension <= 30 else 5)
        )

    def median(self, case: Case, measure: Callable[[Case, int], float]) -> float:
        return float(np.median([measure(case, seed) for seed in self.seeds(case)]))

    def peer_median(self, label: str, case: Case, measure: Callable[[Case, int], float]) -> float:
        def cached(case: Case, seed: int) -> float:
            path = self.cache / f"{label}, {case}, seed {seed}, cma {cma.__version__}, scipy {scipy.__version__}.json"
            if not path.exists():
                path.write_text(json.dumps(measure(case, seed)))
            return json.loads(path.read_text())

        return self.median(case, cached if self.cache else measure)


def run_ours(race: Race, seed: int) -> None:
    tc.maximize(lambda point: -race.loss(point), np.zeros_like(race.problem.mode), rng=seed)


def race(method: Callable, budget: int, case: Case, seed: int) -> float:
    # The mode of a median regression is one vertex among many, all equally good well before 0.01.
    goal = 0.1 * np.sqrt(case.dimension) if case.family == "median" else GOAL
    return evaluations_to_goal(method, Race(case.draw(seed), goal, budget), seed)


def own_stop(case: Case, seed: int) -> tuple[float, ...]:
    problem = case.draw(seed)
    result = tc.maximize(problem.log_density, np.zeros(case.dimension), rng=seed)
    return result.nfev, problem.mode_error(result.x), problem.covariance_error(result.covariance), result.success


def exact_row(case: Case, trials: Trials) -> list[str]:
    """One line of the table for exact values."""
    ours = trials.median(case, partial(race, run_ours, RACE_BUDGET))
    budgets = dict.fromkeys(PEERS, RACE_BUDGET)
    budgets["COBYQA"] = 0 if case.ill and case.dimension > 50 else COBYQA_BUDGET
    peers = {
        name: trials.peer_median(f"{name}, budget {budgets[name]}", case, partial(race, method, budgets[name]))
        for name, method in PEERS.items()
    }
    stops = np.array([own_stop(case, seed) for seed in trials.seeds(case)])
    spent, (_, mode_error, covariance_error, _) = np.median(stops[:, 0]), stops.max(axis=0)
    best = min(peers, key=peers.get)
    return [
        count(ours, RACE_BUDGET),
        *(count(peers[name], budgets[name]) for name in PEERS),
        f"**{ours / peers[best]:.2f}, lost to {best}**" if ours > peers[best] else ratio(ours, peers[best]),
        f"{spent:.0f}",
        ratio(spent, peers["CMA-ES"]),
        f"{mode_error:.0e}",
        f"{covariance_error:.0e}",
        f"{stops[:, 3].sum():.0f}/{len(stops)}",
    ]


def noisy_error(method: Callable, sd: float, case: Case, seed: int) -> float:
    """The error per √p of a method that is given a noisy log-density, the dimension, the budget and the seed."""
    problem, noise = case.draw(seed), np.random.default_rng([seed, 1])
    point = method(
        lambda x: problem.log_density(x) + sd * noise.normal(), case.dimension, NOISE_BUDGET * case.dimension, seed
    )
    return problem.mode_error(point) / case.dimension**0.5


def noisy_ours(log_density: Callable, dimension: int, budget: int, seed: int) -> np.ndarray:
    return tc.maximize(log_density, np.zeros(dimension), max_evaluations=budget, rng=seed).x


def noisy_row(case: Case, trials: Trials) -> list[str]:
    """One line of the table for noisy values."""
    cells = []
    for sd in NOISE_SDS:
        ours = trials.median(case, partial(noisy_error, noisy_ours, sd))
        peers = [
            trials.peer_median(
                f"CMA-ES, noise {sd}, handler {handler}",
                case,
                partial(noisy_error, partial(noisy_cma, handler=handler), sd),
            )
            for handler in (False, True)
        ]
        cells += [f"**{ours:.3f}, lost**" if ours > min(peers) else f"{ours:.3f}", *(f"{peer:.3f}" for peer in peers)]
    return cells


def count(evaluations: float, budget: int) -> str:
    if np.isfinite(evaluations):
        return f"{evaluations:.0f}"
    return {0: "not run", RACE_BUDGET: "missed"}.get(budget, f"> {budget}")


def ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}" if np.isfinite(theirs) else "-"


EXACT_COLUMNS = ["ours", *PEERS, "ours / best", "own stop", "stop / CMA-ES", "mode error", "cov. error", "converged"]
NOISY_COLUMNS = [f"{name}, sd {sd:g}" for sd in NOISE_SDS for name in ("ours", "CMA-ES", "with handler")]
TABLES = {
    "glm": (EXACT_COLUMNS, exact_row, GLMS),
    "others": (EXACT_COLUMNS, exact_row, OTHERS),
    "noise": (
        NOISY_COLUMNS,
        noisy_row,
        [case for case in GLMS if case.dimension in (2, 10, 50)] + [Case("student", 20), Case("median", 20)],
    ),
}


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, action="append", help="default: all")
    parser.add_argument("--first-seed", type=int, default=1000, help="the constants were tuned on seeds below 100")
    parser.add_argument("--max-dimension", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="a folder for the peers' figures; empty it if the problems change")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    trials = Trials(options.first_seed, options.cache)

    for name in options.table or TABLES:
        columns, row, cases = TABLES[name]
        print(f"\n{name}\n")
        print_row(["problem, p", *columns])
        print_row(["---", *["--:"] * len(columns)])
        for case in cases:
            if case.dimension <= options.max_dimension:
                print_row([str(case), *row(case, trials)])


if __name__ == "__main__":
    main()
