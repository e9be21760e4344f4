"""Time `fit_many`, `fit` and `laplace_error` against statsmodels and JAX, on one core, and check that they agree.

Compiling is left out of every time. JAX gets its best batch size, and its arrays ready on the device.
"""

import argparse
import os
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
import speed_peers as peers
from threadpoolctl import threadpool_limits

import theorycheck as tc
from theorycheck.inference.distance.draws import PosteriorDraws
from theorycheck.inference.distance.laplace import error_from

SIZES = ["500x5", "500x25", "2000x10", "5000x25", "20000x100"]
DRAWS = 8000
ACCURACY = 1e-6  # of a mode, in the norm of D_G
PEER_WORK = 2 * 10**8  # rows × columns² × data sets: a peer's time is linear in the last, so it gets only a few
LEAST_SECONDS, LEAST_RUNS = 0.3, 3


@dataclass(frozen=True)
class Problem:
    family: str
    design: np.ndarray
    truth: np.ndarray
    data: np.ndarray

    @classmethod
    def draw(cls, family, n, p, options, rng):
        design, direction = rng.normal(size=(n, p)), rng.normal(size=p)
        truth = options.signal * direction / np.linalg.norm(direction)
        return cls(family, design, truth, tc.GLM(design, family).simulate(tc.Truth(truth), options.replicates, rng=rng))

    @property
    def label(self):
        return [self.family, *(f"{size:,}" for size in self.design.shape)]

    def model(self):
        return tc.GLM(self.design, self.family)


def best_time(function):
    """The least CPU time of several calls, and the result."""
    times = []
    while len(times) < LEAST_RUNS or sum(sorted(times)[:-1]) < LEAST_SECONDS:
        start = time.process_time()
        result = jax.block_until_ready(function())
        times.append(time.process_time() - start)
    return min(times), result


def best_jax_time(function, family, arrays, batches):
    on_device = jax.device_put(arrays)
    runs = [best_time(partial(function, family, *on_device, batch=batch)) for batch in batches]
    seconds, result = min(runs, key=lambda run: run[0])
    return seconds, np.asarray(result)


def against(ratio):
    return f"{ratio:.3g}x" if np.isfinite(ratio) else "the peer fails"


def fitting_row(problem):
    family, design, truth = problem.family, problem.design, problem.truth
    few = problem.data[: np.clip(PEER_WORK // (design.size * len(truth)), 4, 64)]
    ours, fits = best_time(lambda: tc.fit_many(problem.model(), problem.data))
    warm, looped = best_time(lambda: peers.statsmodels_loop(family, design, few, truth))
    newton, vmapped = best_jax_time(peers.jax_newton, family, (design, few, truth), {1, min(8, len(few)), len(few)})
    single, singles = best_time(lambda: [tc.fit(problem.model(), y) for y in few])
    try:
        cold, _ = best_time(lambda: peers.statsmodels_loop(family, design, few, None))
    except np.linalg.LinAlgError:  # its cold start can diverge under a strong signal
        cold = np.nan

    assert fits.converged.all()
    for modes in (fits.modes, vmapped, [fit.mode for fit in singles]):
        for fit, mode, exact in zip(singles, modes, looped, strict=False):
            assert np.linalg.norm(fit.metric.whiten(mode - exact)) < ACCURACY
    each = ours / len(problem.data)
    ratios = against(warm / len(few) / each), against(newton / len(few) / each), against(cold / single)
    return [*problem.label, f"{1e3 * each:.2g}", *ratios]


def laplace_row(problem):
    y = problem.data[0]
    fit = tc.fit(problem.model(), y)
    # A copy has cached nothing, so each call pays for its own set-up.
    ours, error = best_time(lambda: tc.laplace_error(replace(fit), draws=DRAWS, rng=0))
    if error.used_mcmc:
        return [*problem.label, f"{ours:.2g}", "no match: it needed MCMC", "", "", ""]

    # JAX's time is linear in the points, so on a large design it gets a share of them.
    share = min(DRAWS, max(1024, PEER_WORK // 10 // len(y)))
    whitened = error.sample.points[: share // 2]
    points = fit.mode + fit.metric.unwhiten(np.vstack([whitened, -whitened]))
    arrays = problem.design, y, points
    theirs, values = best_jax_time(peers.jax_log_posteriors, problem.family, arrays, (16, 64, 256))
    peak = peers.jax_log_posteriors(problem.family, problem.design, y, fit.mode[None], batch=1)
    log_ratios = (values - np.asarray(peak)).reshape(2, -1) + np.sum(whitened**2, axis=1) / 2
    np.testing.assert_allclose(fit.log_ratio(whitened), log_ratios, atol=1e-8)
    quick = fit.quick_log_ratio() or fit.log_ratio
    np.testing.assert_allclose(quick(whitened), log_ratios, rtol=1e-4, atol=1e-4 * log_ratios.std())

    plain_time, plain = best_time(lambda: plain_error(replace(fit)))
    needed = [
        f"{time_to_one_percent(ours, error, name):.2g} ({time_to_one_percent(plain_time, plain, name):.2g})"
        for name in ("tv", "tv_symmetric", "mean_shift")
    ]
    return [*problem.label, f"{ours:.2g}", against(theirs * DRAWS / len(points) / ours), *needed]


def plain_error(fit):
    """Without control variates."""
    return error_from(fit, PosteriorDraws.around(fit, DRAWS, np.random.default_rng(0), quick=True), None)


def time_to_one_percent(seconds, error, name):
    estimate = getattr(error, name)
    return seconds * (100 * estimate.stderr / estimate.value) ** 2


def print_table(headings, rows):
    headings = ["family", "n", "p", *headings]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="NxP")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--signal", type=float, default=1.0, help="the standard deviation of the true predictor")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    sizes = [tuple(map(int, size.split("x"))) for size in options.sizes]
    problems = [Problem.draw(family, n, p, options, rng) for family in peers.STATSMODELS for n, p in sizes]

    headings = ["`fit_many`, ms a replicate", "against statsmodels", "against JAX", "`fit` against statsmodels"]
    print_table(headings, map(fitting_row, problems))
    headings = ["`laplace_error`, s", "against JAX", "s to 1%: `tv`", "`tv_symmetric`", "`mean_shift`"]
    print_table(headings, map(laplace_row, problems))


if __name__ == "__main__":
    # JAX sizes its thread pool by the cores that it may use. Where that cannot be set, CPU time still evens it out.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    warnings.filterwarnings("ignore", "Maximum Likelihood")  # statsmodels' cold start, under a strong signal
    with threadpool_limits(1):
        main()
