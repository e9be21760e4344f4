"""What `speed.py` races against. All work in float64, under a flat prior, and share no code with theorycheck."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import statsmodels.api as sm

jax.config.update("jax_enable_x64", True)

STATSMODELS = {"binomial": sm.Logit, "poisson": sm.Poisson}  # faster than its GLM class
CUMULANTS = {"binomial": jax.nn.softplus, "poisson": jnp.exp}
NEWTON_TOLERANCE = 1e-3  # on the whitened step. It is still taken, and convergence is quadratic.


def statsmodels_loop(family, design, data, start):
    models = (STATSMODELS[family](y, design, check_rank=False) for y in data)
    return np.array([model.fit(start_params=start, disp=0).params for model in models])


@partial(jax.jit, static_argnames=["family", "batch"])
def jax_newton(family, design, data, start, batch):
    """Newton's method, vmapped over `batch` data sets at a time."""

    def fit(y):
        def step(state):
            point, _ = state
            eta = design @ point
            mean = jax.nn.sigmoid(eta) if family == "binomial" else jnp.exp(eta)
            variance = mean * (1 - mean) if family == "binomial" else mean
            gradient = (y - mean) @ design
            move = jax.scipy.linalg.solve((design.T * variance) @ design, gradient, assume_a="pos")
            return point + move, move @ gradient

        return jax.lax.while_loop(lambda state: state[1] > NEWTON_TOLERANCE**2, step, (start, jnp.inf))[0]

    return jax.lax.map(fit, data, batch_size=batch)


@partial(jax.jit, static_argnames=["family", "batch"])
def jax_log_posteriors(family, design, y, points, batch):
    """Up to a constant, vmapped over `batch` points at a time."""
    statistic = y @ design
    return jax.lax.map(
        lambda point: statistic @ point - CUMULANTS[family](design @ point).sum(), points, batch_size=batch
    )
