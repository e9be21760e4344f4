"""Time `fit` and `laplace_error` on wide designs and on sparse ones, against the dense code, on one core.

Each measurement has a process of its own, whose peak memory includes Python and the design. Times are CPU times.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import theorycheck as tc
from theorycheck.inference.fit import low_rank
from theorycheck.models import designs

NARROW, WIDE, WIDEST = 128, 4096, 20_000
LEAST_SECONDS = 1.0


def smooth(p, rng):
    return tc.GLM(designs.cosine(2000, p), "poisson"), tc.GaussianPrior(np.arange(1.0, p + 1) ** 4)


def scattered(p, rng):
    design = np.sqrt(2) * np.cos(np.pi * np.outer(rng.beta(2, 3, 1500), np.arange(p)))
    return tc.GLM(design, "binomial", repeats=4), tc.GaussianPrior(np.arange(p) ** 3.5, mean=rng.normal(size=p) / p)


def kernel(p, rng):
    places, centres = rng.uniform(size=(2000, 1)), rng.uniform(size=p)
    return tc.GLM(np.exp(-(((places - centres) / 0.05) ** 2)), "poisson"), tc.GaussianPrior(p / 10)


def slow(p, rng):
    return tc.GLM(designs.cosine(1000, p), "poisson", repeats=20), tc.GaussianPrior(20 * np.arange(1.0, p + 1) ** 2)


def full_rank(p, rng):
    return tc.GLM(rng.normal(size=(2 * p, p)), "poisson"), tc.GaussianPrior(100.0 * p)


def factor(levels, rng):
    indicators = sparse.coo_array((np.ones(10_000), (np.arange(10_000), rng.permutation(10_000) % levels)))
    design = sparse.hstack([indicators, rng.normal(size=(10_000, 3))])
    return tc.GLM(design, "poisson", offset=5.0), tc.GaussianPrior(1.0)


CASES = {
    "Poisson, 2,000 rows, cosines, G_j² = j⁴": smooth,
    "logistic, 1,500 uneven rows, cosines, j^3.5, free intercept, prior mean": scattered,
    "Poisson, 2,000 rows, Gaussian bumps, ridge": kernel,
    "Poisson, 1,000 rows, cosines, j²": slow,
}


def measure(build, p, seed, dense):
    """Seconds, gigabytes, the rank, p_G and the distance."""
    rng = np.random.default_rng(seed)
    model, prior = build(p, rng)
    if dense:
        low_rank.LARGEST_DENSE = np.inf
        if sparse.issparse(model.X):
            model = model.with_design(model.X.toarray(), model.names)
    y = model.simulate(tc.Truth(np.zeros(model.dimension)), 1, rng=rng)[0]
    tc.laplace_error(tc.fit(tc.GLM(np.ones((300, 1)), model_family(model)), np.arange(300) % 2))  # loads the loops
    times = []
    with threadpool_limits(1):
        while sum(times) < LEAST_SECONDS:
            start = time.process_time()
            fit = tc.fit(model, y, prior)
            error = tc.laplace_error(fit, mcmc=False, rng=seed)
            times.append(time.process_time() - start)
    assert np.linalg.norm(fit.whitened_gradient(np.zeros(model.dimension))) < 1e-8
    rank = f"{fit.subspace.rank:,}" if isinstance(fit, low_rank.LowRankFit) else "all"
    return min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, rank, fit.effective_dimension, error.tv


def model_family(model):
    return type(model.family).__name__.lower()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed

    def run(build, p, dense=False):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(measure, build, p, seed, dense).result()

    def against_dense(build, p):
        (seconds, _, rank, p_G, tv), (dense, _, _, exact_p_G, exact_tv) = run(build, p), run(build, p, dense=True)
        assert abs(p_G - exact_p_G) < 1e-5 * p_G
        assert abs(tv.value - exact_tv.value) <= 4 * np.hypot(tv.stderr, exact_tv.stderr)
        return seconds, rank, p_G, dense / seconds

    print(f"| model | p_G | rank | p = {NARROW}, s | p = {WIDE:,}, s | against dense | p = {WIDEST:,}, s | GB |")
    print("|---" * 8 + "|")
    for name, build in CASES.items():
        narrow, (seconds, rank, p_G, gain), widest = (
            run(build, NARROW)[0],
            against_dense(build, WIDE),
            run(build, WIDEST),
        )
        times = f"{narrow:.2g} | {seconds:.2g} ({seconds / narrow:.1f} times) | {gain:.3g}x | {widest[0]:.2g}"
        print(f"| {name} | {p_G:.1f} | {rank} | {times} | {widest[1]:.1f} |", flush=True)

    print("\n| model | rank | s | against dense |\n|---|---|---|---|")
    others = {
        "Poisson, 2,000 by 1,000, Gaussian design, ridge": (full_rank, 1000),
        "Poisson, 10,000 rows, a sparse factor of 500 levels": (factor, 500),
        "the same with 2,000 levels": (factor, 2000),
    }
    for name, case in others.items():
        seconds, rank, _, gain = against_dense(*case)
        print(f"| {name} | {rank} | {seconds:.2g} | {gain:.2g}x |", flush=True)


if __name__ == "__main__":
    main()
