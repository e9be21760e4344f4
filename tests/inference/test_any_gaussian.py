"""The error of a Gaussian that is not Laplace's, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import theorycheck as tc

DESIGN = np.array([[1.0, 0.5, 0], [0, 1, 2], [1, 0, 1], [3, 1, 1]])
LINEAR = tc.fit(tc.GLM(DESIGN, "gaussian"), [1, 2, 0, -1], tc.GaussianPrior(sd=2))
COVARIANCE = np.linalg.inv(LINEAR.precision)


def assert_near(estimate, value):
    assert abs(estimate.value - value) < 4 * estimate.stderr + 1e-9 < 0.1


@pytest.mark.parametrize("distance", [1e-4, 0.5, 3.0])
def test_a_moved_gaussian(distance):
    moved = LINEAR.with_gaussian(LINEAR.mode + distance * LINEAR.metric.axes[1], COVARIANCE)
    error = tc.laplace_error(moved, rng=0)
    assert error.reliable
    assert_near(error.tv, 2 * stats.norm.cdf(distance / 2) - 1)
    assert_near(error.mean_shift, distance)
    evidence = stats.multivariate_normal.logpdf([1, 2, 0, -1], cov=np.eye(4) + 4 * DESIGN @ DESIGN.T)
    assert abs(error.log_evidence.value - evidence) < 4 * error.log_evidence.stderr + 1e-9


@pytest.mark.parametrize("factor", [0.05, 0.8, 1.5, 20.0])
def test_a_scaled_gaussian(factor):
    crossing = 3 * factor * np.log(factor) / (factor - 1)
    error = tc.laplace_error(LINEAR.with_gaussian(LINEAR.mode, factor * COVARIANCE), rng=0)
    assert error.reliable
    for distance in error.tv, error.tv_symmetric:
        assert_near(distance, abs(stats.chi2.cdf(crossing, 3) - stats.chi2.cdf(crossing / factor, 3)))


def test_an_audit_keeps_the_given_gaussian_and_corrects_it():
    mean, variances = LINEAR.mode + 0.2, 1 / np.diag(LINEAR.precision)
    table = tc.audit(LINEAR.with_gaussian(mean, variances), rng=0).coefficients
    assert table.gaussian_high.to_numpy() == pytest.approx(stats.norm.ppf(0.975, mean, np.sqrt(variances)))
    sds = np.sqrt(np.diag(COVARIANCE))
    assert np.abs((table.corrected_high - LINEAR.mode) / sds - 1.96).max() < 0.1


def test_the_mode_is_no_rival_to_a_gaussian_beside_it_but_another_mode_is():
    one = tc.fit_density(lambda x: -x @ x / 2, [0.3])
    two = tc.fit_density(lambda x: np.logaddexp(-x @ x / 2, -((x[0] - 30) ** 2) / 2), [0.3])
    beside = tc.laplace_error(one.with_gaussian([1.0], [1.0]), draws=2000, rng=0)
    assert beside.reliable
    assert_near(beside.tv, 2 * stats.norm.cdf(0.5) - 1)
    assert not tc.laplace_error(two.with_gaussian([1.0], [1.0]), draws=2000, rng=0).reliable


def test_the_fit_of_a_badly_scaled_table_takes_a_gaussian_in_the_users_units():
    table = pd.DataFrame({"t": 1e5 + np.arange(8.0), "y": np.random.default_rng(0).normal(size=8)})
    fit = tc.audit(table, "y ~ t", "gaussian", dispersion=1.0, replicates=10, rng=0).fit
    moved = fit.with_gaussian(fit.mode + fit.metric.axes[0], fit.metric.axes.T @ fit.metric.axes)
    assert_near(tc.laplace_error(moved, rng=0).tv, 2 * stats.norm.cdf(0.5) - 1)


@pytest.mark.parametrize(
    ("mean", "covariance", "message"),
    [
        ([0, 0], np.eye(3), "mean has shape"),
        ([0, 0, 0], np.eye(2), "covariance has shape"),
        ([0, 0, np.nan], np.eye(3), "finite"),
        ([0, 0, 0], np.tri(3), "Cholesky"),
        ([0, 0, 0], [1, 0, 1], "positive definite"),
        ({"x": 0}, np.eye(3), "no names"),
    ],
)
def test_a_bad_gaussian_is_refused(mean, covariance, message):
    with pytest.raises(tc.InputError, match=message):
        LINEAR.with_gaussian(mean, covariance)
