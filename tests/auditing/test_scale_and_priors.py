"""Columns of any size, the prior that is advised, and priors that the data contradict."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from numpy.polynomial import Polynomial
from scipy import special

import theorycheck as tc
from theorycheck.auditing.measures.conflict import conflict_in_fit
from theorycheck.cli import main

CUBIC = "y ~ year + I(year**2) + I(year**3)"


@pytest.fixture
def years():
    rng = np.random.default_rng(0)
    centred = rng.integers(-15, 16, 2000)
    chance = special.expit(0.05 * centred - 0.004 * centred**2 + 0.0006 * centred**3)
    return pd.DataFrame({"year": 2005 + centred, "centred": centred, "y": rng.binomial(1, chance)})


@pytest.mark.parametrize("family", ["binomial", "probit", "poisson", "gaussian"])
@pytest.mark.parametrize("prior", [None, "weak"])
def test_powers_of_a_year_give_the_centred_fit_in_the_users_units(years, quick, family, prior):
    raw, centred = (quick(years, each, family, prior=prior) for each in (CUBIC, CUBIC.replace("year", "centred")))
    in_years = Polynomial(centred.coefficients.estimate)(Polynomial([-2005, 1])).coef
    np.testing.assert_allclose(raw.coefficients.estimate, in_years, rtol=1e-5)
    np.testing.assert_allclose(raw.fit.mode, in_years, rtol=1e-5)
    np.testing.assert_allclose(raw.coefficients.iloc[-1], centred.coefficients.iloc[-1], rtol=1e-3, atol=1e-7)
    assert raw.laplace.posterior_mean[-1] == pytest.approx(centred.laplace.posterior_mean[-1], rel=1e-4)
    assert raw.laplace.tv.value == pytest.approx(centred.laplace.tv.value, rel=1e-3)
    assert (raw.prior_conflict, raw.aliased) == (None, ())


def test_the_reported_fit_can_be_measured_again(years, quick):
    audit = quick(years, CUBIC, "binomial")
    assert tc.laplace_error(audit.fit, draws=400, rng=0).tv.value == pytest.approx(audit.laplace.tv.value)
    assert audit.fit.log_posterior(audit.fit.mode) == pytest.approx(
        smf.logit(CUBIC.replace("year", "centred"), years).fit(disp=0).llf
    )


@pytest.mark.parametrize("per_second", [1, 1e3, 1e9])
def test_timestamps_over_ten_minutes(table, quick, per_second):
    seconds = table.time * 0.6
    audit = quick(table.assign(stamp=(1.7e9 + seconds) * per_second), "y ~ stamp + x", "binomial")
    expected = smf.logit("y ~ seconds + x", table.assign(seconds=seconds)).fit(disp=0)
    found = audit.coefficients.loc["stamp", ["estimate", "sd"]] * per_second
    np.testing.assert_allclose(found, [expected.params.seconds, expected.bse.seconds], rtol=1e-5)


@pytest.mark.parametrize("prior", [None, "weak"])
def test_a_response_far_from_zero(table, quick, prior):
    far, near = (quick(table.assign(y=level + table.height), "y ~ x", "gaussian", prior=prior) for level in (1.7e9, 0))
    np.testing.assert_allclose(far.coefficients.estimate - [1.7e9, 0], near.coefficients.estimate, atol=1e-5)
    np.testing.assert_allclose(far.coefficients.sd, near.coefficients.sd, rtol=1e-5)
    assert far.laplace.tv.value == pytest.approx(near.laplace.tv.value, rel=0.01)


def test_a_small_difference_of_large_columns_is_aliased(table, quick):
    times = table.assign(start=1.7e9 + table.time, end=1.7e9 + table.time + table.height)
    assert quick(times, "y ~ start + end + height", "binomial").aliased == ("height",)


def test_a_wide_prior_on_huge_columns_is_the_prior_as_given(table, quick):
    stamped, sd = table.assign(stamp=1.7e9 + table.time), np.array([1e6, 1e-3])
    audit = quick(stamped, "height ~ stamp", "gaussian", dispersion=1.0, prior=tc.GaussianPrior(sd=sd, mean=[0, 1e-4]))
    # The same ridge regression, with the intercept at 1.7e9 as its first coefficient.
    rows = np.vstack([np.column_stack([np.ones(300), table.time]), np.array([[1, -1.7e9], [0, 1]]) / sd[:, None]])
    slope = np.linalg.lstsq(rows, [*table.height, 0, 1e-4 / sd[1]])[0][1]
    assert audit.coefficients.estimate["stamp"] == pytest.approx(slope, rel=1e-6)


@pytest.fixture
def separated():
    rng = np.random.default_rng(0)
    year, g = rng.integers(2005, 2021, 2000), rng.choice(["a", "b", "c"], 2000, p=[0.5, 0.48, 0.02])
    return pd.DataFrame({"year": year, "g": g, "y": rng.binomial(1, special.expit(0.1 * (year - 2012))) | (g == "c")})


def test_the_advice_for_separation_leaves_the_slope_alone(separated, tmp_path):
    separated.to_csv(tmp_path / "data.csv", index=False)
    line = ["audit", str(tmp_path / "data.csv"), "--formula", "y ~ year + g", "--family", "binomial", "--json"]
    assert "--prior weak" in CliRunner().invoke(main, line).output
    found = json.loads(CliRunner().invoke(main, [*line, "--prior", "weak"]).stdout)
    expected = smf.logit("y ~ year + g", separated[separated.g != "c"]).fit(disp=0)
    assert abs(found["coefficients"]["year"] - expected.params.year) < 0.05 * expected.bse.year
    assert found["prior_conflict"] is None


def test_a_prior_that_pins_the_intercept_is_the_first_thing_said(separated, years, quick):
    audit = quick(separated, "y ~ year + g", "binomial", prior=tc.GaussianPrior(sd=10))
    assert audit.answer[0].startswith("The prior conflicts with the data")
    assert "year" in audit.answer[0]
    assert audit.prior_conflict.pulls["year"] < -5
    assert quick(years, CUBIC, "binomial", prior=tc.GaussianPrior(sd=10)).prior_conflict


def test_a_conflict_that_hides_in_the_estimated_variance_is_said_first_too(quick):
    few = pd.DataFrame({"y": [36.8, 37.1, 37.4, 36.6, 37.0]})
    audit = quick(few, "y ~ 1", "gaussian", prior=tc.GaussianPrior(sd=1))
    assert audit.answer[0].startswith("The prior conflicts with the data.")


def test_data_drawn_from_the_prior_seldom_conflict_with_it():
    rng = np.random.default_rng(0)
    model, prior = tc.GLM(rng.normal(size=(30, 4)), "gaussian"), tc.GaussianPrior(sd=0.3)
    fits = (tc.fit(model, rng.normal(model.X @ rng.normal(0, 0.3, 4)), prior) for _ in range(1000))
    assert 0 < sum(conflict_in_fit(fit, list("abcd")) is not None for fit in fits) <= 18


@pytest.mark.parametrize(("response", "family"), [("height", "gaussian"), ("time", "gamma")])
def test_the_weak_prior_follows_the_units_of_the_response(table, quick, response, family):
    flat, weak = (quick(table, f"I(1e6 * {response}) ~ x + group", family, prior=prior) for prior in (None, "weak"))
    assert (abs(weak.coefficients.estimate - flat.coefficients.estimate) < 0.02 * flat.coefficients.sd).all()
    assert weak.prior.startswith("weak")
