"""Do the pinned verdicts depend on the seed? Runs quick experiments on many seeds, also with a planted fault.

By default it takes every experiment, with the claims that it pins.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace

from joblib import Parallel, delayed

import theorycheck as tc

FAULT = 0.15
# The stored columns of each statistic that is sharp in n, and the power of the statistic that they hold.
SHARP = {
    "wilks": {"remainder": 1},
    "wilks-local": {"remainder": 1},
    "gaussian-all-sets": {"tv": 1},
    "gaussian-symmetric-sets": {"tv_symmetric": 1},
    "posterior-mean": {"squared_mean_shift": 2},
    "dimension-law": {"tv": 1, "tv_symmetric": 1},
    "skew-modal": {"tv": 1},
    "estimation-rate": {"squared_error": 2},
    "prior-impact": {"tv": 1, "formula": 1},
    "proximal-step": {"squared_gap": 2},
}


def pinned(names):
    for experiment in map(tc.load_experiment, names or tc.shipped_experiments()):
        if experiment.expect and "quick" in experiment.profiles:
            yield experiment.replace(claims=list(experiment.expect), expect=experiment.expect)


def one_seed(experiment, seed):
    """(claim, verdict, verdict with the fault or None) for each claim."""
    (run,) = tc.run(experiment, seed=seed, jobs=1).runs
    rows = []
    for claim, finding in run.findings.items():
        faulty = None
        if claim in SHARP and finding.premise_state == "met" and "n" in finding.exponents:
            table = run.tables[claim]
            inflated = {column: table[column] * table.n ** (FAULT * power) for column, power in SHARP[claim].items()}
            faulty = replace(run, tables=run.tables | {claim: table.assign(**inflated)}).findings[claim].verdict
        rows.append((claim, finding.verdict, faulty))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds, surprised = range(options.first, options.first + options.seeds), set()

    print("| experiment | holds | inconclusive | violated | runs with a surprise | fault caught, least of any claim |")
    print("|---|---|---|---|---|---|")
    for experiment in pinned(options.names):
        verdicts, caught, surprises = Counter(), defaultdict(int), defaultdict(list)
        for seed, rows in zip(
            seeds, Parallel(options.jobs)(delayed(one_seed)(experiment, s) for s in seeds), strict=True
        ):
            for claim, verdict, faulty in rows:
                verdicts[verdict] += 1
                if verdict != experiment.expect[claim]:
                    surprises[seed].append(claim)
                if faulty is not None:
                    caught[claim] += faulty == "violated"
        surprised |= set(surprises)
        counts = " | ".join(str(verdicts[verdict]) for verdict in ("holds", "inconclusive", "violated"))
        details = f" {dict(surprises)}" if surprises else ""
        print(
            f"| {experiment.name} | {counts} | {len(surprises)}{details} | {min(caught.values(), default='')} |",
            flush=True,
        )
    print(f"\n{len(surprised)} of {options.seeds} seeds gave an unexpected verdict in some experiment.")


if __name__ == "__main__":
    main()
