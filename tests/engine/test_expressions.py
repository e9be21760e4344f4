"""A claim's first argument, its condition and its premises."""

import numpy as np
import pytest
from scipy import stats

import theorycheck as tc


def simulate(n, rng):
    return {"a": rng.exponential() / n, "b": rng.normal(), "L2 error": 1 / n}


def run(*claims):
    return tc.run(tc.Experiment(simulate=simulate, grid={"n": [10, 1000]}, claims=claims, replicates=1500), jobs=1)


@pytest.mark.parametrize(
    ("expression", "oracle"),
    [
        ("mean(a) / rms(b)", lambda rows: rows.a.mean() / np.sqrt(np.mean(rows.b**2))),
        ("var(b) + sd(a)", lambda rows: rows.b.var() + rows.a.std()),
        ("quantile(abs(b), 0.9) - median(a)", lambda rows: rows.b.abs().quantile(0.9) - rows.a.median()),
        ("mean(Phi(b)) * Phi_inv(0.975)", lambda rows: stats.norm.cdf(rows.b).mean() * stats.norm.ppf(0.975)),
        ("mean(b > 1) * ln(n) * log2(8) * log10(100)", lambda rows: (rows.b > 1).mean() * np.log(rows.n.max()) * 6),
    ],
)
def test_an_expression_has_its_value(expression, oracle):
    study = run(tc.Bound(expression, 100, name="claim"))
    largest = max(oracle(rows) for _, rows in study.table("claim").groupby("n"))
    assert study.records[0]["constant"] == pytest.approx(largest / 100)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (tc.Rate("L2 error", "1 / n"), "holds"),
        (tc.Rate(["a", "quantile(a, 0.9)"], "1 / n"), "holds"),
        (tc.Rate(["a", "abs(b)"], "1 / n"), "violated"),
        (tc.Rate(["a", "abs(b)"], ["1 / n", 1]), "holds"),
        (tc.Bound("b", 0, statistic="mean", side="both", tolerance=0.15), "holds"),
        (tc.Bound("b", 0.3, statistic="mean", side="both", tolerance=0.15), "violated"),
        (tc.Bound("a", 0, side="lower"), "holds"),
        (tc.Bound("b", 0, side="lower"), "violated"),
    ],
)
def test_names_lists_and_sides(claim, verdict):
    assert run(claim).records[0]["verdict"] == verdict


def test_a_condition_on_columns_selects_replicates_and_gives_their_share():
    study = run(tc.Bound("b**2", "abs(b)", where="abs(b) <= 1", name="claim"))
    assert study.records[0]["verdict"] == "holds"
    assert f"on {(study.table('claim').b.abs() <= 1).mean():.1%} of the replicates" in study.records[0]["measured"]


def test_a_cell_in_which_no_replicate_is_selected_is_named():
    assert "none selected at n = 1,000" in run(tc.Limit("b", 0, 0.5, where="a > 0.05")).records[0]["measured"]


@pytest.mark.parametrize(
    ("conditions", "state"),
    [
        ({"met": "a >= 0"}, "met"),
        ({"met": "b >= 0"}, "failed"),
        ({"met": "n > 100", "failed": "n < 5"}, "unproven"),
        ({"met": "mean(b) < 0.5"}, "met"),
        ({"met": "slope(a, n) > -0.5"}, "failed"),
    ],
)
def test_a_premise_files_the_verdict_and_leaves_it_alone(conditions, state):
    (record,) = run(tc.Rate("a", "1 / n", premises=[tc.Premise("mine", **conditions)])).records
    assert (record["verdict"], record["premise_state"]) == ("holds", state)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tc.Rate("mean(a) / b", "1 / n"), "b must be inside a statistic"),
        (lambda: tc.Rate("mean(aa)", "1 / n"), "aa"),
        (lambda: tc.Rate("a", "1 / n", along="m"), "along: .*'m'"),
        (lambda: tc.Rate("a", "1 / n", along="n -> 3"), "along: must be an axis"),
        (lambda: tc.Rate(["a", "b"], [1, 2, 3]), "one entry for each"),
        (lambda: tc.Rate("a", "1 / n", premises=[tc.Premise("A", "slope(a, b) < 1")]), "unknown axis 'b'"),
        (lambda: tc.Bound("quantile(a, 2)", 1), "quantile"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(tc.InputError, match=message):
        run(make())
