"""The statistics of a cell, against scipy's intervals and against their own coverage."""

import numpy as np
import pytest
from scipy import stats

from theorycheck.stats.propagation import propagate
from theorycheck.stats.statistics import STATISTICS, Observations, mean, quantile


def independent(values, **known):
    return Observations(values=np.asarray(values, float), blocks=np.arange(len(values)), **known)


@pytest.mark.parametrize("successes", [0, 1, 37, 200])
def test_a_column_of_zeros_and_ones_has_the_exact_binomial_interval(successes):
    found = mean(independent(np.arange(200) < successes)).estimate.interval()
    assert found == pytest.approx(tuple(stats.binomtest(successes, 200).proportion_ci()), abs=1e-9)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_quantile_has_the_interval_of_order_statistics(level):
    values = np.random.default_rng(0).exponential(size=300)
    oracle = stats.quantile_test(values, p=level).confidence_interval()
    assert quantile(independent(values), level).estimate.interval() == pytest.approx(tuple(oracle))


def test_failed_replicates_may_lie_at_either_end_of_the_range():
    values = np.random.default_rng(0).random(90)
    low, high = mean(independent(values, range=(0, 1))).estimate.interval()
    found = mean(independent(values, range=(0, 1), failed=10)).estimate.interval()
    assert found == pytest.approx((0.9 * low, 0.9 * high + 0.1))
    assert mean(independent(values, failed=1)).estimate.interval() == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("name", "truth"), [("mean", 1), ("rms", 2**0.5), ("median", np.log(2)), ("var", 1), ("sd", 1)]
)
def test_each_interval_covers_under_an_exponential_law(name, truth):
    samples = np.random.default_rng(0).exponential(size=(300, 200))
    low, high = np.transpose([STATISTICS[name](independent(each)).estimate.interval() for each in samples])
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) < 1


def test_a_ratio_of_means_has_the_error_of_the_delta_method():
    rng = np.random.default_rng(0)
    below = rng.exponential(size=5000)
    above = below * rng.normal(2, 0.1, 5000)
    parts = {"above": mean(independent(above)), "below": mean(independent(below))}
    found = propagate(lambda values: values["above"] / values["below"], parts)
    assert found.stderr == pytest.approx(stats.sem(above - found.value * below) / below.mean(), rel=0.01)
    assert found.low < 2 < found.high < found.low + 5 * found.stderr


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["mean", "rms", "median", "sd"])
def test_an_interval_follows_the_units(name, seed):
    values = np.random.default_rng(seed).lognormal(size=100)
    plain, scaled = (np.array(STATISTICS[name](independent(unit * values)).estimate.interval()) for unit in (1, 1e-30))
    np.testing.assert_allclose(scaled, 1e-30 * plain, rtol=1e-6)
