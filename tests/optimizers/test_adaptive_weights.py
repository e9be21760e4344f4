import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc


def by_weights(problem, start, **options):
    return tc.maximize(problem, start, method="weights", vectorized=True, **options)


@pytest.mark.parametrize("seed", range(12))
def test_the_defaults_reach_the_mode_from_any_start(logistic, seed):
    rng = np.random.default_rng(seed)
    dimension = [2, 5, 16, 64][seed % 4]
    problem = logistic(dimension, repeats=4 ** rng.integers(1, 8), stretch=rng.uniform(1, 5), seed=seed)
    result = by_weights(problem, rng.standard_normal(dimension), rng=rng)
    assert result.success
    assert problem.mode_error(result.x) < 0.1 * np.sqrt(dimension)


@pytest.mark.parametrize("scale", [1e-4, 1e3])
def test_the_prior_learns_its_size_and_the_posteriors_shape(logistic, scale):
    problem = logistic(4, stretch=100)
    result = by_weights(problem, problem.start, scale=scale, rng=0)
    assert problem.mode_error(result.x) < 0.2
    ratios = np.linalg.eigvals(result.sample.prior_covariance @ problem.precision).real
    assert ratios.max() / ratios.min() < np.linalg.cond(problem.precision) / 100


def test_a_tight_tolerance_is_delivered(logistic):
    problem = logistic(6)
    result = by_weights(problem, problem.start, tolerance=1e-4, rng=0)
    assert result.success
    assert problem.mode_error(result.x) < 1e-4


@pytest.mark.parametrize("shrink", [None, 0.7])
def test_only_the_last_sample_is_kept_and_it_is_the_prior_weighted_by_the_likelihood(logistic, shrink):
    problem = logistic(3)
    result = by_weights(problem, problem.start, draws=4000, shrink=shrink, rng=0)
    sample = result.sample
    assert all(step.sample is None for step in result.history)
    np.testing.assert_array_equal(sample.prior_mean, result.history[-2].mean)
    np.testing.assert_allclose(sample.weights, special.softmax(problem(sample.draws)))
    np.testing.assert_allclose(sample.weights @ sample.draws, result.x)
    # Half of them, since the other half may be their mirror images.
    normals = np.linalg.solve(np.linalg.cholesky(sample.prior_covariance), (sample.draws[:2000] - sample.prior_mean).T)
    assert stats.kstest((normals**2).sum(axis=0), stats.chi2(3).cdf).pvalue > 0.001


def test_the_last_prior_is_wide_enough_for_the_likelihood_to_show(logistic):
    problem = logistic(8, repeats=1024)
    sample = by_weights(problem, problem.start, rng=0).sample
    assert 0.1 < 1 / np.sum(sample.weights**2) / len(sample.weights) < 0.8


def test_no_tempering_means_the_plain_procedure(logistic):
    problem = logistic(2)
    untempered = by_weights(problem, problem.start, tempering=0, rng=0)
    assert list(untempered.x) == list(by_weights(problem, problem.start, shrink=0.7, draws=1000, rng=0).x)
