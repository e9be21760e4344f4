"""`maximize` against iminuit's `migrad` and `hesse` on nonlinear least squares. docs/benchmarks.md has a summary.

Both get their defaults and the same start. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from iminuit import Minuit
from optimizer_curves import HELD_OUT, TUNING, CurveFit, draw_fit

import theorycheck as tc

GOAL = 0.75  # of Minuit's evaluations
PROMISE = 0.01  # posterior sds in the mode, and the relative error of the covariance
SAME_MODE = 0.01  # in the log-likelihood
DISTANCES = 2, 10  # the largest factor between a parameter and its start
DECIMALS = 4, 5, 6


@dataclass(frozen=True)
class Answer:
    evaluations: int
    point: np.ndarray
    covariance: np.ndarray | None
    success: bool


def ours(log_likelihood: Callable, start: np.ndarray, seed: int) -> Answer:
    result = tc.maximize(log_likelihood, start, rng=seed)
    return Answer(result.nfev, result.x, result.covariance, result.success)


def minuit(log_likelihood: Callable, start: np.ndarray, seed: int) -> Answer:
    solver = Minuit(lambda point: -log_likelihood(point), start)
    solver.errordef = Minuit.LIKELIHOOD
    solver.migrad().hesse()
    return Answer(solver.nfcn, np.array(solver.values), np.array(solver.covariance), solver.valid and solver.accurate)


def is_solved(fit: CurveFit, answer: Answer) -> bool:
    """Whether it reports a success at a mode as high as the one beside the truth."""
    best = fit.mode_near(fit.truth)
    top = fit.log_likelihood(fit.truth if best is None else best.mode)
    return answer.success and fit.log_likelihood(answer.point) > top - SAME_MODE


def is_wrong(fit: CurveFit, answer: Answer) -> bool:
    """Whether it reports a success that exact derivatives do not bear out, at whichever mode it found."""
    if not answer.success:
        return False
    exact = fit.mode_near(answer.point)
    return exact is None or max(exact.mode_error(answer.point), exact.covariance_error(answer.covariance)) > PROMISE


def race(name: str, distance: float, seed: int) -> list[tuple[int, bool, bool]]:
    """For each method: its evaluations, whether it solved the fit, and whether it was wrong."""
    fit = draw_fit(name, distance, seed)
    answers = [method(fit.log_likelihood, fit.start, seed) for method in (ours, minuit)]
    return [(answer.evaluations, is_solved(fit, answer), is_wrong(fit, answer)) for answer in answers]


def print_race(label: str, races: np.ndarray) -> bool:
    """Print one row, and say whether it meets the targets. Costs are compared on the fits that both solved."""
    evaluations, solved, wrong = races.transpose(2, 0, 1)
    compared = evaluations[solved.all(axis=1)]
    logs = np.log(compared[:, 0] / compared[:, 1])
    ratio = np.exp(logs.mean())
    cells = [
        label,
        len(races),
        *(f"{median:.0f}" for median in np.median(compared, axis=0)),
        f"{ratio:.2f} ± {ratio * logs.std(ddof=1) / np.sqrt(len(logs)):.2f}",
        *solved.sum(axis=0),
        *wrong.sum(axis=0),
    ]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return ratio <= GOAL and not wrong[:, 0].any()


def on_rounded_values(name: str, decimals: int, seed: int) -> tuple[bool, bool]:
    fit = draw_fit(name, DISTANCES[0], seed)

    def rounded(point: np.ndarray) -> float:
        return round(float(fit.log_likelihood(point)), decimals)

    answer = ours(rounded, fit.start, seed)
    return answer.success, is_wrong(fit, answer)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the curves that the method was developed on")
    parser.add_argument("--first-seed", type=int, default=1000, help="the constants were tuned on seeds below 100")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    names, seeds = TUNING if options.tuning else HELD_OUT, range(options.first_seed, options.first_seed + options.seeds)

    print("| curve | fits | ours | Minuit | ratio | solved, ours | solved, Minuit | wrong, ours | wrong, Minuit |")
    print("|---|" + "--:|" * 8)
    races = np.array([[[race(name, far, seed) for seed in seeds] for far in DISTANCES] for name in names], dtype=int)
    for name, of_curve in zip(names, races, strict=True):
        print_race(name, of_curve.reshape(-1, 2, 3))
    for index, distance in enumerate(DISTANCES):
        print_race(f"all, start within a factor of {distance}", races[:, index].reshape(-1, 2, 3))
    met = print_race("all", races.reshape(-1, 2, 3))

    print("\n| decimals | fits | successes | wrong |\n|--:|--:|--:|--:|")
    for decimals in DECIMALS:
        successes, wrong = np.transpose(
            [on_rounded_values(name, decimals, seed) for name, seed in product(names, seeds)]
        )
        print(f"| {decimals} | {len(wrong)} | {successes.sum()} | {wrong.sum()} |", flush=True)
        met &= not wrong.any()
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
