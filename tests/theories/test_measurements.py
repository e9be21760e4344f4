"""What the claims measure, against formulas that share no code with them."""

import numpy as np
import pytest
from scipy import stats

import theorycheck as tc


@pytest.fixture(scope="module")
def groups(small, sample_of):
    """Poisson groups under a flat prior, where the pMLE is log(y/m)."""
    experiment = small.replace(
        design="groups",
        rows=None,
        truth=0.0,
        prior={"kind": "flat"},
        claims=["fisher", "wilks", "wilks-local", "leading-terms"],
    )
    sample = sample_of(experiment, n=800, p=2, replicates=16, draws=400)
    return experiment, sample, sample.replicates.data, 400


def test_fisher_and_wilks_remainders_in_closed_form(groups):
    experiment, sample, y, m = groups
    score = (y - m) / np.sqrt(m)
    fisher, wilks = (experiment.claim(claim).measure(sample) for claim in ("fisher", "wilks"))
    np.testing.assert_allclose(fisher["scale"], np.sum(score**2, axis=1))
    np.testing.assert_allclose(
        fisher["remainder"], np.sum((np.sqrt(m) * np.log(y / m) - score) ** 2, axis=1), rtol=1e-5
    )
    np.testing.assert_allclose(
        wilks["remainder"], np.sum(2 * (y * np.log(y / m) - y + m) - score**2, axis=1), atol=1e-10
    )


def test_the_local_wilks_search_is_near_the_worst_point_on_a_fine_circle(groups):
    experiment, sample, y, m = groups
    angles = np.linspace(0, 2 * np.pi, 2000)
    steps = np.sqrt(2 / m) * np.column_stack([np.cos(angles), np.sin(angles)])
    worst = np.abs(2 * y[:8] @ (np.expm1(steps) - steps).T - 2).max(axis=1)
    found = experiment.claim("wilks-local").measure(sample)["remainder"]
    assert (found <= worst * (1 + 1e-5)).all()
    assert found.mean() > 0.95 * worst.mean()


def test_the_excess_includes_a_prior_that_is_off_centre(small, sample_of):
    experiment = small.replace(family="binomial", prior={"kind": "ridge", "precision": 50, "mean": 0.4})
    sample = sample_of(experiment, n=1024, p=4, replicates=5, draws=400)
    likelihoods = sample.replicates.model.log_likelihood(sample.replicates.data)
    gain = likelihoods(sample.estimator.modes) - likelihoods(sample.target.mode)
    cost = 25 * (np.sum((sample.estimator.modes - 0.4) ** 2, axis=1) - np.sum((sample.target.mode - 0.4) ** 2))
    np.testing.assert_allclose(sample.excess(sample.whitened_error), 2 * (gain - cost))


def test_in_the_gaussian_model_every_remainder_is_rounding_error():
    study = tc.run("gaussian", jobs=1)
    verdicts = study.verdicts.set_index("claim")
    rates = ["fisher", "wilks", "wilks-local", "gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean"]
    assert set(verdicts.verdict) == {"holds"}
    assert set(verdicts.sharpness[rates]) == {"exact"}
    assert study.table("wilks").remainder.abs().max() < 1e-10
    assert study.table("gaussian-all-sets").tv.max() < 1e-11


def test_leading_terms_of_poisson_groups_in_closed_form(groups):
    experiment, sample, y, m = groups
    score, rows = (y - m) / np.sqrt(m), experiment.claim("leading-terms").measure(sample)
    np.testing.assert_allclose(rows["fisher_leading"], np.sum(score**4, axis=1) / (4 * m))
    np.testing.assert_allclose(rows["wilks_leading"], np.abs(np.sum(score**3, axis=1)) / (3 * np.sqrt(m)))
    assert rows["squared_mean_shift_leading"] == pytest.approx(np.sum(1 / (4 * y[0])))


def test_coverage_in_the_gaussian_model_is_a_noncentral_chi_squared():
    n, precision, truth = 400, 25.0, np.array([0.5, 0.5, 0.5, 0.5])
    changes = {
        "design": "groups",
        "rows": None,
        "truth": truth.tolist(),
        "prior": {"kind": "ridge", "precision": precision},
    }
    levels = (
        tc.run(tc.load_experiment("coverage-gaussian").replace(n=[n], **changes), jobs=1)
        .table("credible-coverage")
        .level
    )
    information = n / 4
    radius = stats.chi2.ppf(0.9, 4) * (information + precision) / information
    exact = stats.ncx2.cdf(radius, 4, np.sum((precision * truth) ** 2) / information)
    assert 0.3 < exact < 0.8
    assert np.mean(levels <= 0.9) == pytest.approx(exact, abs=0.035)


def test_the_distance_between_two_gaussian_posteriors_matches_quadrature(small, sample_of):
    experiment = small.replace(family="gaussian", design="groups", rows=None, truth=2.0, claims=["prior-impact"], p=[1])
    sample = sample_of(experiment, n=30, p=1, replicates=1, draws=100_000)
    total, grid = sample.replicates.data.item(), np.linspace(-2, 6, 100_001)
    first, second = (stats.norm.pdf(grid, total / (30 + g), (30 + g) ** -0.5) for g in (1, 4))
    found = experiment.claim("prior-impact").measure(sample)["tv"]
    assert found == pytest.approx(np.trapezoid(np.abs(first - second), grid) / 2, rel=0.02)


def test_the_optimizers_errors_are_below_a_tenth_of_what_is_measured_with_them():
    experiment = tc.load_experiment("optimizer-rates")
    by_values, by_newton = (
        tc.run(experiment.replace(estimator=estimator, replicates=32), jobs=1) for estimator in ("optimizer", "newton")
    )
    for claim, column in {
        "fisher": "remainder",
        "wilks": "remainder",
        "gaussian-all-sets": "tv",
        "gaussian-symmetric-sets": "tv_symmetric",
    }.items():
        found, exact = by_values.table(claim), by_newton.table(claim)
        errors = (found[column] - exact[column]).abs().groupby(exact.n).mean()
        assert (errors > 0).all()
        assert (errors < 0.1 * exact[column].abs().groupby(exact.n).mean()).all()
