"""How the draws and steps of `method="weights"` grow with p and n. docs/benchmarks.md has a summary.

The exit status is 1 if a run of the adaptive schedule ends further than 0.1√p from the mode, or reports no success.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from optimizer_problems import Problem, regression
from scipy import special

import theorycheck as tc

GOAL = 0.1  # times √p, in posterior sds
DIMENSIONS = 2, 8, 32, 64
SAMPLE_SIZES = 256, 16_384, 1_048_576
DISTINCT_ROWS = 256  # a larger sample repeats them, so that a value costs the same at every n
ALGORITHMS = {"weights, adaptive": {}, "weights, plain": {"shrink": 0.7}}


@dataclass(frozen=True)
class Link:
    """A binary regression's log-probability of success, and its first derivative and minus its second."""

    log_chance: Callable
    slope: Callable
    curvature: Callable


def mills(eta: np.ndarray) -> np.ndarray:
    return np.sqrt(2 / np.pi) / special.erfcx(-eta / np.sqrt(2))


LINKS = {
    "logistic": Link(
        special.log_expit, lambda eta: special.expit(-eta), lambda eta: special.expit(eta) * special.expit(-eta)
    ),
    "probit": Link(special.log_ndtr, mills, lambda eta: mills(eta) * (eta + mills(eta))),
}
FAMILIES = *LINKS, "poisson"


def draw_problem(family: str, dimension: int, size: int, rng: np.random.Generator) -> Problem:
    """An intercept and covariates with a common correlation of up to 0.5, under a standard normal prior."""
    rows = min(size, DISTINCT_ROWS)
    repeats, correlation = size // rows, rng.uniform(0, 0.5)
    design = np.sqrt(1 - correlation) * rng.standard_normal((rows, dimension))
    design += np.sqrt(correlation) * rng.standard_normal((rows, 1))
    design[:, 0] = 1
    predictor = design @ rng.standard_normal(dimension)
    predictor *= rng.uniform(0.3, 1.5) / np.sqrt(np.mean(predictor**2))
    if family == "poisson":
        counts = rng.poisson(repeats * np.exp(predictor))
        return regression(
            design,
            lambda eta: counts * eta - repeats * np.exp(eta),
            lambda eta: counts - repeats * np.exp(eta),
            lambda eta: repeats * np.exp(eta),
        )
    link = LINKS[family]
    successes = rng.binomial(repeats, np.exp(link.log_chance(predictor)))
    failures = repeats - successes
    return regression(
        design,
        lambda eta: successes * link.log_chance(eta) + failures * link.log_chance(-eta),
        lambda eta: successes * link.slope(eta) - failures * link.slope(-eta),
        lambda eta: successes * link.curvature(eta) + failures * link.curvature(-eta),
    )


def measure(options: dict, family: str, dimension: int, size: int, seed: int) -> tuple[float, ...]:
    """Draws per step, steps, evaluations, the error over √p, and success, from a random start."""
    rng = np.random.default_rng([seed, dimension, size, *family.encode()])
    problem = draw_problem(family, dimension, size, rng)
    start = rng.uniform(0, 3) * rng.standard_normal(dimension) / np.sqrt(dimension)
    result = tc.maximize(problem.log_density, start, method="weights", vectorized=True, rng=rng, **options)
    error = problem.mode_error(result.x) / np.sqrt(dimension)
    return len(result.sample.draws), len(result.history), result.nfev, error, result.success


def mean_and_error(values: np.ndarray, decimals: int) -> str:
    return f"{values.mean():.{decimals}f} ± {values.std(ddof=1) / np.sqrt(len(values)):.{decimals}f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=2000, help="the constants were tuned on seeds below 100")
    parser.add_argument("--seeds", type=int, default=10, help="for each family")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    print("| algorithm | p | n | draws | steps | evaluations | worst error / √p | within 0.1√p | converged |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    missed = False
    for (algorithm, settings), dimension, size in product(ALGORITHMS.items(), DIMENSIONS, SAMPLE_SIZES):
        runs = [measure(settings, family, dimension, size, seed) for family in FAMILIES for seed in seeds]
        draws, steps, evaluations, errors, successes = np.transpose(runs)
        print(
            f"| {algorithm} | {dimension} | {size:,} | {draws[0]:.0f} | {mean_and_error(steps, 1)}",
            f"| {mean_and_error(evaluations, 0)} | {errors.max():.3f}",
            f"| {np.sum(errors <= GOAL)}/{len(runs)} | {successes.sum():.0f}/{len(runs)} |",
            flush=True,
        )
        missed |= not settings and (errors.max() > GOAL or not successes.all())
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
