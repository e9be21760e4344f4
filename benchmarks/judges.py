"""How often are the four judges wrong? Each gets a true claim, a false one, and one on the edge of its tolerance.

On the edge either verdict is an error, and each should have a probability of at most 2.5%.
"""

import argparse
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from scipy import special

import theorycheck as tc

FIRST_SEED = 1000  # clear of the seeds that the tests and the report use


def simulate(n, p, rng):
    """The risk of a mean of p normal coordinates, an exponential variable, and a normal one."""
    return {"risk": rng.chisquare(p) / n, "wait": rng.exponential(), "z": rng.normal()}


def shifted(distance):
    """A normal law at this Kolmogorov distance from the standard one."""
    return f"norm({2 * special.ndtri((1 + distance) / 2)})"


# For each judge: the replicates, and the true, the edge's and the false claim.
CASES = {
    "Rate": (512, [tc.Rate("risk", f"p / n**{power}") for power in (1, 0.95, 0.85)]),
    "Bound, a probability": (2048, [tc.Bound("wait", 3, probability=1 - k * np.exp(-3)) for k in (1.6, 1, 0.6)]),
    "Bound, a mean": (2048, [tc.Bound("wait", limit, statistic="mean") for limit in (1.15, 1, 0.85)]),
    "Limit": (2048, [tc.Limit("wait", limit, tolerance=0.15) for limit in (1, 1.15, 1.3)]),
    "Law": (4096, [tc.Law("z", shifted(distance), tolerance=0.05) for distance in (0, 0.05, 0.1)]),
}


def verdicts(replicates, claims, seed):
    grid = {"n": [10, 100, 1000], "p": [4, 64]}
    experiment = tc.Experiment(simulate=simulate, grid=grid, claims=claims, replicates=replicates, block_size=512)
    return list(tc.run(experiment, seed=seed, jobs=1).verdicts.verdict)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    print("| judge | replicates | true claim | on the edge | false claim |\n|---|---|---|---|---|")
    for name, (replicates, claims) in CASES.items():
        seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
        found = Parallel(options.jobs)(delayed(verdicts)(replicates, claims, seed) for seed in seeds)
        tallies = (Counter(each) for each in zip(*found, strict=True))
        cells = (
            " / ".join(str(each[verdict]) for verdict in ("holds", "inconclusive", "violated")) for each in tallies
        )
        print(f"| {name} | {replicates:,} | {' | '.join(cells)} |", flush=True)
