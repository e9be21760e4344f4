import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize

import theorycheck as tc
from theorycheck.optimizers.result import Status


@pytest.mark.parametrize("family", [sm.families.Binomial(), sm.families.Poisson()], ids=["logistic", "poisson"])
def test_mode_and_covariance_match_statsmodels(family):
    rng = np.random.default_rng(0)
    design = sm.add_constant(rng.standard_normal((400, 3)))
    model = sm.GLM(rng.binomial(1, 0.3, 400), design, family)
    fit, result = model.fit(tol=1e-13), tc.maximize(model.loglike, np.zeros(4), tolerance=1e-5, rng=1)
    assert result.success
    np.testing.assert_allclose(result.x, fit.params, atol=1e-7)
    np.testing.assert_allclose(result.covariance, fit.cov_params(), atol=1e-4 * fit.bse.min() ** 2)
    assert result.value == pytest.approx(fit.llf)


def test_a_year_beside_an_amount_in_millions_matches_statsmodels():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(300), rng.integers(2000, 2020, 300), 1e6 * rng.lognormal(size=300)])
    response = rng.binomial(1, 0.4, 300)
    fit = sm.Logit(response, design).fit(disp=False)
    result = tc.maximize(lambda x: response @ design @ x - np.logaddexp(0, design @ x).sum(), np.zeros(3), rng=1)
    assert result.success
    assert np.abs((result.x - fit.params) / fit.bse).max() < 0.01
    np.testing.assert_allclose(np.sqrt(np.diag(result.covariance)), fit.bse, rtol=0.01)


def test_rosenbrock_matches_its_hessian():
    result = tc.maximize(lambda x: -optimize.rosen(x), [-1.2, 1.0], tolerance=1e-5, rng=0)
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=1e-5)
    np.testing.assert_allclose(result.covariance, np.linalg.inv(optimize.rosen_hess(np.ones(2))), rtol=1e-4)


def test_a_curvature_that_changes_fast_is_measured_again_at_the_mode():
    root = np.linalg.cholesky(optimize.rosen_hess(np.ones(2)))
    for seed in range(60):
        result = tc.maximize(
            lambda x: -optimize.rosen(x.T), np.random.default_rng(seed).normal(0, 0.1, 2), vectorized=True, rng=seed
        )
        assert np.linalg.norm(root.T @ result.covariance @ root - np.eye(2), ord=2) < 0.01


@pytest.mark.parametrize("seed", range(30))
def test_any_quadratic_is_recovered(seed):
    rng = np.random.default_rng(seed)
    dimension = rng.integers(1, 9)
    root = 10 ** rng.uniform(-2, 3, (dimension, 1)) * np.linalg.qr(rng.standard_normal((dimension, dimension)))[0]
    mode, top = 10 ** rng.uniform(-1, 2) * rng.standard_normal(dimension), 10 ** rng.uniform(0, 6)
    result = tc.maximize(lambda x: top - np.sum((root @ (x - mode)) ** 2) / 2, np.zeros(dimension), rng=rng)
    assert result.success
    assert np.linalg.norm(root @ (result.x - mode)) < 0.01
    assert np.linalg.norm(root @ result.covariance @ root.T - np.eye(dimension), ord=2) < 0.01


@pytest.mark.parametrize("dimension", [4, 64])
@pytest.mark.parametrize(("tolerance", "covariance_error"), [(1e-2, 1e-2), (1e-4, 1e-4), (1e-6, 1e-5)])
def test_the_tolerance_is_delivered_on_large_values(logistic, dimension, tolerance, covariance_error):
    problem = logistic(dimension, repeats=1024)
    result = tc.maximize(problem, problem.start, tolerance=tolerance, vectorized=True, rng=0)
    assert result.success
    assert result.value < -1e5
    assert problem.mode_error(result.x) <= result.mode_error <= 2 * tolerance
    assert problem.covariance_error(result.covariance) <= min(covariance_error, 3 * result.covariance_error)


def test_a_tolerance_beyond_rounding_is_not_claimed(logistic):
    problem = logistic(4, repeats=1024)
    result = tc.maximize(problem, problem.start, tolerance=1e-13, vectorized=True, rng=0)
    assert result.status is Status.IMPRECISE
    assert problem.mode_error(result.x) < result.mode_error < 1e-6


@pytest.mark.parametrize("stretch", [1, 100])
def test_the_mode_costs_less_than_with_bfgs_on_differences(logistic, stretch):
    problem = logistic(12, stretch=stretch)

    def cost(minimize):
        errors = []
        minimize(lambda x: errors.append(problem.mode_error(x)) or -problem(x))
        return np.flatnonzero(np.array(errors) < 0.01)[0]

    ours = cost(lambda loss: tc.maximize(lambda x: -loss(x), problem.start, rng=0))
    assert ours < cost(lambda loss: optimize.minimize(loss, problem.start, method="BFGS"))


@pytest.mark.parametrize("outside", [-np.inf, np.nan])
def test_draws_outside_the_domain_are_redrawn(outside):
    rates, misses = np.array([1.0, 1e2, 1e4]), []

    def gamma(x):
        misses.append((x <= 0).any())
        return outside if misses[-1] else 3 * np.log(x).sum() - rates @ x

    result = tc.maximize(gamma, [1, 1, 1e-9], rng=0)
    assert any(misses)
    assert result.success
    np.testing.assert_allclose(result.x, 3 / rates, rtol=1e-3)
    np.testing.assert_allclose(np.diag(result.covariance), 3 / rates**2, rtol=0.01)


def test_a_start_high_on_an_exponential_wall():
    result = tc.maximize(lambda x: (5 * x - np.exp(np.minimum(x, 700))).sum(), [100.0, 30.0], rng=0)
    assert result.success
    np.testing.assert_allclose(result.x, np.log(5), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "spoiled",
    [lambda f, x: np.float32(f(x)), lambda f, x: f(np.float32(x)), lambda f, x: (f(x) + 1e9) - 1e9],
    ids=["single-precision value", "single-precision point", "cancellation"],
)
def test_lost_digits_are_measured_and_allowed_for(logistic, spoiled, seed):
    problem = logistic(4)
    result = tc.maximize(lambda x: spoiled(problem, x), problem.start, rng=seed)
    assert result.success
    assert problem.mode_error(result.x) < 0.01
    assert problem.covariance_error(result.covariance) < 0.01


@pytest.mark.parametrize("stretch", [1, 100])
@pytest.mark.parametrize(("sd", "allowed"), [(0.1, 0.02), (1.0, 0.1)])
def test_noise_is_averaged_and_named(logistic, stretch, sd, allowed):
    problem, noise = logistic(6, stretch=stretch), np.random.default_rng(1)
    result = tc.maximize(lambda x: problem(x) + sd * noise.normal(), problem.start, max_evaluations=1800, rng=0)
    assert result.status is Status.NOISY
    assert problem.mode_error(result.x) < allowed * np.sqrt(6)
    assert problem.covariance_error(result.covariance) < 0.3


def test_the_standard_error_under_noise_matches_the_scatter_on_a_quadratic():
    noise = np.random.default_rng(0)
    results = [
        tc.maximize(lambda x: 0.1 * noise.normal() - x @ x / 2, np.ones(3), max_evaluations=500, rng=seed)
        for seed in range(20)
    ]
    actual, stated = np.mean([(result.x @ result.x, result.mode_error**2) for result in results], axis=0)
    assert 0.5 < actual / stated < 2


@pytest.mark.parametrize("stretch", [1, 100])
def test_median_regression_matches_statsmodels_and_is_not_called_smooth(stretch):
    rng = np.random.default_rng(0)
    design = rng.standard_normal((1000, 3))
    response = design.sum(axis=1) + rng.laplace(size=1000)
    design = design * np.geomspace(1, stretch, 3) @ np.linalg.qr(rng.standard_normal((3, 3)))[0]
    result = tc.maximize(lambda x: -np.abs(response - design @ x).sum(), np.zeros(3), rng=1)
    assert result.status is Status.NOT_SMOOTH
    assert np.linalg.norm(design @ (result.x - sm.QuantReg(response, design).fit().params)) < 0.1 * np.sqrt(3)
    # Smoothed over the posterior, the curvature is near the Fisher information.
    assert np.abs(np.linalg.eigvals(result.covariance @ design.T @ design) - 1).max() < 0.5


def test_rounding_hidden_behind_a_smooth_penalty_does_not_spoil_the_covariance():
    """Near its mode this likelihood is a small difference of large terms, and takes only a few values."""
    model, prior = tc.GLM(np.eye(4), "poisson", repeats=16_384), tc.GaussianPrior(1.0)
    for seed, counts in enumerate(model.simulate(tc.Truth(np.zeros(4)), 400, rng=0)):
        fit = tc.fit(model, counts, prior)
        result = tc.maximize(fit.log_posterior, np.zeros(4), tolerance=1e-6, vectorized=True, rng=seed)
        assert np.abs(result.covariance @ fit.precision - np.eye(4)).max() < 1e-5
