"""Check `laplace_error` against NumPyro's NUTS on a dense logistic model, and time both to a 5% mean shift.

The NUTS side shares no code with theorycheck but the mode and precision that define the Gaussian.
"""

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer import MCMC, NUTS
from scipy import optimize, special

import theorycheck as tc

jax.config.update("jax_enable_x64", True)
BATCHES, WARM_UP, GOAL = 20, 300, 0.05


def potential_of(design, y, fit):
    """Minus the log-posterior in whitened coordinates, which is NUTS's best case."""
    axes = np.linalg.inv(np.linalg.cholesky(fit.precision))

    def potential(z):
        point = fit.mode + z @ axes
        eta = design @ point
        return jnp.sum(jnp.logaddexp(0, eta) - y * eta) + point @ point / 2

    return potential


def from_samples(potential, samples, normals):
    """(tv, symmetric tv, squared mean shift) from posterior and Gaussian samples."""
    evaluate = jax.jit(lambda points: jax.lax.map(potential, points, batch_size=256))

    def log_ratios(points):
        both = [np.sum(points**2, axis=1) / 2 - evaluate(sign * points) + potential(0 * points[0]) for sign in (1, -1)]
        return np.array(both[0]), np.logaddexp(*both) - np.log(2)

    distances = []
    for posterior, gaussian in zip(log_ratios(samples), log_ratios(normals), strict=True):

        def imbalance(level, posterior=posterior, gaussian=gaussian):
            return special.expit(gaussian - level).mean() - special.expit(level - posterior).mean()

        level = optimize.brentq(imbalance, -50, 50)
        terms = (np.tanh(np.abs(posterior - level) / 2) + np.tanh(np.abs(gaussian - level) / 2)) / 2
        by_batch = terms.reshape(BATCHES, -1).mean(axis=1)
        distances.append(tc.Estimate(by_batch.mean(), by_batch.std(ddof=1) / np.sqrt(BATCHES)))
    means = samples.reshape(BATCHES, -1, samples.shape[1]).mean(axis=1)
    covariance = np.cov(means.T) / BATCHES
    shift = np.sqrt(np.sum(means.mean(axis=0) ** 2) - np.trace(covariance))
    return *distances, tc.Estimate(shift, np.sqrt(means.mean(axis=0) @ covariance @ means.mean(axis=0)) / shift)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--p", type=int, default=50)
    parser.add_argument("--samples", type=int, default=20_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    design = rng.normal(size=(options.n, options.p))
    y = rng.binomial(1, special.expit(design[:, 0]))

    for _ in range(2):  # the first call loads a compiled loop
        start = time.process_time()
        fit = tc.fit(tc.GLM(design, "binomial"), y, tc.GaussianPrior(sd=1))
        ours = tc.laplace_error(fit, rng=rng)
        our_time = time.process_time() - start

    potential = potential_of(design, y, fit)
    sampler = MCMC(NUTS(potential_fn=potential), num_warmup=WARM_UP, num_samples=options.samples, progress_bar=False)
    start = time.process_time()
    sampler.run(jax.random.PRNGKey(0), init_params=jnp.zeros(options.p))
    samples = np.asarray(sampler.get_samples())
    their_time = time.process_time() - start
    theirs = from_samples(potential, samples, rng.normal(size=samples.shape))

    print(f"n = {options.n}, p = {options.p}\n\n| | theorycheck | NUTS | gap in standard errors |\n|---|---|---|---|")
    for name, other in zip(("tv", "tv_symmetric", "mean_shift"), theirs, strict=True):
        own = getattr(ours, name)
        gap = (own.value - other.value) / np.hypot(own.stderr, other.stderr)
        print(f"| `{name}` | {own} | {other} | {gap:.1f} |")
        assert abs(gap) < 4, name
    # Both errors fall as the root of the work. NUTS's time includes compiling, which flatters it when scaled down.
    needed = [
        seconds * (shift.stderr / shift.value / GOAL) ** 2
        for seconds, shift in ((our_time, ours.mean_shift), (their_time, theirs[2]))
    ]
    print(f"| seconds taken | {our_time:.2g} | {their_time:.2g} | |")
    print(f"| seconds to a mean shift within {GOAL:.0%} | {needed[0]:.2g} | {needed[1]:.2g} | |")


if __name__ == "__main__":
    main()
