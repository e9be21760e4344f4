import numpy as np
import pytest

import theorycheck as tc


@pytest.fixture(scope="module")
def groups(small):
    return small.replace(design="groups", rows=None, truth=0.0, n=[4096, 65_536], p=[8], claims=["gaussian-all-sets"])


def test_the_priors_strength_moves_the_effective_dimension_at_fixed_sizes(groups, tmp_path):
    grid = {"n": [2**12, 2**16], "p": [8], "share": [0.01, 1, 3], "prior.precision": "share * n / p"}
    study = tc.run(groups.replace(grid=grid, replicates=8), jobs=1, out=tmp_path)
    conditions = study.table("conditions")
    np.testing.assert_allclose(conditions.effective_dimension, 8 / (1 + conditions.share))
    assert set(study.records[0]["exponents"]) == {"n", "p_G"}
    assert study.records[0]["ranges"]["p_G"] == pytest.approx([2, 8 / 1.01])
    assert "prior.precision" in study.table("gaussian-all-sets")
    assert len(tc.plot(study).containers) == 3
    assert len(tc.plot(study, x="prior.precision", series="n").containers) == 2
    assert tc.load_results(tmp_path).records == study.records


def test_any_other_setting_makes_cases_that_are_judged_apart(groups):
    study = tc.run(groups.replace(**{"model.family": ["poisson", "binomial"]}), jobs=1)
    exponents = study.runs[0].findings["gaussian-all-sets"].exponents
    slopes = [exponents[f"n at model.family = {family}"].value for family in ("poisson", "binomial")]
    assert slopes == pytest.approx([-0.5, -1], abs=0.05)  # at 0 the binomial has no skew
    assert len(tc.plot(study).containers) == 2


def test_a_claims_option_and_the_confidence_are_settings_too(groups):
    axes = {"options.prior-impact.factor": [2, 5], "x": [1, 9]}
    experiment = groups.replace(claims=["prior-impact"], truth=1.0, replicates=8, grid=groups.grid | axes)
    study = tc.run(experiment, jobs=1)
    distances = study.table("prior-impact").groupby("options.prior-impact.factor").tv.mean()
    assert distances[5] / distances[2] == pytest.approx(4, rel=0.1)
    radii = study.table("conditions").groupby("x").least_radius.mean()
    assert radii[9] - radii[1] == pytest.approx(2, abs=0.01)


def test_formulas_take_a_models_columns(groups):
    claims = [
        tc.Rate("tv", "p_G / sqrt(n)"),
        tc.Law("excess", "chi2(p)", tolerance=0.15),
        tc.Bound("squared_score", "0.5 * score_trace", statistic="mean"),
    ]
    study = tc.run(groups.replace(claims=claims, replicates=512), jobs=1)
    assert list(study.verdicts.verdict) == ["holds", "holds", "violated"]
