"""Statements from probability and statistics whose truth is known, chosen to be awkward to judge.

A statement is `plain` if any statistician would decide it from the same numbers. The others cannot be told from their
opposites on their grids, or only by luck: there `inconclusive` is right, and only a wrong verdict counts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from theorycheck import Bound, Experiment, Law, Limit, Rate


@dataclass(frozen=True)
class Statement:
    says: str
    claim: Rate | Bound | Limit | Law
    is_true: bool
    is_plain: bool = True
    has_infinite_mean: bool = False


@dataclass(frozen=True)
class Study:
    simulate: Callable
    grid: dict
    replicates: int
    statements: list[Statement]

    def experiment(self):
        claims = {f"claim-{place}": each.claim for place, each in enumerate(self.statements)}
        return Experiment(
            simulate=self.simulate, grid=self.grid, claims=claims, replicates=self.replicates, block_size=512
        )


STUDIES = []


def true(says, claim, plain=True):
    return Statement(says, claim, True, plain)


def false(says, claim, plain=True, infinite=False):
    return Statement(says, claim, False, plain, infinite)


def study(grid, replicates, *statements):
    return lambda simulate: STUDIES.append(Study(simulate, grid, replicates, list(statements)))


# Rates


@study(
    {"n": [10, 100, 1000], "p": [4, 64]},
    500,
    true("the risk of a mean ≍ p/n", Rate("value", "p / n")),
    false("it is ≍ p/n^0.8", Rate("value", "p / n**0.8")),
    false("it is ≲ √p/n", Rate("value", "sqrt(p) / n", side="upper")),
)
def risk(n, p, rng):
    return rng.chisquare(p) / n


@study(
    {"n": [21, 201, 2001]},
    3000,
    true("the squared error of a uniform median ≍ 1/n", Rate("value", "1 / n")),
    false("it is ≍ log(n)/n", Rate("value", "log(n) / n")),
)
def median(n, rng):
    return (rng.beta((n + 1) / 2, (n + 1) / 2) - 0.5) ** 2


@study(
    {"p": [4, 16, 64, 256]},
    1000,
    true("the largest of p normals ≲ √(2 log p)", Rate("value", "sqrt(2 * log(p))", side="upper"), plain=False),
    false("it is ≲ 1", Rate("value", 1, side="upper"), plain=False),
    false("it is ≳ √p", Rate("value", "sqrt(p)", side="lower")),
)
def largest_normal(p, rng):
    return special.ndtri(rng.random() ** (1 / p))


@study(
    {"n": [2, 10, 50]},
    2000,
    true("the least of n uniforms, 1/(n + 1), ≲ 1/n from n = 2", Rate("value", "1 / n", side="upper"), plain=False),
    false("it is ≲ n^-1.5", Rate("value", "n**-1.5", side="upper")),
)
def least_uniform(n, rng):
    return rng.beta(1, n)


@study(
    {"n": [3, 6, 12]},
    5000,
    true("the biased variance ≲ 1 from n = 3", Rate("value", 1, side="upper"), plain=False),
    false("it is ≲ 1/n", Rate("value", "1 / n", side="upper")),
)
def biased_variance(n, rng):
    return rng.chisquare(n - 1) / n


@study(
    {"n": [10, 100, 1000]},
    500,
    true("collecting n coupons takes ≲ n log n", Rate("value", "n * log(n)", side="upper")),
    false("it takes ≲ n", Rate("value", "n", side="upper")),
)
def coupons(n, rng):
    return rng.geometric(np.arange(1, n + 1) / n).sum()


@study(
    {"n": [10, 100, 1000]},
    1000,
    true("an error n^-1/2 + 3/n is ≍ n^-1/2", Rate("value", "n**-0.5"), plain=False),
    true("it is ≲ n^-1/2", Rate("value", "n**-0.5", side="upper")),
    false("it is ≲ 1/n", Rate("value", "1 / n", side="upper")),
)
def lower_order(n, rng):
    return abs(rng.normal()) * (n**-0.5 + 3 / n)


@study(
    {"n": [1, 10, 100, 1000, 10_000]},
    500,
    false("an error 10/n + 0.1 is ≲ n^-1/2", Rate("value", "n**-0.5", side="upper")),
    true("it is ≳ n^-1/2", Rate("value", "n**-0.5", side="lower")),
)
def stalled(n, rng):
    return abs(rng.normal()) * (10 / n + 0.1)


@study(
    {"h": [0.001, 0.01, 0.1]},
    500,
    true("a central difference errs by ≲ h²", Rate("central", "h**2", side="upper", along="h -> 0")),
    false("a forward difference errs by ≲ h²", Rate("forward", "h**2", side="upper", along="h -> 0")),
    true("a central one errs by ≲ h, with no direction given", Rate("central", "h", side="upper"), plain=False),
)
def differences(h, rng):
    x = rng.random()
    return {
        "central": abs((np.exp(x + h) - np.exp(x - h)) / (2 * h) - np.exp(x)),
        "forward": abs((np.exp(x + h) - np.exp(x)) / h - np.exp(x)),
    }


@study(
    {"t": [0.01, 0.1, 1.0, 10.0]},
    500,
    true("Brownian motion's variance ≍ t", Rate("var(value)", "t")),
    false("it is ≲ 1 as t grows", Rate("var(value)", 1, side="upper", along="t")),
    false("the same, with no direction given", Rate("var(value)", 1, side="upper"), plain=False),
)
def brownian_motion(t, rng):
    return rng.normal() * t**0.5


@study(
    {"n": [16, 128, 1024], "p": [4, 32, 256]},
    300,
    true("p/n ≲ √(p/n) where p ≤ n", Rate("value", "sqrt(p / n)", side="upper", where="p <= n")),
    false("p/n ≲ p^0.25/√n there", Rate("value", "p**0.25 / sqrt(n)", side="upper", where="p <= n")),
)
def risk_in_a_region(n, p, rng):
    return rng.chisquare(p) / n


@study(
    {"n": [10, 100, 1000]},
    2000,
    true("a Cauchy error's median ≍ n^-1/2", Rate("median(abs(value))", "n**-0.5")),
    true("its 90% quantile ≲ n^-0.4", Rate("quantile(abs(value), 0.9)", "n**-0.4", side="upper")),
    false("its mean size ≲ n^-1/4", Rate("abs(value)", "n**-0.25", side="upper"), plain=False, infinite=True),
)
def cauchy_error(n, rng):
    return rng.standard_cauchy() / n**0.5


@study(
    {"n": [10, 100, 1000]},
    1000,
    true("the bias of a uniform's largest value ≍ -1/n", Rate("value", "-1 / n", tolerance=0.1)),
    false("it is ≍ -1/√n", Rate("value", "-1 / sqrt(n)")),
)
def negative_bias(n, rng):
    return -rng.beta(1, n)


@study(
    {"n": [10, 100, 1000]},
    2000,
    true("an event of probability 1/n has one ≍ 1/n", Rate("value", "1 / n"), plain=False),
    false("it has one ≲ 1/n²", Rate("value", "1 / n**2", side="upper"), plain=False),
)
def rarer_and_rarer(n, rng):
    return rng.random() < 1 / n


# Bounds


@study(
    {"n": [1]},
    500,
    false("an event of probability 0.001 has at most 1e-6", Bound("value", 1e-6, statistic="mean"), plain=False),
    true("it has at most 0.03", Bound("value", 0.03, statistic="mean")),
    true("it has at least 0.0005", Bound("value", 0.0005, statistic="mean", side="lower"), plain=False),
)
def rare_event(n, rng):
    return rng.random() < 0.001 * n


@study(
    {"n": [1]},
    500,
    false("Pareto's law of index 0.9 has a mean ≤ 50", Bound("value", 50, statistic="mean"), False, infinite=True),
    true("its median is at most 3", Bound("value", 3, statistic="median")),
    false("its median is at most 1.6", Bound("value", 1.6, statistic="median")),
)
def infinite_mean(n, rng):
    return n + rng.pareto(0.9)


@study(
    {"k": list(range(1, 17))},
    32,
    true("the mean of 1 - χ²₁ is at most 0, in 16 small cells", Bound("value", 0, statistic="mean"), plain=False),
    false("it is at most -1", Bound("value", -1, statistic="mean")),
)
def skewed(k, rng):
    return 1 - rng.normal() ** 2


@study(
    {"n": [25, 400]},
    1000,
    true("Hoeffding's inequality", Bound("value", "1 / sqrt(n)", probability="1 - exp(-2)")),
    false("the same with exp(-6)", Bound("value", "1 / sqrt(n)", probability="1 - exp(-6)")),
)
def coins(n, rng):
    return rng.binomial(n, 0.5) / n - 0.5


@study(
    {"n": [5, 50]},
    4000,
    true("Student's test has level 5%", Bound("student", 0.05, statistic="mean", side="both", tolerance=0.015)),
    false("the normal test has at most that", Bound("normal", 0.05, statistic="mean", tolerance=0.005)),
)
def tests(n, rng):
    size = abs(rng.standard_t(n - 1))
    return {"student": size > {5: 2.7764451, 50: 2.0095752}[n], "normal": size > 1.959964}


@study(
    {"n": [3, 30]},
    200,
    true("the geometric mean is at most the arithmetic", Bound("geometric", "arithmetic")),
    false("it is at least half of it", Bound("geometric", "arithmetic / 2", side="lower")),
    true("residuals sum to 0, but for rounding", Bound("abs(residue)", 0)),
)
def means(n, rng):
    values = rng.exponential(size=n)
    arithmetic = values.mean()
    return {
        "arithmetic": arithmetic,
        "geometric": np.exp(np.log(values).mean()),
        "residue": (values - arithmetic).sum(),
    }


@study(
    {"n": [1]},
    1000,
    false("a mean is at most 1, though 0.5% overflow", Bound("value", 1, statistic="mean"), plain=False),
    true("its median is at most 1 all the same", Bound("value", 1, statistic="median")),
)
def overflowing(n, rng):
    if rng.random() < 0.005:
        raise OverflowError("math range error")
    return rng.random() * n


@study(
    {"n": [1]},
    200,
    false("the 99.9% normal quantile is at most 2.9", Bound("quantile(value, 0.999)", 2.9), plain=False),
    true("the 90% quantile is at most 2", Bound("quantile(value, 0.9)", 2)),
)
def normal(n, rng):
    return rng.normal() * n


@study(
    {"n": [1]},
    500,
    false("a loss of 100 × Exp, 1 time in 200, has a mean ≤ 0.3", Bound("value", 0.3, statistic="mean"), plain=False),
    true("it has a mean ≥ 0.4", Bound("value", 0.4, statistic="mean", side="lower"), plain=False),
)
def rare_loss(n, rng):
    return (rng.random() < 0.005) * rng.exponential(100 * n)


# Limits


@study(
    {"n": [1]},
    500,
    true("an event has probability 0.002 ± 0.001", Limit("value", 0.002, 0.001), plain=False),
    false("it has 0.05 ± 0.01", Limit("value", 0.05, 0.01)),
)
def event(n, rng):
    return rng.random() < 0.002 * n


@study(
    {"sigma": [4]},
    1000,
    true("exp(4z - 8) has the mean 1", Limit("value", 1, 0.1), plain=False),
    false("it has a mean ≤ 0.5", Bound("value", 0.5, statistic="mean"), plain=False),
)
def wild_lognormal(sigma, rng):
    return np.exp(sigma * rng.normal() - sigma**2 / 2)


@study(
    {"sigma": [1]},
    500,
    true("exp(z - 1/2) has the mean 1 ± 0.4", Limit("value", 1, 0.4)),
    false("it has the mean 0.5 ± 0.1", Limit("value", 0.5, 0.1)),
    false("it has the mean 2 ± 0.3", Limit("value", 2, 0.3)),
)
def mild_lognormal(sigma, rng):
    return np.exp(sigma * rng.normal() - sigma**2 / 2)


@study(
    {"n": [1]},
    1000,
    true("Pareto's law of index 1.3 has the mean 13/3", Limit("value", "13 / 3", 0.2), plain=False),
    false("it has a mean ≤ 4", Bound("value", 4, statistic="mean"), plain=False),
)
def infinite_variance(n, rng):
    return n + rng.pareto(1.3)


@study(
    {"h": [0.001, 0.01, 0.1, 1.0]},
    500,
    true("1 + h tends to 1 as h shrinks", Limit("near", 1, 0.05, along="h -> 0")),
    true("the same, with no direction given", Limit("near", 1, 0.05), plain=False),
    false("1 + 0.001/h does so too", Limit("far", 1, 0.05, along="h -> 0")),
    false("the same, with no direction given", Limit("far", 1, 0.05), plain=False),
)
def steps(h, rng):
    noise = 0.1 * rng.normal()
    return {"near": 1 + h + noise, "far": 1 + 0.001 / h + noise}


@study(
    {"sigma": [1, 2], "n": [5, 50, 500]},
    500,
    true("the biased variance is consistent", Limit("value", "sigma**2", 0.1, along="n")),
    true("the same, with sigma typed first and no direction", Limit("value", "sigma**2", 0.1), plain=False),
    false("it tends to 0.8 σ²", Limit("value", "0.8 * sigma**2", 0.1, along="n")),
)
def variance(sigma, n, rng):
    return sigma**2 * rng.chisquare(n - 1) / n


@study(
    {"p": [4, 16, 64, 256]},
    500,
    true("the largest normal over √(2 log p) tends to 1", Limit("value", 1, 0.05), plain=False),
    false("it tends to 0.5", Limit("value", 0.5, 0.05)),
)
def scaled_largest_normal(p, rng):
    return special.ndtri(rng.random() ** (1 / p)) / np.sqrt(2 * np.log(p))


# Laws


@study(
    {"n": [3]},
    4000,
    true("Student's statistic has Student's law", Law("value", "t(n - 1)", 0.04)),
    false("it is normal", Law("value", "norm", 0.03)),
)
def student(n, rng):
    return rng.normal() / np.sqrt(rng.chisquare(n - 1) / (n - 1))


@study(
    {"n": [20]},
    3000,
    true("failures before a success are geometric from 0", Law("failures", "geom(0.5, loc=-1)", 0.05)),
    false("they are geometric from 1", Law("failures", "geom(0.5)", 0.05)),
    true("a centred count is a shifted binomial", Law("centred", "binom(n, 0.5, loc=-n / 2)", 0.05)),
    true("a count rebuilt from its share is binomial", Law("rebuilt", stats.Binomial(n=20, p=0.55), 0.05)),
    true("draws without replacement are hypergeometric", Law("drawn", "hypergeom(n, 7, 9)", 0.05)),
    false("they are binomial", Law("drawn", "binom(9, 7 / n)", 0.02)),
)
def counts(n, rng):
    return {
        "failures": rng.geometric(0.5) - 1,
        "centred": rng.binomial(n, 0.5) - n / 2,
        "rebuilt": rng.binomial(n, 0.55) * (1 / n) * n,
        "drawn": rng.hypergeometric(7, n - 7, 9),
    }


@study(
    {"n": [1]},
    3000,
    true("a coin with a random chance q is Bernoulli(q)", Law("fair", "bernoulli(q)", 0.05)),
    false("so is one with the chance q + 0.15", Law("bent", "bernoulli(q)", 0.05)),
)
def random_chance(n, rng):
    q, u = rng.uniform(0.1, 0.7), rng.random()
    return {"q": q, "fair": u < q * n, "bent": u < q + 0.15}


@study(
    {"n": [200]},
    3000,
    true("many rare events have Poisson's law", Law("value", "poisson(2)", 0.05)),
    false("they have the normal law", Law("value", "norm(2, sqrt(2))", 0.05)),
)
def rare_successes(n, rng):
    return rng.binomial(n, 2 / n)
