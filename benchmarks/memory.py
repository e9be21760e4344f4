"""Peak memory of a whole run at an experiment's full size, and at ten times its replicates and its draws (Linux)."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

import theorycheck as tc

FACTORS = [(1, 1), (10, 1), (1, 10)]  # of the replicates, and of the draws


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def print_row(name, replicates, draws):
    experiment = tc.load_experiment(name).replace(replicates=replicates, draws=draws)
    with tempfile.TemporaryDirectory() as out:
        (run,) = tc.run(experiment, profile="full", jobs=2, out=out).runs
        on_disk = sum(path.stat().st_size for path in Path(out).glob("checkpoints/*"))
    parent = psutil.Process()
    worker = max(map(peak_megabytes, parent.children()))  # joblib keeps them alive
    tables = sum(table.memory_usage(deep=True).sum() for table in run.tables.values())
    sizes = " | ".join(f"{size:.0f}" for size in (worker, peak_megabytes(parent), tables / 1e6, on_disk / 1e6))
    print(f"| {replicates:,} | {draws:,} | {sizes} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="?", default="gaussian")
    parser.add_argument("--size", type=int, nargs=2, metavar=("REPLICATES", "DRAWS"), help="measure only this")
    given = parser.parse_args()
    if given.size:
        print_row(given.experiment, *given.size)
    else:
        full = tc.load_experiment(given.experiment).profiles["full"]
        print("| replicates | draws | a worker, MB | the parent, MB | its tables, MB | checkpoints on disk, MB |")
        print("|---|---|---|---|---|---|", flush=True)
        for more_replicates, more_draws in FACTORS:
            # A peak never falls, so each size has its own processes.
            size = [str(more_replicates * full.replicates), str(more_draws * full.draws)]
            subprocess.run([sys.executable, __file__, given.experiment, "--size", *size], check=True)
