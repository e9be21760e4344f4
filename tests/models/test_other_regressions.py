"""Gamma, Pareto and probit regression, and points on a line."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, special, stats

import theorycheck as tc
from theorycheck.models.glm.gamma import Gamma
from theorycheck.models.glm.probit import ProbitLoss

X = np.column_stack([np.ones(60), np.linspace(-1, 1, 60)])
POINT = np.array([2.0, 0.7])


def test_the_log_likelihoods_are_scipys():
    rate, truth = X @ POINT, tc.Truth(POINT)
    oracles = {
        tc.GLM(X, "gamma", repeats=3, dispersion=0.4): stats.gamma(3 / 0.4, scale=0.4 / rate).logpdf,
        tc.ParetoTail(X, threshold=5): stats.pareto(rate, scale=5).logpdf,
        tc.Probit(X, repeats=4, offset=-2): stats.binom(4, special.ndtr(rate - 2)).logpmf,
    }
    for model, oracle in oracles.items():
        y = model.simulate(truth, 1, rng=0)[0]
        assert model.log_likelihood(y)(POINT) == pytest.approx(oracle(y).sum())


def test_without_covariates_the_tail_index_is_hills():
    y = stats.pareto(2.5, scale=3).rvs(200, random_state=0)
    assert tc.fit(tc.ParetoTail(np.ones((200, 1)), threshold=3), y).mode == pytest.approx(1 / np.log(y / 3).mean())
    with pytest.raises(tc.InputError, match="above the threshold"):
        tc.fit(tc.ParetoTail(np.ones((200, 1)), threshold=4), y)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("count", [3, 40, 10**9])
def test_the_laplace_error_of_exponential_lifetimes_is_the_gamma_laws(count, unit):
    fit = tc.fit(tc.GLM([[1]], "gamma", repeats=count), [2 * count * unit])
    z = np.linspace(-12, 40, 400_001)
    t = np.maximum(z / np.sqrt(count), -1 + 1e-15)
    posterior = np.exp(count * (np.log1p(t) - t))
    exact = integrate.trapezoid(np.abs(posterior / integrate.trapezoid(posterior, z) - stats.norm.pdf(z)), z) / 2
    error = tc.laplace_error(fit, rng=0)
    assert error.reliable
    assert error.tv.value == pytest.approx(exact, abs=4 * error.tv.stderr + 1e-3 * exact)


def test_a_start_inside_the_domain_is_found_or_there_is_none():
    design = np.array([[1.0, 0]] * 20 + [[0, 1]] * 20 + [[3, -3.5]])
    y = np.random.default_rng(0).exponential(size=41)
    fit = tc.fit(tc.GLM(design, "gamma"), y)
    np.testing.assert_allclose(design.T @ (y - 1 / (design @ fit.mode)), 0, atol=1e-9)
    assert fit.log_likelihood(np.ones(2)) == -np.inf
    with pytest.raises(tc.InputError, match="no coefficients make 1/mean positive"):
        tc.fit(tc.GLM(X[:, 1:], "gamma"), np.ones(60))


@pytest.mark.parametrize(
    "model", [tc.GLM(X, "gamma"), tc.ParetoTail(X), tc.Probit(X, offset=-2), tc.LogDensity(2, 30, bins=8)], ids=type
)
def test_many_fits_equal_single_ones(model):
    Y, prior = model.simulate(tc.Truth(POINT), 20, rng=0), tc.GaussianPrior(sd=3)
    np.testing.assert_allclose(tc.fit_many(model, Y, prior).modes, [tc.fit(model, y, prior).mode for y in Y], atol=1e-5)


def test_probit_is_statsmodels_and_names_separation():
    y = tc.Probit(X).simulate(tc.Truth(np.array([0.2, 1.0])), 1, rng=0)[0]
    fit, theirs = tc.fit(tc.Probit(X), y), sm.Probit(y, X).fit(disp=0)
    np.testing.assert_allclose(fit.mode, theirs.params, atol=1e-8)
    np.testing.assert_allclose(np.linalg.inv(fit.precision), theirs.cov_params(), rtol=1e-6)
    with pytest.raises(tc.FitError, match="no finite maximum"):
        tc.fit(tc.Probit(X), X[:, 1] > 0)


@pytest.mark.parametrize(
    ("function", "centres"), [(ProbitLoss(), np.linspace(-20, 20, 401)), (Gamma(1.0), np.geomspace(1e-3, 1e3, 7))]
)
def test_a_local_curvature_bound_holds_as_far_as_it_reaches(function, centres):
    bound = function.curvature_bound(np.ones((len(centres), 1)), centres)
    rates, curvatures = bound.rates[:, 0], function.derivative(centres, 2)
    for change in np.linspace(-bound.reach, bound.reach, 41):
        moved, factor = centres + change / rates, np.exp(abs(change)) * (1 + 1e-9)
        assert (function.derivative(moved, 2) >= curvatures / factor).all()
        for order in (2, 3, 4):
            assert (np.abs(function.derivative(moved, order)) <= factor * rates ** (order - 2) * curvatures).all()


def test_a_density_is_a_process_without_its_constant_and_nears_the_truth():
    points = stats.vonmises(1.0).rvs(20_000, random_state=0)  # |θ|/π has density proportional to exp cos πx
    density, process = tc.LogDensity(4, 20_000), tc.PoissonProcess(5, 100)
    counts = density.counts(np.abs(points) / np.pi)
    fit = tc.fit(density, counts)
    np.testing.assert_allclose(fit.mode, tc.fit(process, counts).mode[1:], atol=1e-9)
    assert np.linalg.norm(fit.metric.whiten(fit.mode - [2**-0.5, 0, 0, 0])) < 4


def test_a_densitys_remainder_keeps_its_digits_at_large_n():
    model, step = tc.LogDensity(1, 10**12, bins=64), 1e-6
    masses = model.masses(POINT[1:])
    t = step * (model.X[:, 0] - masses @ model.X[:, 0])
    third, fourth = masses @ t**3, masses @ t**4 - 3 * (masses @ t**2) ** 2
    ahead, behind = model.remainder(POINT[1:])(np.array([[step]]))[:, 0]
    assert [ahead - behind, ahead + behind] == pytest.approx([-1e12 * third / 3, -1e12 * fourth / 12], rel=1e-5, abs=0)


def test_too_few_points_for_the_basis_have_no_finite_maximum():
    model = tc.LogDensity(6, 2, bins=16)
    with pytest.raises(tc.FitError, match="no finite maximum"):
        tc.fit(model, model.counts([0.2, 0.7]))
    with pytest.raises(tc.InputError, match="the sum of y is 1, but must be n = 2"):
        tc.fit(model, model.counts([0.2]))
    with pytest.raises(tc.InputError, match=r"points\[0\] is 2"):
        model.counts([2])
