"""A choice among three classes. v holds p/2 coefficients for each of two, and the third is the baseline."""

import jax.numpy as jnp
import numpy as np

import theorycheck as tc


def build(n, p, rng):
    X = np.random.default_rng([n, p]).standard_normal((n, p // 2))  # one design for the whole cell

    def log_likelihood(v, y):
        first, second = v.reshape(2, -1) @ X.T
        return jnp.sum((y == 0) * first + (y == 1) * second - jnp.log1p(jnp.exp(first) + jnp.exp(second)))

    def simulate(v, rng):
        utilities = np.vstack([v.reshape(2, -1) @ X.T, np.zeros(n)])
        return np.argmax(utilities + rng.gumbel(size=(3, n)), axis=0)

    return tc.JaxModel(log_likelihood, simulate, dimension=p, sample_size=n), tc.Truth(0.6 * np.eye(p)[0])
