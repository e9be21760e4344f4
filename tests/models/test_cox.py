import numpy as np
import pytest
from scipy import special
from statsmodels.duration.hazard_regression import PHReg

import theorycheck as tc


@pytest.mark.parametrize("digits", [9, 1], ids=["distinct", "tied"])
def test_the_fit_is_phregs(digits):
    X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 10, 1] + [0, 2000, 0]
    model = tc.Cox(X)
    data = tc.Cox(X - [0, 2000, 0]).simulate(tc.Truth(np.array([0.7, -0.05, 0])), 1, rng=1)[0].round(digits)
    oracle = PHReg(data[:, 0] + 1, X - X.mean(axis=0), data[:, 1], ties="breslow")
    fit, theirs = tc.fit(model, data), oracle.fit()
    np.testing.assert_allclose(fit.mode, theirs.params, atol=1e-8)
    np.testing.assert_allclose(np.linalg.inv(fit.precision), theirs.cov_params(), rtol=1e-6)
    assert fit.log_likelihood(fit.mode + 0.1) == pytest.approx(oracle.loglike(fit.mode + 0.1))
    np.testing.assert_allclose(tc.fit_many(model, [data, data]).modes, [fit.mode] * 2)


@pytest.mark.parametrize("n", [16, 64])
def test_the_limit_is_within_4_over_n_of_the_simulated_expectation(n):
    """The shipped experiment's design and truth. The effects that it measures are above 1/√n."""
    model, truth = tc.load_experiment("cox").model.build(n, 2, np.random.default_rng(0))
    limit = model.expected_log_likelihood(truth)
    data = model.simulate(truth, 4000, rng=1)
    informations = [model.log_likelihood(each).information(truth.parameter) for each in data if each[:, 1].any()]
    ratios = np.linalg.eigvals(np.linalg.solve(limit.information(truth.parameter), np.sum(informations, axis=0) / 4000))
    assert np.abs(ratios - 1).max() < 4 / n
    assert np.abs(limit.gradient(truth.parameter)).max() < 1e-12 * n


def test_a_monotone_likelihood_is_named_and_a_prior_mends_it():
    X, data = np.array([[3.0, 1], [2, -1], [2, 1], [0, 1], [-1, -1], [-5, 0]]), np.c_[np.arange(6), [1, 1, 0, 1, 1, 1]]
    with pytest.raises(tc.FitError, match=r"no finite maximum.*dose"):
        tc.fit(tc.Cox(X, names=["dose", "sex"]), data)
    assert tc.fit(tc.Cox(X), data, tc.GaussianPrior(sd=5)).mode[0] > 1
    assert np.isfinite(tc.fit(tc.Cox(X[[3, 1, 2, 0, 4, 5], :1]), data).mode).all()


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="needs extended floats")
def test_predictors_a_thousand_apart_keep_their_value():
    x = np.array([5.0, 0, -2, -5])
    exact = sum(200 * x[i] - special.logsumexp(200 * x[i:]) for i in range(4))
    likelihood = tc.Cox(x[:, None]).log_likelihood(np.c_[np.arange(4), np.ones(4)])
    assert likelihood(np.array([200.0])) == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize(
    ("X", "data", "message"),
    [
        ([[1, 0], [1, 1], [1, 0]], [[1, 1], [2, 1], [3, 1]], "collinear in column 0"),
        ([[0], [1]], [[1, 0], [2, 0]], "every subject is censored"),
        ([[0], [1]], [[1, 1], [2, 2]], r"status\[1\] is 2"),
        ([[0], [1]], [1, 2], "a time and a status"),
    ],
)
def test_bad_data_are_refused(X, data, message):
    with pytest.raises(tc.InputError, match=message):
        tc.fit(tc.Cox(X), data)


def test_a_dummy_that_is_never_at_risk_at_an_event_is_not_identified():
    X = np.c_[np.random.default_rng(3).normal(size=80), np.arange(80) < 3]
    with pytest.raises(tc.FitError, match="collinear in column 1"):
        tc.fit(tc.Cox(X), np.c_[np.arange(80), np.arange(80) >= 3])


@pytest.mark.parametrize("point", [1.5, 0.3])
def test_the_scores_variance_is_right_away_from_the_truth_too(point):
    model, truth = tc.Cox(np.random.default_rng(0).normal(size=(400, 1))), tc.Truth(np.array([1.5]))
    scores = model.replicates(model.simulate(truth, 3000, rng=1)).gradient(np.array([point]))
    assert scores.var() == pytest.approx(model.score_law(truth, np.array([point])).variance.item(), rel=0.1)
    at_truth = model.expected_log_likelihood(truth).information(truth.parameter)
    assert model.score_law(truth, truth.parameter).variance == pytest.approx(at_truth, rel=1e-6)
