"""Audit NumPyro models, and compare the corrected 95% intervals and the time taken with those of NumPyro's NUTS.

Every timed run has a new process, so compiling counts on both sides. Times are CPU seconds, without imports.
"""

import argparse
import importlib
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from nuts_models import HELD_OUT, MODELS

import theorycheck as tc

TAILS, GOAL = [0.025, 0.975], 0.1  # sds
WARM_UP, LONG_RUN, DEFAULT_RUNS = 1000, 32_000, (12_000, 36_000)  # draws in a chain
TIMED_BELOW = 0.3  # in the Laplace error


def model_of(name):
    return MODELS[name](np.random.default_rng(0))


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def table_of(arrays):
    return pd.DataFrame(
        {
            f"{name}{list(index)}" if index else name: draws[:, *index]
            for name, draws in jax.tree.map(np.asarray, arrays).items()
            for index in np.ndindex(draws.shape[1:])
        }
    )


def long_run(name):
    """Short steps, and a dense mass matrix where the scales differ, make it more exact than the default."""
    jax.config.update("jax_enable_x64", True)
    dense, chains = name in {"badly_scaled", "gaussian_process"}, 2 if MODELS[name] in HELD_OUT else 4
    kernel = NUTS(model_of(name), dense_mass=dense, target_accept_prob=0.9, regularize_mass_matrix=False)
    sampler = MCMC(
        kernel,
        num_warmup=WARM_UP,
        num_samples=LONG_RUN,
        num_chains=chains,
        chain_method="sequential",
        progress_bar=False,
    )
    sampler.run(jax.random.key(0))
    draws = table_of(sampler.get_samples())
    draws = draws.loc[:, draws.std() > 1e-12]
    return {
        "ends": draws.quantile(TAILS).T,
        "sd": draws.std(),
        "divergent": float(sampler.get_extra_fields()["diverging"].mean()),
        "effective_size": effective_sample_size(draws.to_numpy().reshape(chains, LONG_RUN, -1)).min(),
    }


def reference_of(name, cache):
    if cache is None:
        return apart(long_run, name)
    if not (path := cache / f"{name}.pkl").exists():
        cache.mkdir(exist_ok=True)
        pd.to_pickle(apart(long_run, name), path)
    return pd.read_pickle(path)


def worst_gap(ends, reference):
    gaps = ends.loc[reference["sd"].index].to_numpy() - reference["ends"].to_numpy()
    return np.max(np.abs(gaps).max(axis=1) / reference["sd"])


def default_run(name, length):
    jax.config.update("jax_enable_x64", True)
    model, start = model_of(name), time.process_time()
    sampler = MCMC(NUTS(model), num_warmup=WARM_UP, num_samples=length, progress_bar=False)
    sampler.run(jax.random.key(1))
    draws = jax.block_until_ready(sampler.get_samples())
    seconds = time.process_time() - start
    return table_of(draws), seconds


def nuts_to_goal(name, reference, ours):
    """The draws and the seconds of a default run that is stopped, with hindsight, as soon as it meets the goal.

    One that has not met it is made longer only if it has taken less than twice our time.
    """
    for longest in DEFAULT_RUNS:
        draws, seconds = apart(default_run, name, longest)
        for length in range(1000, longest, 1000):
            if worst_gap(draws[:length].quantile(TAILS).T, reference) < GOAL:
                return f"{length:,}", apart(default_run, name, length)[1]
        if seconds > 2 * ours:
            break
    return f"{longest:,} or more", seconds


def audits(name, reference, seeds):
    """The first is timed, with the fit."""
    for module in "arviz_stats.base", tc.audit.__module__, tc.from_numpyro.__module__:
        importlib.import_module(module)
    model, start = model_of(name), time.process_time()
    fit = tc.from_numpyro(model)
    found = [tc.audit(fit, rng=0)]
    seconds = time.process_time() - start
    found += [tc.audit(fit, rng=seed) for seed in range(1, seeds)]
    ends = [each.coefficients[["corrected_low", "corrected_high"]] for each in found if each.laplace.reliable]
    return len(fit.mode), found[0].laplace.tv.value, [worst_gap(each, reference) for each in ends], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--cache", type=Path, help="A folder in which to keep the long runs, until a model changes.")
    options = parser.parse_args()
    print("| model | p | NUTS diverges | TV | reliable | worst end, sds | seconds | NUTS's draws | ratio |")
    print("|---" * 9 + "|")
    for name in options.models:
        reference = reference_of(name, options.cache)
        p, tv, gaps, seconds = apart(audits, name, reference, options.seeds)
        length, theirs = nuts_to_goal(name, reference, seconds) if tv < TIMED_BELOW else ("", None)
        cells = [
            name.replace("_", " ") + " †" * (MODELS[name] in HELD_OUT),
            p,
            f"{reference['divergent']:.1%}",
            f"{tv:.2f}",
            f"{len(gaps)} of {options.seeds}",
            f"{max(gaps):.2f}" if gaps else "",
            f"{seconds:.1f}",
            length,
            f"{seconds / theirs:.2f}" if theirs else "",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
