"""Regression with Student's noise. v holds the log of its scale, and then p - 1 coefficients."""

import jax.numpy as jnp
import numpy as np

import theorycheck as tc


def build(n, p, rng, degrees=5):
    def log_likelihood(v, data):
        X, y = data
        residuals = (y - X @ v[1:]) * jnp.exp(-v[0])
        return -n * v[0] - (degrees + 1) / 2 * jnp.log1p(residuals**2 / degrees).sum()

    def simulate(v, rng):
        X = rng.standard_normal((n, p - 1))
        return X, X @ v[1:] + np.exp(v[0]) * rng.standard_t(degrees, n)

    return tc.JaxModel(log_likelihood, simulate, dimension=p, sample_size=n), tc.Truth(0.6 * np.eye(p)[1])
