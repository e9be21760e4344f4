"""A stationary AR(1) series around a seasonal mean. v holds artanh ρ, log σ and p - 2 cosine coefficients."""

import jax.numpy as jnp
import numpy as np
from scipy.signal import lfilter

import theorycheck as tc


def build(n, p, rng):
    seasons = np.sqrt(2) * np.cos(2 * np.pi * np.outer(np.arange(n), np.arange(p - 2)) / 52)

    def log_likelihood(v, y):
        noise, rho = y - seasons @ v[2:], jnp.tanh(v[0])
        squares = (1 - rho**2) * noise[0] ** 2 + jnp.sum((noise[1:] - rho * noise[:-1]) ** 2)
        return jnp.log1p(-(rho**2)) / 2 - n * v[1] - squares * jnp.exp(-2 * v[1]) / 2

    def simulate(v, rng):
        shocks = np.exp(v[1]) * rng.standard_normal(n)
        shocks[0] *= np.cosh(v[0])  # to the stationary sd
        return seasons @ v[2:] + lfilter([1], [1, -np.tanh(v[0])], shocks)

    return tc.JaxModel(log_likelihood, simulate, dimension=p, sample_size=n), tc.Truth(0.6 * np.eye(p)[0])
