"""`log_tail_ratio` where the tail is far from Gaussian: its CPU time, and its error where the truth is known.

With the folder of another checkout, such as release 0.2.0, the same cases are run there as well.
"""

import argparse
import os
import subprocess
import sys
import time

import numpy as np
from scipy import integrate, special

import theorycheck as tc

FIRST_SEED = 1000


def regression(family, n, p, radius):
    rng = np.random.default_rng(FIRST_SEED)
    model = tc.GLM(rng.standard_normal((n, p)), family)
    y = model.simulate(tc.Truth(np.full(p, 0.8 / np.sqrt(p))), 1, rng=rng)[0]
    return tc.fit(model, y, tc.GaussianPrior(1)), radius, np.nan


def poisson_groups(groups, count, radius, width=0.04):
    """The groups are independent, so the law of ‖Du‖² is a convolution."""
    fit = tc.fit(tc.GLM(np.eye(groups), "poisson", repeats=count), np.full(groups, count), tc.GaussianPrior(1))
    bins = round(radius**2 / width - groups / 2)
    fine = np.linspace(0, 2 * radius / np.sqrt(count), 400_001)
    density = sum(np.exp(count * (v - np.expm1(v)) - v**2 / 2) for v in (fine, -fine))
    beyond = -integrate.cumulative_trapezoid(density[::-1], fine[::-1], initial=0)[::-1]
    survival = np.interp(np.sqrt(width * np.arange(bins + 1) / count), fine, beyond) / beyond[0]
    masses, tail = np.eye(1, bins)[0], 0.0
    for _ in range(groups):
        tail += masses @ survival[:0:-1]
        masses = np.convolve(masses, -np.diff(survival))[:bins]  # an FFT would round the far bins away
    return fit, radius, special.logit(tail)


# Each with its number of seeds.
CASES = {
    "logistic, 5,000 × 200, radius 28": (lambda: regression("binomial", 5000, 200, 28), 2),
    "Poisson, 5,000 × 200, radius 22": (lambda: regression("poisson", 5000, 200, 22), 2),
    "logistic, 200 × 6, radius 12": (lambda: regression("binomial", 200, 6, 12), 10),
    "20 groups of 12 counts, radius 11": (lambda: poisson_groups(20, 12, 11), 20),
    "64 groups of 30 counts, radius 18": (lambda: poisson_groups(64, 30, 18), 20),
    "80 groups of 8 counts, radius 14": (lambda: poisson_groups(80, 8, 14), 20),
}


def table():
    print("| case | seconds | over 16,000 plain draws | log ρ | exact | standard error | covered |")
    print("|---" * 7 + "|")
    for name, (case, seeds) in CASES.items():
        fit, radius, exact = case()
        points = np.random.default_rng(0).standard_normal((8000, len(fit.mode)))
        fit.log_ratio(points[:200])  # it loads the compiled loops
        start = time.process_time()
        fit.log_ratio(points)
        middle = time.process_time()
        found = [tc.log_tail_ratio(fit, radius, rng=FIRST_SEED + seed) for seed in range(seeds)]
        seconds = (time.process_time() - middle) / seeds
        value, stderr = np.mean([(each.value, each.stderr) for each in found], axis=0)
        covered = "" if np.isnan(exact) else f"{sum(each.low < exact < each.high for each in found)} of {seeds}"
        numbers = f"{seconds:.2f} | {seconds / (middle - start):.0f} | {value:.2f} | {exact:.2f} | {stderr:.2f}"
        print(f"| {name} | {numbers.replace('nan', '')} | {covered} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", nargs="?", help="the folder of another checkout")
    baseline = parser.parse_args().baseline
    table()
    if baseline:
        print(f"\nIn {baseline}:\n", flush=True)
        subprocess.run([sys.executable, __file__], env=os.environ | {"PYTHONPATH": baseline}, check=True)
