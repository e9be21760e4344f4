"""What the engine adds: to a user's simulator of 1 ms, against a bare joblib loop; and as a study grows tenfold.

Each job is a fresh process, timed whole, with its workers. The least of several interleaved rounds counts.
"""

import argparse
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import psutil

SIMULATOR = """
import time

def simulate(n, rng):
    end = time.thread_time() + 0.001
    value = rng.standard_normal() ** 2 / n
    while time.thread_time() < end:
        pass
    return {"error": value}
"""
BARE = """
import numpy as np
from joblib import Parallel, delayed

def block(n, seed):
    rng = np.random.default_rng([n, seed])
    return [simulate(n, rng) for _ in range(32)]

Parallel({jobs})(delayed(block)(n, seed) for n in (10, 100, 1000, 10_000) for seed in range({replicates} // 32))
"""
OURS = """
import theorycheck as tc

grid, claims = dict(n=[10, 100, 1000, 10_000]), [tc.Rate("error", "1 / n")]
experiment = tc.Experiment(simulate=simulate, grid=grid, claims=claims, replicates={replicates})
tc.run(experiment, jobs={jobs}, out={out}).verdicts
"""
STUDY = """
import theorycheck as tc

experiment = tc.load_experiment("poisson").replace(
    design="groups", rows=None, n=[2**16, 2**24], p=[4], block_size=32, replicates={replicates},
    claims=["fisher", "wilks", "score-deviation", "pmle-concentration"],
)
"""
STAGES = {
    "run": "tc.run(experiment, jobs=1, out='out')",
    "resumed run": "tc.run(experiment, jobs=1, out='out')",
    "report": "tc.write_report('out', 'report', jobs=1)",
}
JUDGING = """
import time

study, start = tc.load_results("out"), time.process_time()
study.verdicts
print(time.process_time() - start)
"""


def timed(program, folder):
    """Seconds of the clock, and of all processors. The workers are counted once they have ended."""
    before, start = psutil.Process().cpu_times(), time.perf_counter()
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, stderr=subprocess.DEVNULL)
    after = psutil.Process().cpu_times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used


def overhead(replicates, jobs, rounds):
    programs = {
        "bare joblib": BARE.format(jobs=jobs, replicates=replicates),
        "judged": OURS.format(jobs=jobs, replicates=replicates, out=None),
        "judged, stored and reported": OURS.format(jobs=jobs, replicates=replicates, out="'out'"),
    }
    times = {name: [] for name in programs}
    for _ in range(rounds):
        for name, program in programs.items():
            with TemporaryDirectory() as folder:
                times[name].append(timed(SIMULATOR + program, folder))
    best = {name: [min(each) for each in zip(*found, strict=True)] for name, found in times.items()}
    print(f"\n| {4 * replicates:,} calls, jobs = {jobs} | seconds | over bare | CPU seconds | over bare |")
    print("|---" * 5 + "|")
    for name, (clock, used) in best.items():
        bare_clock, bare_used = best["bare joblib"]
        print(f"| {name} | {clock:.1f} | {clock / bare_clock:.2f} | {used:.1f} | {used / bare_used:.2f} |", flush=True)


def growth():
    times = {name: [] for name in [*STAGES, "judging alone"]}
    for replicates in (16_384, 163_840):
        with TemporaryDirectory() as folder:
            study = STUDY.format(replicates=replicates)
            for name, stage in STAGES.items():
                times[name].append(timed(study + stage, folder)[1])
            times["judging alone"].append(
                float(subprocess.check_output([sys.executable, "-c", study + JUDGING], cwd=folder))
            )
    print("\n| CPU seconds | 16,384 replicates | 163,840 | ratio |\n|---|---|---|---|")
    for name, (small, large) in times.items():
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["overhead", "growth"])
    parser.add_argument("--replicates", type=int, default=8192, help="in each of four cells")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.part == "overhead":
        overhead(options.replicates, options.jobs, options.rounds)
    else:
        growth()
