"""NumPyro models for nuts.py. Each function simulates its data, and returns the model."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro import deterministic, factor, sample
from scipy import special

SCHOOL_EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])  # Rubin (1981), as in NumPyro's README
SCHOOL_ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def normals(name, *shape, sd=1.0):
    return sample(name, dist.Normal(0, sd).expand(shape))


def logistic(rng):
    x = rng.normal(size=(2000, 20))
    y = rng.binomial(1, special.expit(x[:, 0] - x[:, 1] / 2))
    return lambda: sample("y", dist.Bernoulli(logits=x @ normals("beta", 20, sd=2.5)), obs=y)


def negative_binomial(rng):
    x = rng.normal(size=(300, 4))
    y = rng.negative_binomial(3, 3 / (3 + np.exp(1 + x[:, 0] / 2)))

    def model():
        mean = jnp.exp(sample("level", dist.Normal(0, 5)) + x @ normals("beta", 4))
        sample("y", dist.NegativeBinomial2(mean, sample("size", dist.Exponential(0.2))), obs=y)

    return model


def badly_scaled(rng):
    x = np.column_stack([np.ones(200), rng.uniform(1990, 2020, 200), rng.lognormal(14, 1, 200)])
    y = x @ [-4e4, 25, 2e-4] + 300 * rng.normal(size=200)

    def model():
        beta = sample("beta", dist.Normal(0, np.array([1e6, 1e3, 1.0])))
        sample("y", dist.Normal(x @ beta, sample("sigma", dist.HalfCauchy(1000))), obs=y)

    return model


def arma(rng):
    shocks, y = rng.normal(size=301), np.zeros(301)
    for t in range(1, 301):
        y[t] = 0.5 + 0.6 * y[t - 1] + 0.3 * shocks[t - 1] + shocks[t]

    def model():
        level = sample("level", dist.Normal(0, 5))
        phi, theta = (sample(name, dist.Uniform(-1, 1)) for name in ("phi", "theta"))
        _, errors = jax.lax.scan(lambda last, gap: (gap - theta * last,) * 2, 0.0, y[1:] - level - phi * y[:-1])
        sample("errors", dist.Normal(0, sample("sigma", dist.HalfNormal(5))), obs=errors)
        deterministic("mean", level / (1 - phi))

    return model


def gaussian_process(rng):
    x = np.sort(rng.uniform(0, 10, 50))
    y, gaps = np.sin(1.5 * x) + 0.3 * rng.normal(size=50), (x[:, None] - x) ** 2

    def model():
        size, length, noise = (sample(name, dist.LogNormal(0, 1)) for name in ("size", "length", "noise"))
        covariance = size**2 * jnp.exp(-gaps / (2 * length**2)) + noise**2 * np.eye(50)
        sample("y", dist.MultivariateNormal(np.zeros(50), covariance), obs=y)

    return model


def eight_schools(rng, centred=False):
    def model():
        mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfCauchy(5))
        if centred:
            theta = sample("theta", dist.Normal(mu, tau).expand([8]))
        else:
            theta = deterministic("theta", mu + tau * normals("z", 8))
        sample("y", dist.Normal(theta, SCHOOL_ERRORS), obs=SCHOOL_EFFECTS)

    return model


def counts_in_groups(rng):
    group, x = np.repeat(np.arange(40), 8), rng.normal(size=320)
    y = rng.poisson(np.exp(0.5 + 0.3 * x + 0.6 * rng.normal(size=40)[group]))

    def model():
        effects = sample("mu", dist.Normal(0, 2)) + sample("tau", dist.HalfNormal(1)) * normals("z", 40)
        sample("y", dist.Poisson(jnp.exp(effects[group] + normals("beta") * x)), obs=y)

    return model


def centred_groups(rng):
    group = np.repeat(np.arange(20), 12)
    y = rng.normal(3 + rng.normal(size=20)[group])

    def model():
        effects = sample(
            "a", dist.Normal(sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfNormal(2))).expand([20])
        )
        sample("y", dist.Normal(effects[group], sample("sigma", dist.HalfNormal(2))), obs=y)

    return model


def stochastic_volatility(rng):
    y = np.exp(np.cumsum(0.2 * rng.normal(size=100))) * rng.normal(size=100)

    def model():
        walk = sample("step", dist.HalfNormal(0.3)) * jnp.cumsum(normals("z", 100))
        sample("y", dist.Normal(0, jnp.exp(normals("start") + walk)), obs=y)

    return model


def lasso(rng):
    x = rng.normal(size=(60, 10))
    y = x[:, 0] - x[:, 1] + rng.normal(size=60)

    def model():
        beta = sample("beta", dist.Laplace(0, 0.2).expand([10]))
        sample("y", dist.Normal(x @ beta, sample("sigma", dist.HalfNormal(2))), obs=y)

    return model


def funnel(rng):
    return lambda: normals("x", 9, sd=jnp.exp(normals("v", sd=3.0) / 2))


def centred_schools(rng):
    return eight_schools(rng, centred=True)


def robust_regression(rng):
    x = rng.normal(size=(400, 3))
    y = x @ [1.0, -2, 0] + rng.standard_t(3, 400)

    def model():
        freedom, scale = sample("nu", dist.Gamma(2, 0.1)), sample("sigma", dist.HalfNormal(5))
        sample("y", dist.StudentT(freedom, x @ normals("beta", 3, sd=5.0), scale), obs=y)

    return model


def ordinal(rng):
    x = rng.normal(size=(500, 3))
    y = np.digitize(x[:, 0] + rng.logistic(size=500), [-1.5, 0, 1, 2.5])

    def model():
        cuts = sample(
            "cuts", dist.TransformedDistribution(dist.Normal(0, 2).expand([4]), dist.transforms.OrderedTransform())
        )
        sample("y", dist.OrderedLogistic(x @ normals("beta", 3, sd=2.0), cuts), obs=y)

    return model


def correlations(rng):
    y = rng.multivariate_normal(np.zeros(3), [[1, 0.6, 0], [0.6, 2, -0.5], [0, -0.5, 1]], 120)

    def model():
        root = sample("sd", dist.HalfNormal(3).expand([3]))[:, None] * sample("L", dist.LKJCholesky(3, 2.0))
        sample("y", dist.MultivariateNormal(normals("mu", 3, sd=5.0), scale_tril=root), obs=y)

    return model


def mixture(rng):
    y = rng.normal(rng.choice([-3.0, 0.5, 5], 400, p=[0.3, 0.5, 0.2]))

    def model():
        means = sample("means", dist.Normal(np.array([-3.0, 0, 4]), 0.7))
        shares = dist.Categorical(sample("shares", dist.Dirichlet(np.full(3, 2.0))))
        sample("y", dist.MixtureSameFamily(shares, dist.Normal(means, sample("sigma", dist.LogNormal(0, 0.5)))), obs=y)

    return model


def dose_response(rng):
    dose = np.repeat([0.0, 5, 25, 100, 400], 8)
    y = 10 + 30 * dose / (40 + dose) + 5 * rng.normal(size=40)

    def model():
        curve = normals("base", sd=50.0) + normals("top", sd=50.0) * dose / (
            sample("ed50", dist.LogNormal(4, 1.5)) + dose
        )
        sample("y", dist.Normal(curve, sample("sigma", dist.HalfNormal(10))), obs=y)

    return model


def censored_lifetimes(rng):
    treated = np.arange(150) % 2
    times = np.minimum(1000 * np.exp(0.5 * treated) * rng.weibull(1.5, 150), 1500)

    def model():
        shape, effect = sample("shape", dist.LogNormal(0, 1)), normals("effect")
        hazard = (times / jnp.exp(sample("level", dist.Normal(5, 5)) + effect * treated)) ** shape
        factor("y", (times < 1500) * jnp.log(shape * hazard / times) - hazard)
        deterministic("hazard_ratio", jnp.exp(-shape * effect))

    return model


def latent_process(rng):
    x = np.linspace(0, 6, 25)
    y, gaps = rng.poisson(np.exp(1.5 + np.sin(x))), np.abs(x[:, None] - x)

    def model():
        scaled = gaps / sample("length", dist.InverseGamma(5, 5))
        root = jnp.linalg.cholesky((1 + scaled) * jnp.exp(-scaled) + 1e-6 * np.eye(25))
        f = deterministic("f", normals("mu", sd=2.0) + sample("size", dist.HalfNormal(1)) * root @ normals("z", 25))
        sample("y", dist.Poisson(jnp.exp(f)), obs=y)

    return model


def varying_slopes(rng):
    person, day = np.repeat(np.arange(18), 10), np.tile(np.arange(10.0), 18)
    y = rng.normal(250 + 25 * rng.normal(size=18)[person] + (10 + 6 * rng.normal(size=18)[person]) * day, 25)

    def model():
        root = sample("tau", dist.HalfNormal(30).expand([2]))[:, None] * sample("L", dist.LKJCholesky(2, 2.0))
        lines = normals("beta", 2, sd=300.0) + normals("z", 18, 2) @ root.T
        sample("y", dist.Normal(lines[person, 0] + lines[person, 1] * day, sample("sigma", dist.HalfNormal(50))), obs=y)

    return model


def item_response(rng):
    y = rng.binomial(1, special.expit(rng.normal(size=(60, 1)) * rng.lognormal(0, 0.3, 8) - rng.normal(size=8)))

    def model():
        slopes = sample("slope", dist.LogNormal(0, 0.5).expand([8]))
        sample("y", dist.Bernoulli(logits=normals("ability", 60, 1) * slopes - normals("difficulty", 8, sd=2.0)), obs=y)

    return model


TUNED_ON = [
    logistic, negative_binomial, badly_scaled, arma, gaussian_process, eight_schools, counts_in_groups, centred_groups,
    stochastic_volatility, lasso, funnel, centred_schools,
]  # fmt: skip
HELD_OUT = [
    robust_regression, ordinal, correlations, mixture, dose_response, censored_lifetimes, latent_process,
    varying_slopes, item_response,
]  # fmt: skip
MODELS = {make.__name__: make for make in TUNED_ON + HELD_OUT}
