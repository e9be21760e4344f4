"""Corrected draws, intervals at any confidence, and quantities on their own scale."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import theorycheck as tc
from theorycheck.cli import main

COUNTS = pd.DataFrame({"y": [3, 0, 4, 2]})
RATE = stats.gamma(9, scale=1 / 4)


@pytest.mark.parametrize("count", [4000, 30_000])
def test_draws_follow_the_posterior_and_seldom_repeat(count):
    audit = tc.audit(COUNTS, "y ~ 1", "poisson", replicates=10, rng=0)
    draws = audit.draws(count, rng=1)
    assert stats.kstest(np.exp(draws.Intercept), RATE.cdf).statistic < 2 / np.sqrt(count)
    assert draws.Intercept.nunique() > 0.9 * count
    assert draws.equals(audit.draws(count, rng=1))


def test_draws_are_in_the_users_units_and_students_where_the_variance_is_unknown():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year": np.arange(2000, 2008), "y": rng.normal(size=8)})
    audit = tc.audit(table, "y ~ I(year / 10)", "gaussian", replicates=10, rng=0)
    line = stats.linregress(table.year / 10, table.y)
    slopes = audit.draws(20_000, rng=0).iloc[:, 1]
    assert stats.kstest(slopes, stats.t(6, line.slope, line.stderr).cdf).statistic < 0.015
    pytest.importorskip("arviz_base")
    assert list(audit.to_arviz(10).posterior) == ["Intercept", "I(year ÷ 10)"]


@pytest.mark.parametrize("confidence", [0.5, 0.99])
def test_confidence_reaches_every_interval(confidence):
    audit = tc.audit(COUNTS * 10, "y ~ 1", "poisson", confidence=confidence, rng=0)
    row, tails = audit.coefficients.iloc[0], [(1 - confidence) / 2, (1 + confidence) / 2]
    exact = np.log(stats.gamma.ppf(tails, 90, scale=1 / 4))
    for end, value in zip(("corrected_low", "corrected_high"), exact, strict=True):
        assert abs(row[end] - value) < 4 * row[f"{end}_stderr"] < 0.12 * row.sd
    assert [row.gaussian_low, row.gaussian_high] == pytest.approx(stats.norm.ppf(tails, row.estimate, row.sd))
    assert audit.ellipsoid_mass.value == pytest.approx(confidence, abs=0.01)
    assert row.coverage == pytest.approx(confidence, abs=4 * np.sqrt(confidence * (1 - confidence) / 400))
    assert f"{confidence:.0%} intervals" in repr(audit)
    assert "95%" not in repr(audit)


def test_the_command_takes_a_confidence_and_refuses_a_percentage(tmp_path):
    COUNTS.to_csv(tmp_path / "counts.csv")
    command = ["audit", str(tmp_path / "counts.csv"), "--formula", "y ~ 1", "--family", "poisson", "--json"]
    assert json.loads(CliRunner().invoke(main, [*command, "--confidence", "0.9"]).stdout)["confidence"] == 0.9
    assert "confidence is 90" in CliRunner().invoke(main, [*command, "--confidence", "90"]).output


def test_the_standard_errors_of_a_quantitys_ends_cover_the_truth():
    fit = tc.fit(tc.GLM([[1]], "poisson", repeats=4), [9]).with_quantities(["rate"], np.exp)
    rows = pd.concat([tc.audit(fit, draws=2000, rng=seed).coefficients for seed in range(40)])
    for end, exact in zip(("low", "high"), RATE.ppf([0.025, 0.975]), strict=True):
        scores = (rows[f"corrected_{end}"] - exact) / rows[f"corrected_{end}_stderr"]
        assert 0.6 < np.sqrt(np.mean(scores**2)) < 1.5


def test_bad_names_and_counts_are_refused():
    fit = tc.fit(tc.GLM([[1]], "poisson"), [9])
    for arguments in [["a", "b"]], [["a"], lambda points: points[:, 0]]:
        with pytest.raises(tc.InputError, match=r"names|shape"):
            fit.with_quantities(*arguments)
    with pytest.raises(tc.InputError, match="count is 0"):
        tc.audit(fit, replicates=10, rng=0).draws(0)


def test_a_mixed_model_has_draws_that_agree_with_its_intervals():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(25), 4)
    table = pd.DataFrame({"g": group, "y": rng.poisson(np.exp(1 + rng.normal(size=25)[group]))})
    audit = tc.audit(table, "y ~ (1|g)", "poisson", draws=2000, replicates=10, rng=0)
    ends, row = audit.draws(rng=0)["sd(g)"].quantile([0.025, 0.975]), audit.coefficients.loc["sd(g)"]
    assert ends.tolist() == pytest.approx([row.corrected_low, row.corrected_high], abs=row.sd / 2)
