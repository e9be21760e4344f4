import numpy as np
import pytest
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
        "C(group, levels=['None', 'NA', 'EU'])",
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
    [("y ~ C(group, levels=['EU', 'NA'])", "None"), ("y ~ bs(hieght, df=4)", "did you mean 'height'")],
)
def test_what_a_call_gets_wrong_is_named(table, formula, message):
    with pytest.raises(tc.InputError, match=message):
        tc.audit(table, formula, "binomial")
