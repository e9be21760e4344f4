"""How often is a verdict wrong, and how often is a plain statement decided? On statements whose truth is known."""

import argparse
from collections import Counter

from joblib import Parallel, delayed
from known_answers import STUDIES
from scipy import stats

import theorycheck as tc

ALLOWED, ALLOWED_IF_INFINITE, DECIDED = 0.05, 0.15, 0.9
LEVEL = 0.05  # of the exact binomial tests, for all statements together


def verdicts(number, seeds):
    experiment = STUDIES[number].experiment()
    return [
        [each.verdict for each in tc.run(experiment, seed=seed, jobs=1).runs[0].findings.values()] for seed in seeds
    ]


def faults(statement, tally, among):
    total = tally.total()
    right, wrong = (tally[each] for each in ("holds", "violated")[:: 1 if statement.is_true else -1])
    allowed = ALLOWED_IF_INFINITE if statement.has_infinite_mean else ALLOWED
    if stats.binomtest(wrong, total, allowed, alternative="greater").pvalue < LEVEL / among:
        yield "too often wrong"
    if statement.is_plain and right < DECIDED * total:
        yield "too seldom decided"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of the simulators; by default all")
    parser.add_argument("--seeds", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=1000, help="clear of those that the rules were tuned on")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    chosen = [
        place for place, each in enumerate(STUDIES) if each.simulate.__name__ in options.names or not options.names
    ]
    among, missed = sum(len(each.statements) for each in STUDIES), 0
    print("| kind | statement | truth | plain | holds | inconclusive | violated | fault |\n" + "|---" * 8 + "|")
    found = Parallel(options.jobs, return_as="generator")(delayed(verdicts)(number, seeds) for number in chosen)
    for number, by_seed in zip(chosen, found, strict=True):
        for statement, tally in zip(STUDIES[number].statements, map(Counter, zip(*by_seed, strict=True)), strict=True):
            own = list(faults(statement, tally, among))
            missed += bool(own)
            counts = " | ".join(str(tally[each]) for each in ("holds", "inconclusive", "violated"))
            kind, truth, plain = statement.claim.kind, statement.is_true, statement.is_plain
            print(f"| {kind} | {statement.says} | {truth} | {plain} | {counts} | {', '.join(own)} |", flush=True)
    raise SystemExit(f"{missed} of {among} statements miss a target." if missed else 0)
