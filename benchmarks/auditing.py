"""Time the audit: as a whole command on large logistic tables, on large factors against glum, and on many groups."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import theorycheck as tc

SIZES = [(5000, 20), (250_000, 50), (500_000, 50), (1_000_000, 50)]
FACTORS = [(500, 10_000), (2000, 10_000), (2000, 100_000)]  # levels and rows
GROUPS = [("binomial", 10_000, 4), ("binomial", 10_000, 20), ("poisson", 10_000, 4)]  # and the rows in each


def write_table(path, rows, columns, rng):
    for first in range(0, rows, 50_000):
        design = rng.normal(size=(min(50_000, rows - first), columns - 1)).round(6)
        table = pd.DataFrame(design).add_prefix("x").assign(y=rng.binomial(1, 1 / (1 + np.exp(-design[:, 0]))))
        table.to_csv(path, mode="a", header=not first, index=False)


def audit(path):
    """Seconds, peak gigabytes and the result."""
    program = Path(sys.executable).with_name("theorycheck")
    start = time.perf_counter()
    process = subprocess.Popen(
        [program, "audit", path, "--formula", "y ~ .", "--family", "binomial", "--json"], stdout=subprocess.PIPE
    )
    found = json.loads(process.stdout.read())
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, found


def tables(most_rows):
    print("| rows | columns | seconds | peak GB | error found |\n|---|---|---|---|---|")
    for rows, columns in SIZES:
        if rows <= most_rows:
            with tempfile.TemporaryDirectory() as folder:
                write_table(Path(folder) / "table.csv", rows, columns, np.random.default_rng(0))
                seconds, gigabytes, found = audit(Path(folder) / "table.csv")
            error = "{value:.3g} ± {stderr:.1g}".format(**found["tv"])
            print(f"| {rows:,} | {columns} | {seconds:.1f} | {gigabytes:.2f} | {error} |", flush=True)


def timed(function, *args, repeats=1, **options):
    """The least CPU time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*args, **options)
        times.append(time.process_time() - start)
    return min(times), result


def error_of(found):
    return found.laplace.tv if found.laplace.reliable else "not reliable"


def factors(most_rows):
    from glum import GeneralizedLinearRegressor

    def by_glum(table):
        return GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True).fit(table[["x", "g"]], table.y)

    print("| levels | rows | audit, s | glum's fit, s | ratio | estimates differ by, sds | error found |")
    print("|---" * 7 + "|")
    for levels, rows in (size for size in FACTORS if size[1] <= most_rows):
        rng = np.random.default_rng(7)
        level, x = rng.permutation(np.arange(rows) % levels), rng.normal(size=rows)
        counts = rng.poisson(np.exp(2 + 0.2 * x + 0.4 * rng.normal(size=levels)[level]))
        table, repeats = pd.DataFrame({"y": counts, "x": x, "g": pd.Categorical(level)}), 3 if levels < 1000 else 1
        theirs, peer = timed(by_glum, table, repeats=repeats)
        ours, found = timed(tc.audit, table, "y ~ x + g", "poisson", rng=0, repeats=repeats)
        gap = np.abs((found.coefficients.estimate - np.append(peer.intercept_, peer.coef_)) / found.coefficients.sd)
        print(
            f"| {levels:,} | {rows:,} | {ours:.1f} | {theirs:.2g} | {ours / theirs:.0f} | {gap.max():.1g} | "
            f"{error_of(found)} |",
            flush=True,
        )


def groups(most_rows):
    print("| family | groups | rows | seconds | error found |\n|---|---|---|---|---|")
    for family, count, size in (case for case in GROUPS if case[1] * case[2] <= most_rows):
        rng = np.random.default_rng(7)
        table = pd.DataFrame(rng.normal(size=(count * size, 3))).add_prefix("x").assign(g=np.repeat(range(count), size))
        eta = 0.5 * table.x0 - 1 + 1.5 * rng.normal(size=count)[table.g]
        table["y"] = rng.poisson(np.exp(eta)) if family == "poisson" else rng.binomial(1, 1 / (1 + np.exp(-eta)))
        seconds, found = timed(tc.audit, table, "y ~ . + (1|g)", family, rng=0)
        print(f"| {family} | {count:,} | {len(table):,} | {seconds:.1f} | {error_of(found)} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, factors, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(parts))
    parser.add_argument("--most-rows", type=int, default=SIZES[-1][0])
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        with threadpool_limits(1):
            parts[name](options.most_rows)
        print()
