"""The worst case that `falsify` finds for each core theorem; or, with --calibrate, how often the search is wrong."""

import argparse
from collections import Counter

import numpy as np

import theorycheck as tc
from theorycheck.engine.cells import describe

FIRST_SEED = 1000  # clear of the seeds that the tests and the report use
CLAIMS = [
    "score-deviation", "pmle-concentration", "fisher", "wilks", "wilks-local",
    "posterior-contraction", "gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean",
    "fisher-theorem", "wilks-theorem", "gaussian-theorem",
]  # fmt: skip
RANGES = {
    "n": (30, 3000),
    "p": (2, 32),
    "signal": (0.0, 4.0),
    "model.offset": (-5.0, 0.0),  # the rarity of events
    "model.imbalance": (0.0, 3.0),
    "model.correlation": (0.0, 0.95),
    "prior.precision": (0.1, 100.0),
}


def regression(family):
    """On at most 256 distinct rows, so that their repeats can be unbalanced."""
    grid = {"n": [100, 1000], "p": [2, 8], "signal": [1.0], "model.truth": "signal / sqrt(p)"}
    return tc.load_experiment("finite-logistic").replace(
        name=f"search-{family}", family=family, design="correlated", correlation=0.0, rows=256, grid=grid, replicates=64
    )


def theorems(options):
    print("| claim | worst cell | statistic/bound | verdict | premises | no ratio |\n|---|---|---|---|---|---|")
    for claim in options.claims or CLAIMS:
        found = tc.falsify(regression(options.family), RANGES, claim=claim, budget=options.budget, jobs=options.jobs)
        cell = describe({axis.rpartition(".")[2]: found.cell[axis] for axis in RANGES})
        lacking = f"{found.searched.ratio.isna().sum()} of {len(found.searched)}"
        row = claim, cell, tc.Estimate(found.ratio, found.stderr), found.verdict, found.finding.premise_state, lacking
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def calibrate(options):
    print("| statistic/bound | budget | holds | inconclusive | violated |\n|---|---|---|---|---|")
    cases = {
        "1 everywhere": (0.0, 1.0, 20, options.calibrate),
        "above 1 on 1% of the ranges": (0.7, 0.5, 200, options.calibrate // 5),
    }
    for name, (height, level, budget, seeds) in cases.items():
        verdicts = Counter()
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            centre = np.random.default_rng(seed).uniform(0.1, 0.9, 2)

            def bump(a, b, rng, centre=centre, height=height, level=level):
                return level + height * np.exp(-np.sum(([a, b] - centre) ** 2) / 0.0095) + 0.1 * rng.normal()

            claim = tc.Bound("value", 1, statistic="mean")
            experiment = tc.Experiment(simulate=bump, grid={"a": [0.5], "b": [0.5]}, claims=[claim], replicates=8)
            ranges = {"a": (0.0, 1.0), "b": (0.0, 1.0)}
            verdicts[tc.falsify(experiment, ranges, budget=budget, seed=seed, jobs=1).verdict] += 1
        counts = " | ".join(str(verdicts[each]) for each in ("holds", "inconclusive", "violated"))
        print(f"| {name} | {budget} | {counts} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", nargs="*")
    parser.add_argument("--family", default="binomial")
    parser.add_argument("--budget", type=int, default=60)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--calibrate", type=int, metavar="SEEDS")
    options = parser.parse_args()
    (calibrate if options.calibrate else theorems)(options)
