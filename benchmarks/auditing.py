"""Time `theorycheck audit` as a whole command, and take its peak memory, on logistic tables of growing size."""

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

SIZES = [(5000, 20), (250_000, 50), (500_000, 50), (1_000_000, 50)]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most-rows", type=int, default=SIZES[-1][0])
    most_rows = parser.parse_args().most_rows
    print("| rows | columns | seconds | peak GB | error found |\n|---|---|---|---|---|")
    for rows, columns in SIZES:
        if rows <= most_rows:
            with tempfile.TemporaryDirectory() as folder:
                write_table(Path(folder) / "table.csv", rows, columns, np.random.default_rng(0))
                seconds, gigabytes, found = audit(Path(folder) / "table.csv")
            error = "{value:.3g} ± {stderr:.1g}".format(**found["tv"])
            print(f"| {rows:,} | {columns} | {seconds:.1f} | {gigabytes:.2f} | {error} |", flush=True)
