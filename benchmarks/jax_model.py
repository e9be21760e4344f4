"""A `JaxModel` against the built-in model, on distinct rows. Times are CPU seconds, the least of several rounds.

A replicate is simulated and fitted, and gives its Fisher and Wilks remainders. A study also measures the Laplace
error of one posterior in each block of 32.

Compiling and the estimate of E L are paid once for each shape and each design, and are shown apart.
"""

import time

import jax
import numpy as np
from scipy import special

import theorycheck as tc
from theorycheck.inference.conditions import measure_conditions
from theorycheck.inference.fit.batch import fit_around
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.theories.bayes.sample import MeasuredPosterior

SIZES = (200, 4), (1000, 8), (2000, 32), (5000, 64)
BLOCK, DRAWS, ROUNDS = 32, 400, 5


def logistic(X):
    def log_likelihood(v, y):
        eta = X @ v
        return y @ eta - jax.nn.softplus(eta).sum()

    return log_likelihood, lambda v, rng: rng.binomial(1, special.expit(X @ v)), tc.GLM(X, "binomial")


def probit(X):
    def log_likelihood(v, y):
        return jax.scipy.special.log_ndtr((2 * y - 1) * (X @ v)).sum()

    return log_likelihood, lambda v, rng: rng.binomial(1, special.ndtr(X @ v)), tc.Probit(X)


def poisson(X):
    def log_likelihood(v, y):
        eta = X @ v
        return y @ eta - jax.numpy.exp(eta).sum()

    return log_likelihood, lambda v, rng: rng.poisson(np.exp(X @ v)), tc.GLM(X, "poisson")


def timed(function, *arguments):
    start = time.process_time()
    found = function(*arguments)
    return time.process_time() - start, found


def models(family, n, p, seed):
    *functions, built_in = family(np.random.default_rng(seed).standard_normal((n, p)))
    return tc.JaxModel(*functions, dimension=p, sample_size=n), built_in


def first_calls(model, truth):
    density, point = model.log_likelihood(model.simulate(truth, 1, rng=0)[0]), truth.parameter
    density(point), density.gradient(point), density.information(point), density.derivative(point, 4)(point[None])


def expectation(model, truth):
    """With the conditions, which are measured on it."""
    target = fit_expected(model, truth, tc.GaussianPrior(sd=1.0).sized(model.dimension))
    observed = model.log_likelihood(model.simulate(truth, 1, rng=0)[0])
    measure_conditions(model, truth, target, observed, 3.0, np.random.default_rng(0))
    return target


def block(model, truth, target, seed):
    replicates = model.replicates(model.simulate(truth, BLOCK, rng=seed))
    modes = fit_around(target, replicates).modes
    return replicates.gradient(target.mode), replicates.tangent_gap(target.mode)(modes - target.mode)


def posterior(model, truth, target, seed):
    fit = tc.fit(model, model.simulate(truth, 1, rng=seed)[0], tc.GaussianPrior(sd=1.0))
    return MeasuredPosterior(fit, DRAWS, np.random.default_rng(seed)).error


if __name__ == "__main__":
    first_calls(models(poisson, 8, 1, 0)[0], tc.Truth(np.zeros(1)))  # JAX starts up
    print("| model | n × p | compiling | another design | E L | a replicate, ms | over built-in | with the posterior |")
    print("|---" * 8 + "|")
    for family in (logistic, probit, poisson):
        for n, p in SIZES:
            truth = tc.Truth(np.full(p, 0.6 / np.sqrt(p)))
            compiling, again = (timed(first_calls, models(family, n, p, seed)[0], truth)[0] for seed in (1, 2))
            pair = models(family, n, p, 3)
            (estimating, target), (_, exact) = (timed(expectation, each, truth) for each in pair)
            sides = list(zip(pair, (target, exact), strict=True))
            (ours, theirs), (our_error, their_error) = (
                np.min(
                    [[timed(job, each, truth, fit, seed)[0] for each, fit in sides] for seed in range(ROUNDS)], axis=0
                )
                for job in (block, posterior)
            )
            print(
                f"| {family.__name__} | {n:,} × {p} | {compiling:.2f} | {again:.2f} | {estimating:.2f} "
                f"| {1000 * ours / BLOCK:.2f} | {ours / theirs:.1f} "
                f"| {(ours + our_error) / (theirs + their_error):.1f} |",
                flush=True,
            )
