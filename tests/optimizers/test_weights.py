import numpy as np
import pytest
from scipy import stats

import theorycheck as tc
from theorycheck.optimizers.result import Status
from theorycheck.optimizers.weights import weighted_step

PRECISION = np.array([[400.0, 120.0], [120.0, 200.0]])
MODE = np.array([0.7, -0.4])


def quadratic(points):
    return -0.5 * np.einsum("...i,ij,...j->...", points - MODE, PRECISION, points - MODE)


def test_one_step_is_the_conjugate_update_with_the_prior_counted_once():
    start, sd = MODE + 0.1, np.full(2, 0.07)
    step = weighted_step(quadratic, start, sd, 400_000, np.random.default_rng(0))
    once, twice = (MODE + np.linalg.solve(PRECISION + np.diag(k / sd**2), k * 0.1 / sd**2) for k in (1, 2))
    assert np.abs(step.mean - once).max() < 1e-3 < 1e-2 < np.abs(step.mean - twice).max()


@pytest.mark.parametrize("vectorized", [False, True])
def test_finds_the_mode_and_covariance_of_a_quadratic(vectorized):
    result = tc.maximize(quadratic, [0, 0], method="weights", vectorized=vectorized, rng=1)
    assert result.success
    assert quadratic(result.x) > -0.01
    np.testing.assert_allclose(result.covariance, np.linalg.inv(PRECISION), rtol=1e-6)


def test_the_prior_shrinks_geometrically_around_the_last_mean():
    history = tc.maximize(quadratic, [0, 0], method="weights", scale=[1, 2], shrink=0.6, vectorized=True, rng=1).history
    np.testing.assert_allclose([step.prior_sd for step in history], np.outer(0.6 ** np.arange(len(history)), [1, 2]))
    np.testing.assert_array_equal([step.prior_mean for step in history[1:]], [step.mean for step in history[:-1]])
    assert {step.power for step in history} == {1}


def test_a_prior_too_narrow_to_reach_the_mode_stalls():
    result = tc.maximize(quadratic, [0, 0], method="weights", scale=1e-3, shrink=0.7, vectorized=True, rng=2)
    assert result.status is Status.STALLED
    assert result.mode_error == pytest.approx(np.sqrt(-2 * quadratic(result.x)), rel=0.01)


def test_a_tempered_step_is_the_conjugate_update_for_its_power():
    start, sd = np.zeros(2), np.ones(2)
    step = weighted_step(quadratic, start, sd, 200_000, np.random.default_rng(0), tempering=0.3)
    assert step.effective_draws == pytest.approx(60_000, rel=1e-3)
    tempered = step.power * PRECISION
    np.testing.assert_allclose(step.mean, np.linalg.solve(tempered + np.eye(2), tempered @ MODE), atol=0.01)
    assert np.abs(step.mean - MODE).max() > 0.05


def test_tempering_leaves_even_weights_alone():
    plain, tempered = (
        weighted_step(quadratic, MODE, np.full(2, 0.01), 100, np.random.default_rng(0), tempering=share)
        for share in (0, 0.5)
    )
    assert list(plain.mean) == list(tempered.mean)


def test_the_trimmed_mean_matches_scipy_on_draws_repeated_by_their_weights():
    counts, seen = np.repeat([1, 2, 3, 4], 10), []
    step = weighted_step(
        lambda points: seen.append(points) or np.log(counts), MODE, np.ones(2), 40, np.random.default_rng(0), trim=0.2
    )
    np.testing.assert_allclose(step.mean, stats.trim_mean(np.repeat(seen[0], counts, axis=0), 0.2))


def test_tempering_and_trimming_reach_the_steps():
    options = {"method": "weights", "vectorized": True, "rng": 0, "tempering": 0.2, "shrink": 0.7}
    result = tc.maximize(quadratic, [0, 0], trim=0.1, **options)
    assert result.success
    assert min(step.effective_draws for step in result.history) >= 200
    assert list(result.x) != list(tc.maximize(quadratic, [0, 0], **options).x)


@pytest.mark.parametrize("shrink", [None, 0.7])
def test_a_prior_that_misses_a_small_domain_is_shrunk_and_redrawn(shrink):
    def inside(points):
        return np.where(np.abs(points - MODE).max(axis=1) < 0.3, quadratic(points), np.nan)

    result = tc.maximize(inside, MODE + 0.1, method="weights", scale=1000, shrink=shrink, vectorized=True, rng=0)
    assert result.success
    assert result.history[0].prior_sd.max() < 100


@pytest.mark.parametrize(("count", "dimension"), [(131_072, 2), (512, 8)])
def test_rounding_that_a_prior_hides_is_not_taken_for_a_saddle_or_a_kink(count, dimension):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        model = tc.GLM(np.eye(dimension), "poisson", repeats=np.full(dimension, count))
        fit = tc.fit(model, rng.poisson(count, dimension), tc.GaussianPrior(sd=1))
        result = tc.maximize(
            fit.log_posterior, np.zeros(dimension), method="weights", tolerance=1e-4, vectorized=True, rng=rng
        )
        assert result.status.name in {"CONVERGED", "IMPRECISE"}
        assert np.linalg.norm(fit.metric.whiten(result.x - fit.mode)) < 1e-3
