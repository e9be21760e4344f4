import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import theorycheck as tc


@pytest.mark.parametrize(
    "terms",
    [
        "x * group",
        "C(weight) + x:weight",
        "C(weight) + np.where(weight == 2, x, -x)",
        "C(weight, Treatment(2)) + I(x * (weight > 1))",
        "C(flag, Treatment(True)) + x",
        "C(group, levels=['None', 'NZ', 'EU'])",
        "bs(x, df=4)",
        "center(x) + standardize(time, ddof=0)",
        "abs(x) + I(height.astype(int))",
        "np.log(scale) + Q('Sepal.Length')",
    ],
)
def test_a_formula_fits_the_same_model_as_in_statsmodels(table, quick, tmp_path, terms):
    table = table.assign(flag=table.height > 0, scale=table.time, **{"Sepal.Length": table.height})
    table.to_csv(tmp_path / "data.csv", index=False)
    expected = smf.logit(f"y ~ {terms}", table).fit(disp=0)
    for subject in (table, tmp_path / "data.csv"):
        fit = quick(subject, f"y ~ {terms}", "binomial").fit
        assert fit.log_posterior(fit.mode) == pytest.approx(expected.llf)
        np.testing.assert_allclose(np.sort(fit.mode), np.sort(expected.params), atol=1e-6)


def test_odd_names_work_inside_calls_and_as_the_response(table, quick):
    odd = table.rename(columns={"height": "weight [kg]", "time": "Sepal.Length", "weight": "ward.id"})
    audit = quick(odd, "`weight [kg]` ~ np.log(`Sepal.Length`) + C(`ward.id`) + C(pd.cut(x, [-9, 0, 9]))", "gaussian")
    assert audit.p == 5


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y ~ C(group, levels=['EU', 'NZ'])", "None"), ("y ~ bs(hieght, df=4)", "did you mean 'height'")],
)
def test_what_a_call_gets_wrong_is_named(table, formula, message):
    with pytest.raises(tc.InputError, match=message):
        tc.audit(table, formula, "binomial")


def test_rows_in_no_bin_are_left_out_and_counted(quick):
    fair = sm.datasets.fair.load_pandas().data
    audit = quick(fair.assign(y=fair.affairs > 0), "y ~ C(pd.cut(age, [20, 30, 40]))", "binomial")
    assert audit.rows == 5434
    np.testing.assert_allclose(audit.coefficients.estimate, [-0.952, 0.580], atol=5e-4)
    assert "Rows left out for falling in no category of a term: 932." in audit.notes


def test_a_bin_or_a_level_with_no_rows_left_gets_no_column(table, coefficients):
    table.loc[table.x > 1, "group"] = "A"
    found = coefficients(
        table, "y ~ group + C(pd.cut(x, [-99, -9, 0, 1], labels=False)) + C(pd.cut(time, [-9, 0, 500, 999]))"
    )
    kept = table[table.x <= 1]
    expected = smf.logit("y ~ group + I(1 * (x > 0)) + I(1 * (time > 500))", kept).fit(disp=0).params
    np.testing.assert_allclose(list(found.values()), expected, atol=1e-7)


def test_an_empty_cell_and_a_spline_that_spans_the_intercept_are_aliased(table, quick):
    gap = table[(table.group != "NZ") | (table.weight != 3)]
    audit = quick(gap, "height ~ group * C(weight)", "gaussian")
    assert audit.aliased == ("group[T.NZ]:C(weight)[T.3]",)
    assert any(audit.aliased[0] in sentence for sentence in audit.answer)
    spline = quick(table, "height ~ cr(x, df=4)", "gaussian")
    assert (spline.p, spline.aliased) == (4, ("cr(x, df=4)[4]",))
    assert spline.estimated_variance == pytest.approx(smf.ols("height ~ 0 + cr(x, df=4)", table).fit().scale, rel=1e-3)


@pytest.mark.parametrize(
    ("names", "formula", "columns"),
    [
        ([0, 1, 2], "y ~ .", lambda a, b, c: [a, b, c]),
        (["a b", "a_b", "c"], "y ~ I(`a b` * a_b)", lambda a, b, c: [a * b]),
        (["a b", "a b c", "c"], "y ~ I(`a b c` - `a b`)", lambda a, b, c: [b - a]),
        (["dose_µg", "dose_μg", "c"], "y ~ np.exp(dose_µg) + np.exp(dose_μg)", lambda a, b, c: [np.exp(a), np.exp(b)]),
        (["Intercept", "np", "exp"], "y ~ . + np.exp(exp)", lambda a, b, c: [a, b, c, np.exp(c)]),
        (["a", "b", "c"], "y ~ . - `b` + exp10(a)", lambda a, b, c: [a, c, 10**a]),
        (["a", "v", "df"], "y ~ I(a.map(lambda v: v**2)) + df", lambda a, b, c: [a**2, c]),
    ],
)
def test_names_never_change_the_design(quick, names, formula, columns):
    values = np.random.default_rng(0).normal(size=(4, 40))
    audit = quick(pd.DataFrame(values.T, columns=["y", *names]), formula, "gaussian")
    expected = np.linalg.lstsq(np.column_stack([np.ones(40), *columns(*values[1:])]), values[0])[0]
    np.testing.assert_allclose(audit.coefficients.estimate, expected)


def test_the_dot_leaves_out_whatever_the_response_uses(table, quick):
    audit = quick(table[["time", "x"]], "scale(np.log(time)) ~ .", "gaussian")
    assert list(audit.coefficients.index) == ["Intercept", "x"]


ODD_NAMES = [
    *[
        "0",
        "1",
        "a b",
        "a_b",
        "a.b",
        "a",
        "A",
        "C",
        "I",
        "np",
        "log",
        "class",
        "it's",
        '5"',
        "x:z",
        "a+b",
        "~",
        ".",
        "%",
    ],
    *["µ", "Größe", "आयु", "体重", "log(a)", "[T.b]", "1e3", "_column1_", "a\\b", "{a}", "(", "#"],
]


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_give_the_design_built_by_hand(quick, tmp_path, seed):
    rng = np.random.default_rng(seed)
    names = [str(name) for name in rng.choice(ODD_NAMES, 5, replace=False)]
    values = [*rng.uniform(0.1, 3, (4, 90)), rng.choice(["p", "q", "r"], 90)]
    table = pd.DataFrame(dict(zip(names, values, strict=True))).mask(rng.random((90, 5)) < 0.04)
    y, u, v, w, g = (f"`{name}`" for name in names)
    # Each term, the columns that it uses, and what it makes of them.
    terms = {
        u: ([1], lambda u: [u]),
        f"np.log({v})": ([2], lambda v: [np.log(v)]),
        f"I({u} * {w})": ([1, 3], lambda u, w: [u * w]),
        f"{v}:{w}": ([2, 3], lambda v, w: [v * w]),
        f"C({g})": ([4], lambda g: [g == "q", g == "r"]),
        f"C(pd.cut({w}, [0.5, 1.5, 3]))": ([3], lambda w: [(w > 1.5).where(w > 0.5)]),
    }
    chosen = [term for term in terms if rng.random() < 0.6] or [u]
    complete = table.dropna(subset=[names[0], *{names[place] for term in chosen for place in terms[term][0]}])
    built = [each for term in chosen for each in terms[term][1](*(complete.iloc[:, place] for place in terms[term][0]))]
    by_hand = pd.concat([complete.iloc[:, 0], *built], axis=1).dropna().to_numpy(float)
    expected = sm.OLS(by_hand[:, 0], sm.add_constant(by_hand[:, 1:])).fit().params

    table.to_csv(tmp_path / "data.csv", index=False)
    subject = tmp_path / "data.csv" if seed % 2 else table.set_axis(rng.integers(9, size=90))
    audit = quick(subject, f"{y} ~ {' + '.join(chosen)}", "gaussian")
    assert audit.rows == len(by_hand)
    np.testing.assert_allclose(np.sort(audit.coefficients.estimate), np.sort(expected), atol=1e-8)
