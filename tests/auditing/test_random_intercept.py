import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime

import theorycheck as tc
from theorycheck.models.mixed.intercept import RandomIntercept

# The ohio data of the R package geepack: how many children had each of the 16 patterns of wheezing at four
# ages, by whether the mother smoked.
OHIO = [[237, 24, 16, 6, 15, 3, 7, 5, 10, 3, 2, 2, 4, 2, 3, 11], [118, 7, 11, 4, 8, 3, 6, 4, 6, 3, 1, 2, 2, 1, 4, 7]]


@pytest.fixture
def ohio():
    children = [(smoke, pattern) for smoke in (0, 1) for pattern in np.repeat(range(16), OHIO[smoke])]
    rows = [
        (child, age - 2, smoke, pattern >> age & 1)
        for child, (smoke, pattern) in enumerate(children)
        for age in range(4)
    ]
    return pd.DataFrame(rows, columns=["id", "age", "smoke", "resp"])


def test_ohio_by_quadrature_and_by_laplaces_method(ohio, quick):
    audit = quick(ohio.sample(frac=1, random_state=0), "resp ~ age + smoke + (1|id)", "binomial")
    table = audit.coefficients.loc[["Intercept", "sd(id)"]]
    assert [*table.estimate, audit.log_likelihood] == pytest.approx([-3.1014, 2.1648, -797.649], abs=6e-4)
    assert [*table.laplace_estimate, audit.laplace_log_likelihood] == pytest.approx([-3.374, 2.343, -794.94], abs=1e-3)
    assert audit.groups == 537
    assert "-3.374" in audit.answer[0]
    assert "by Laplace" in repr(audit)
    assert (audit.draws(50, rng=0)["sd(id)"] > 1).all()
    assert (
        json.loads(json.dumps(audit.to_dict()))["intervals"]["sd(id)"]["laplace_estimate"]
        == table.laplace_estimate.iloc[1]
    )


@pytest.mark.parametrize("sd", [0.01, 0.7, 3.0, 12.0])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_random_groups_have_the_integrals_of_scipy_and_gradients_that_match(family, sd):
    rng = np.random.default_rng(round(100 * sd))
    groups = np.repeat(range(6), [1, 1, 2, 5, 20, 700])
    X, offset = np.column_stack([np.ones(len(groups)), rng.normal(size=len(groups))]), rng.normal(size=len(groups)) / 4
    repeats, point = np.where(groups % 2, 1, rng.choice([1, 30], len(groups))), np.array([-1.0, 0.5, sd])
    model = tc.GLM(X, family, repeats=repeats, offset=offset)
    mixed = RandomIntercept(model, np.zeros(len(groups)), groups).simulate(np.minimum(point, 3), rng)
    eta = model.predictor(point[:2])

    def log_integral(rows):
        def height(u):
            y, m, predictor = mixed.totals[rows], repeats[rows], eta[rows] + u
            logs = (
                stats.poisson.logpmf(y, m * np.exp(predictor))
                if family == "poisson"
                else stats.binom.logpmf(y, m, special.expit(predictor))
            )
            return logs.sum() + stats.norm.logpdf(u, 0, sd)

        peak = optimize.minimize_scalar(lambda u: -height(u), bounds=(-20, 20), method="bounded").x
        places = peak + 1e-3 * np.sinh(np.linspace(-1, 1, 401) * np.arcsinh(8e3 * sd))
        steps = 1e-3 * np.cosh(np.linspace(-1, 1, 401) * np.arcsinh(8e3 * sd)) * np.arcsinh(8e3 * sd) / 200
        heights = np.array(list(map(height, places)))
        return heights.max() + np.log(integrate.trapezoid(np.exp(heights - heights.max()) * steps))

    assert mixed(point) == pytest.approx(sum(log_integral(groups == group) for group in range(6)), abs=1e-5)
    for each in mixed, RandomIntercept(model, mixed.totals, groups, by_laplace=True):
        differences = approx_fprime(point, each, 1e-5, centered=True)
        np.testing.assert_allclose(each.gradient(point), differences, rtol=1e-4, atol=1e-3)


@pytest.fixture
def clinics():
    rng = np.random.default_rng(0)
    clinic, x, years = rng.integers(40, size=200), rng.normal(size=200), rng.uniform(1, 3, 200)
    counts = rng.poisson(years * np.exp(x / 2 + 0.7 * rng.normal(size=40)[clinic]))
    return pd.DataFrame({"y": counts, "x": x, "years": years, "the clinic": clinic})


@pytest.mark.parametrize(
    "formula", ["y ~ (1|`the clinic`) + x", "y ~ . + ( 1 | `the clinic` )", "y~x+(1|C(`the clinic`))"]
)
def test_spellings_labels_and_rows_left_out_change_nothing(clinics, quick, formula):
    plain = quick(clinics, "y ~ x + (1|`the clinic`)", "poisson", exposure="years").coefficients.estimate
    extra = pd.DataFrame({"y": [0, 3], "x": 0.0, "years": [0.0, 1.0], "the clinic": ["c99", None]})
    table = pd.concat([extra, clinics.assign(**{"the clinic": "c" + clinics["the clinic"].astype(str)})])
    found = quick(table, formula, "poisson", exposure="years").coefficients.estimate
    assert found.to_dict() == pytest.approx(plain.to_dict())
    assert list(found.index) == ["Intercept", "x", "sd(the clinic)"]


def test_scale_weights_and_the_weak_prior(clinics, quick):
    table = clinics.rename(columns={"the clinic": "g"}).assign(t=1.7e9 + clinics.x, two=2)
    doubled = quick(pd.concat([table, table]), "y ~ x + (1|g)", "poisson")
    weighted = quick(table, "y ~ t + (1|g)", "poisson", weights="two")
    columns = ["estimate", "laplace_estimate", "sd"]
    np.testing.assert_allclose(weighted.coefficients[columns][1:], doubled.coefficients[columns][1:], rtol=1e-4)
    assert weighted.log_likelihood == pytest.approx(doubled.log_likelihood)
    weak = quick(table, "y ~ t + (1|g)", "poisson", weights="two", prior="weak")
    assert weak.prior.endswith("flat on sd(g)")
    np.testing.assert_allclose(weak.coefficients.estimate[1:], doubled.coefficients.estimate[1:], rtol=1e-2)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("resp ~ age + (age|id)", "binomial", "NumPyro"),
        ("resp ~ age + (1 + age || id)", "binomial", "NumPyro"),
        ("resp ~ (1|id) + (1|age)", "binomial", "NumPyro"),
        ("resp ~ age + (1|smoke/id)", "binomial", "NumPyro"),
        ("resp ~ age * (1|id)", "binomial", "NumPyro"),
        ("resp ~ age + (1|id)", "gaussian", "NumPyro"),
        ("resp ~ age + (1|smoke)", "binomial", r"write C\(smoke\)"),
        ("resp ~ age + (1|row)", "binomial", "one 0/1 outcome"),
        ("resp ~ age + (1|child)", "binomial", "unknown column 'child'"),
        ("resp ~ age + (1|age)", "binomial", r"sd\(age\) is estimated as 0"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(ohio, quick, formula, family, message):
    with pytest.raises((tc.InputError, tc.FitError), match=message):
        quick(ohio.assign(row=ohio.index), formula, family)


def test_a_bar_in_code_is_no_random_effect(ohio, quick):
    assert quick(ohio, "resp ~ I((age > 0) | (smoke > 0))", "binomial").groups is None
