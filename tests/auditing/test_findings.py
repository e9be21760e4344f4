"""What an audit reports, against closed forms and plain simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, optimize, special, stats

import theorycheck as tc
from theorycheck.auditing.measures.resampling import resample, simulated
from theorycheck.auditing.regression import Regression


def within_error(estimate, exact):
    return abs(estimate.value - exact) < 4 * estimate.stderr


def test_one_poisson_count_has_the_log_gamma_posterior():
    audit = tc.audit(pd.DataFrame({"y": [6]}), "y ~ 1", "poisson", draws=40_000, rng=0)
    row, exact = audit.coefficients.iloc[0], stats.loggamma(6)
    assert abs(row.corrected_low - exact.ppf(0.025)) < 4 * row.corrected_low_stderr < 0.03
    assert abs(row.corrected_high - exact.ppf(0.975)) < 4 * row.corrected_high_stderr < 0.03
    assert abs(row["shift"] - (exact.mean() - np.log(6)) * np.sqrt(6)) < 4 * row.shift_stderr < 0.02
    assert within_error(audit.ellipsoid_mass, exact.cdf(row.gaussian_high) - exact.cdf(row.gaussian_low))
    stirling = special.gammaln(6) - (6 * np.log(6) - 6 + np.log(2 * np.pi / 6) / 2)
    assert within_error(audit.laplace.evidence_correction, stirling)


@pytest.mark.parametrize("rows", [7, 20, 3000])
def test_an_unstated_variance_gives_students_error_and_students_intervals(rows):
    rng = np.random.default_rng(rows)
    results = sm.OLS(rng.normal(size=rows), sm.add_constant(rng.normal(size=(rows, 2)))).fit()
    audit, squared = tc.audit(results, replicates=2000, rng=0), np.linspace(0, 400, 400_001)
    student, gaussian = stats.f(3, rows - 3, scale=3), stats.chi2(3)
    assert within_error(
        audit.laplace.tv, integrate.trapezoid(np.maximum(gaussian.pdf(squared) - student.pdf(squared), 0), squared)
    )
    assert audit.laplace.tv.stderr < 0.05 * audit.laplace.tv.value
    assert within_error(audit.ellipsoid_mass, student.cdf(gaussian.ppf(0.95)))
    table = audit.coefficients
    assert (abs(table.corrected_high - results.conf_int()[:, 1]) < 4 * table.corrected_high_stderr).all()
    assert within_error(audit.resampling.coverage, 0.95)
    assert within_error(audit.resampling.test_size, 0.05)
    assert any("Student's 95% intervals cover" in sentence for sentence in audit.answer)
    # A GLM prints normal quantiles for the same fit.
    normal = tc.audit(sm.GLM(results.model.endog, results.model.exog).fit(), replicates=2000, rng=0).resampling
    assert within_error(normal.coverage, 2 * stats.t.cdf(1.959964, rows - 3) - 1)
    assert within_error(normal.test_size, stats.f.sf(np.expm1(gaussian.ppf(0.95) / rows) * (rows - 3) / 3, 3, rows - 3))
    assert audit.estimated_variance == pytest.approx(results.scale)
    assert any("estimated" in sentence for sentence in audit.answer)


def test_a_stated_variance_leaves_no_error(table, quick):
    audit = quick(table, "height ~ x", "gaussian", dispersion=2.0, level=0.01)
    assert audit.laplace.tv.value < 1e-12
    assert audit.laplace.reliable
    assert audit.estimated_variance is None


def test_coverage_and_size_match_the_sum_over_all_binomial_outcomes():
    audit = tc.audit(pd.DataFrame({"y": [3], "m": [20]}), "y ~ 1", "binomial", trials="m", replicates=4000, rng=0)
    y = np.arange(1, 20)
    chance = stats.binom.pmf(y, 20, 0.15) / stats.binom.sf(0, 20, 0.15)
    covers = np.abs(special.logit(y / 20) - special.logit(0.15)) <= 1.959964 * np.sqrt(1 / y + 1 / (20 - y))
    rejects = 2 * (stats.binom.logpmf(y, 20, y / 20) - stats.binom.logpmf(y, 20, 0.15)) > 3.841459
    assert within_error(audit.resampling.coverage, chance @ covers)
    assert within_error(audit.resampling.test_size, chance @ rejects)
    assert audit.resampling.failures / 4000 == pytest.approx(0.85**20, abs=0.012)


@pytest.mark.parametrize(("family", "rows"), [("binomial", 60), ("poisson", 200), ("gaussian", 30)])
def test_fresh_data_of_the_forecast_size_have_the_error_asked_for(family, rows):
    rng = np.random.default_rng(0)

    def draw(count, coefficients):
        model = tc.GLM(sm.add_constant(rng.normal(size=(count, 3))), family)
        return pd.DataFrame(model.X[:, 1:], columns=list("abc")).assign(
            y=model.simulate(tc.Truth(coefficients), 1, rng=rng)[0]
        )

    audit = tc.audit(draw(rows, np.array([0.3, 0.8, 0, -0.4])), "y ~ a + b + c", family, replicates=10, rng=0)
    assert audit.laplace.tv.value > 0.025
    assert audit.forecast.simulated_tv.value == pytest.approx(0.01, rel=0.25)
    fresh = tc.audit(draw(audit.forecast.rows, audit.fit.mode), "y ~ a + b + c", family, replicates=10, rng=0)
    assert fresh.laplace.tv.value == pytest.approx(0.01, rel=0.3)


def test_a_rare_group_is_named_with_its_rows(quick):
    counts = pd.DataFrame({"group": ["big"] * 200 + ["rare"] * 2, "y": [5, 4, 6, 5] * 50 + [1, 1]})
    audit = quick(counts, "y ~ group", "poisson", draws=4000)
    assert "group[T.rare]" in audit.answer[1]
    assert "Intercept" not in audit.answer[1]
    assert set(audit.skew_shares.index[:2]) == {200, 201}
    assert "200, 201" in audit.answer[2]
    assert audit.conditions.state["(L0) in D"] == "failed"


def test_overdispersion_is_called_out_first_and_seldom_falsely(table, quick):
    rng = np.random.default_rng(0)
    spread = table.assign(count=rng.negative_binomial(2, 0.3, 300))
    audit = quick(spread, "count ~ x", "poisson")
    results = sm.GLM(spread["count"], sm.add_constant(spread.x), sm.families.Poisson()).fit()
    assert audit.dispersion.ratio.value == pytest.approx(results.pearson_chi2 / results.df_resid)
    assert "overdispersed" in audit.answer[0]
    sparse = (table.assign(count=rng.poisson(np.exp(table.x - 2))) for _ in range(60))
    assert sum(quick(each, "count ~ x", "poisson").overdispersed for each in sparse) <= 2
    assert quick(table, "y ~ x", "binomial").dispersion is None


SEPARATED = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]})


def test_separation_is_refused_under_a_flat_prior_and_measured_under_a_proper_one():
    with pytest.raises(tc.FitError, match=r"no finite maximum.* x; .*--prior weak"):
        tc.audit(SEPARATED, "y ~ x", "binomial")
    audit = tc.audit(SEPARATED, "y ~ x", "binomial", prior=tc.GaussianPrior(sd=10), rng=0)
    assert audit.laplace.tv.value > 0.2
    assert "sd 10 on every coefficient, in the coefficients' own units" in audit.prior


def test_a_repeated_column_is_dropped_or_said_to_rest_on_the_prior(table, quick):
    for prior in None, "weak":
        assert quick(table.assign(twin=table.x), "y ~ x + twin", "binomial", prior=prior).aliased == ("twin",)
    for formula, family in ("y ~ x + twin", "binomial"), ("height ~ x + twin", "gaussian"):
        audit = quick(table.assign(twin=table.x), formula, family, prior=tc.GaussianPrior(sd=10))
        assert "Only the prior identifies columns x, twin" in audit.notes[-1]


def test_units_change_nothing(table, quick):
    raw = quick(table.assign(year=2020 + 3 * table.x, amount=4e6 * table.height + 2e7), "y ~ year + amount", "binomial")
    standard = quick(table, "y ~ x + height", "binomial")
    assert raw.effective_dimension == pytest.approx(3)
    assert raw.laplace.tv.value == pytest.approx(standard.laplace.tv.value, rel=1e-5)


def test_large_counts_converge_and_the_offset_reaches_the_simulation(table):
    counts = table.assign(count=np.random.default_rng(0).poisson(table.time * np.exp(5 + table.x / 5)))
    audit = tc.audit(counts, "count ~ x", "poisson", exposure="time", rng=0)
    np.testing.assert_allclose(audit.fit.mode, [5, 0.2], atol=1e-3)
    assert within_error(audit.resampling.coverage, 0.95)
    assert not audit.overdispersed


def test_an_exact_gaussian_fit_has_no_variance_to_estimate(table):
    with pytest.raises(tc.FitError, match="too little is left over"):
        tc.audit(table.assign(height=2 * table.x), "height ~ x", "gaussian")


def test_a_prior_in_conflict_with_the_data_is_followed_to_the_true_mode(quick):
    y, grid = 37 + 0.4 * np.random.default_rng(0).normal(size=30), np.linspace(-20, 50, 70_001)
    log_likelihood = -15 * np.log(np.sum((y - grid[:, None]) ** 2, axis=1))
    posterior = special.softmax(log_likelihood - grid**2 / 8)
    audit = quick(pd.DataFrame({"y": y}), "y ~ 1", "gaussian", prior=tc.GaussianPrior(sd=2), draws=8000)
    assert audit.laplace.posterior_mean[0] == pytest.approx(posterior @ grid, abs=0.05)
    assert audit.answer[0].startswith("The prior conflicts with the data")
    torn = optimize.brentq(lambda sd: special.softmax(log_likelihood - (grid / sd) ** 2 / 2) @ (grid > 30) - 0.9, 2, 4)
    with pytest.raises(tc.FitError, match="two modes"):
        quick(pd.DataFrame({"y": y}), "y ~ 1", "gaussian", prior=tc.GaussianPrior(sd=torn))


@pytest.mark.parametrize(
    ("formula", "family", "options"), [("count ~ x", "poisson", {}), ("height ~ x", "gaussian", {"dispersion": 2})]
)
def test_the_evidence_with_frequency_weights_is_that_of_the_records(table, quick, formula, family, options):
    options = {**options, "prior": tc.GaussianPrior(sd=2)}
    weighted = quick(table, formula, family, weights="weight", **options)
    expanded = quick(table.loc[table.index.repeat(table.weight)], formula, family, **options)
    assert weighted.laplace.log_evidence.value == pytest.approx(expanded.laplace.log_evidence.value)


def test_the_evidence_with_variance_weights_is_a_multivariate_normal(table, quick):
    design = sm.add_constant(table.x).to_numpy()
    audit = quick(sm.GLM(table.height, design, var_weights=table.weight).fit(scale=1.0), prior=tc.GaussianPrior(sd=2))
    exact = stats.multivariate_normal(cov=4 * design @ design.T + np.diag(1 / table.weight)).logpdf(table.height)
    assert audit.laplace.log_evidence.value == pytest.approx(exact)


def test_uneven_variance_is_called_out_by_statsmodels_sandwich(table, quick):
    uneven = table.assign(height=table.x**2 * np.random.default_rng(0).normal(size=300))
    audit, results = quick(uneven, "height ~ x", "gaussian"), sm.OLS(uneven.height, sm.add_constant(uneven.x)).fit()
    np.testing.assert_allclose(audit.coefficients.robust_ratio, results.HC0_se / results.bse)
    assert "variance is in doubt" in audit.answer[0]


def test_exponential_lifetimes_have_the_gamma_posterior():
    lifetimes = np.array([0.3, 2.0, 0.9, 1.4, 0.1, 3.3])
    audit = tc.audit(pd.DataFrame({"t": lifetimes}), "t ~ 1", "gamma", dispersion=1, draws=40_000, rng=0)
    row, exact = audit.coefficients.iloc[0], stats.gamma(7, scale=1 / lifetimes.sum())
    assert [row.corrected_low, row.corrected_high] == pytest.approx(exact.ppf([0.025, 0.975]), abs=0.02)
    assert (audit.family, audit.conditions.state["(E)"], audit.overdispersed) == ("gamma", "met", False)


def test_lifetimes_that_vary_more_than_exponential_ones_are_flagged_unless_the_shape_is_estimated(quick):
    table = pd.DataFrame({"t": np.random.default_rng(0).gamma(0.3, size=500)})
    assert quick(table, "t ~ 1", "gamma", dispersion=1).overdispersed
    assert any("estimated by Pearson's statistic as 3." in note for note in quick(table, "t ~ 1", "gamma").notes)
    with pytest.raises(tc.InputError, match="row 0: the response is 0, but must be positive"):
        quick(table.assign(t=np.arange(500)), "t ~ 1", "gamma")


def test_probit_is_measured_and_called_outside_the_theorem(table):
    audit = tc.audit(table, "hits ~ x", "probit", trials="trials", replicates=1000, rng=0)
    assert (audit.family, audit.conditions.state["(E)"]) == ("probit", "failed")
    assert any("outside the theorem" in sentence for sentence in audit.answer)
    assert audit.resampling.coverage.value == pytest.approx(0.95, abs=0.02)
    assert audit.resampling.test_size.value == pytest.approx(0.05, abs=0.025)
    assert audit.coefficients.robust_ratio.to_numpy() == pytest.approx(1, abs=0.15)


def test_rows_with_no_exposure_and_no_events_are_left_out_and_counted(quick):
    counts = pd.DataFrame({"y": [3, 0, 7, 4, 0, 9], "time": [120, 0, 300, 90, 0, 410]})
    audit = quick(counts, "y ~ 1", "poisson", exposure="time")
    assert (audit.rows, audit.fit.mode[0]) == (4, pytest.approx(np.log(23 / 920)))
    assert "Rows left out for no exposure and no events: 2." in audit.answer


@pytest.mark.parametrize("weights", [[1] * 8, [3, 1, 4]])
def test_the_simulation_estimates_a_gammas_dispersion_again(weights):
    table = pd.DataFrame({"t": np.random.default_rng(1).gamma(5, size=len(weights)), "w": weights})
    audit = tc.audit(table, "t ~ 1", "gamma", weights="w", replicates=3000, level=0.9, rng=0)
    # With no covariate the estimate is 1/mean, and its relative standard error is that of the mean.
    samples = np.random.default_rng(2).gamma(1 / audit.estimated_dispersion, audit.estimated_dispersion, (200_000, 8))
    means = samples.mean(axis=1)
    covers = np.abs(1 - means) <= 1.959964 * samples.std(axis=1, ddof=1) / means / np.sqrt(8)
    assert within_error(audit.resampling.coverage, covers.mean())
    assert audit.resampling.coverage.high < 0.93


def test_under_a_prior_the_simulation_refits_as_the_audit_does():
    rng = np.random.default_rng(0)
    design, penalty = rng.normal(size=(12, 2)), tc.GaussianPrior(sd=0.3).sized(2)
    fitted = Regression.of(design, rng.normal(design @ [0.8, 0]), "gaussian", "ab", np.arange(12)).fit(penalty)
    fits = [data.fit(penalty).plug_in for data in simulated(fitted, fitted.model, 60, np.random.default_rng(1))]
    covers = [
        abs(fit.mode - fitted.plug_in.mode) <= 1.959964 * np.diag(np.linalg.inv(fit.precision)) ** 0.5 for fit in fits
    ]
    found = resample(fitted, 60, np.random.default_rng(1)).coverage_by_coefficient
    np.testing.assert_array_equal(found, np.mean(covers, axis=0))
