import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.gam.api import BSplines, GLMGam

import theorycheck as tc

pytestmark = pytest.mark.filterwarnings(
    "ignore:The InversePower link", "ignore:unknown kwargs", "ignore:The design matrix"
)

Binomial, Poisson = sm.families.Binomial, sm.families.Poisson


def on(name, model, **options):
    data = getattr(sm.datasets, name).load_pandas()
    return model(data.endog, sm.add_constant(data.exog), **options)


def gam(table, response, family):
    return GLMGam.from_formula(
        f"{response} ~ group", table, smoother=BSplines(table[["x"]], df=[7], degree=[3]), alpha=3.0, family=family
    )


FAITHFUL = {
    "spector": lambda t: on("spector", sm.Logit).fit(disp=0),
    "probit": lambda t: on("spector", sm.Probit).fit(disp=0),
    "probit link": lambda t: smf.glm(
        "I(hits / trials) ~ x",
        t,
        family=Binomial(sm.families.links.Probit()),
        var_weights=t.trials,
        offset=t.height / 9,
    ).fit(method="newton"),
    "probit by scoring": lambda t: on("spector", sm.GLM, family=Binomial(sm.families.links.Probit())).fit(tol=1e-12),
    "ignored weights": lambda t: sm.Logit(t.y, sm.add_constant(t.x), freq_weights=np.full(300, 100)).fit(disp=0),
    "scotland": lambda t: on("scotland", sm.GLM, family=sm.families.Gamma()).fit(tol=1e-12),
    "exponential": lambda t: smf.glm("time ~ x", t, family=sm.families.Gamma()).fit(scale=1.0, tol=1e-12),
    "gamma frequencies": lambda t: smf.glm("time ~ x", t, family=sm.families.Gamma(), freq_weights=t.weight).fit(),
    "gamma averages": lambda t: smf.glm("time ~ x", t, family=sm.families.Gamma(), var_weights=t.weight).fit(),
    "randhie": lambda t: on("randhie", sm.Poisson).fit(disp=0),
    "longley": lambda t: on("longley", sm.OLS).fit(),
    "stackloss": lambda t: on("stackloss", sm.GLM).fit(),
    "star98": lambda t: on("star98", sm.GLM, family=Binomial()).fit(tol=1e-12),
    "cpunish": lambda t: on("cpunish", sm.GLM, family=Poisson()).fit(tol=1e-12),
    "exposure and offset": lambda t: smf.glm(
        "count ~ x", t, family=Poisson(), exposure=t.time, offset=t.height / 9
    ).fit(),
    "discrete exposure": lambda t: smf.poisson("count ~ x", t, exposure=t.time).fit(disp=0),
    "logit offset": lambda t: smf.logit("y ~ x", t, offset=t.height).fit(disp=0),
    "frequencies": lambda t: smf.glm("y ~ x + group", t, family=Binomial(), freq_weights=t.weight).fit(),
    "gaussian frequencies": lambda t: smf.glm("height ~ x", t, freq_weights=t.weight).fit(),
    "proportions": lambda t: smf.glm("I(hits / trials) ~ x", t, family=Binomial(), var_weights=t.trials).fit(),
    "frequencies as trials": lambda t: smf.glm(
        "I(hits / trials) ~ x", t, family=Binomial(), freq_weights=t.trials
    ).fit(),
    "refitted": lambda t: ((model := smf.glm("height ~ x", t)).fit(scale=9.0), model.fit())[0],
    "rates": lambda t: smf.glm("I(count / time) ~ x", t, family=Poisson(), var_weights=t.time).fit(),
    "weighted": lambda t: smf.wls("height ~ x", t, weights=t.time).fit(),
    "correlated": lambda t: smf.gls("height ~ x", t, sigma=0.5 ** abs(np.subtract.outer(range(300), range(300)))).fit(),
    "known scale": lambda t: smf.glm("height ~ x", t).fit(scale=2.0),
    "logistic gam": lambda t: gam(t, "y", Binomial()).fit(tol=1e-12),
    "gaussian gam": lambda t: gam(t, "height", None).fit(),
}


@pytest.mark.parametrize("case", FAITHFUL)
def test_coefficients_and_standard_errors_are_statsmodels(table, quick, case):
    results = FAITHFUL[case](table)
    found = quick(results).coefficients
    assert list(found.index) == list(results.model.exog_names)
    np.testing.assert_allclose(found.estimate, results.params, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(found.sd, results.bse, rtol=1e-4)


def test_a_gams_effective_dimension_is_its_degrees_of_freedom(table, quick):
    results = FAITHFUL["logistic gam"](table)
    assert quick(results).effective_dimension == pytest.approx(results.edf.sum(), rel=1e-5)
    with pytest.raises(tc.InputError, match="has its prior already"):
        quick(results, prior=tc.GaussianPrior(sd=1))


UNFAITHFUL = {
    "robust covariance 'HC1'": lambda t: smf.ols("height ~ x", t).fit(cov_type="HC1"),
    "robust covariance 'cluster'": lambda t: smf.logit("y ~ x", t).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": t.trials}
    ),
    "quasi-likelihood scale": lambda t: smf.glm("count ~ x", t, family=Poisson()).fit(scale="X2"),
    "RLM model: it has no log-likelihood": lambda t: smf.rlm("height ~ x", t).fit(),
    "QuantReg model": lambda t: smf.quantreg("height ~ x", t).fit(),
    "MixedLM model.*NumPyro": lambda t: smf.mixedlm("time ~ x", t, groups=t.time // 100).fit(),
    "fit with groups": lambda t: sm.PHReg(t.time, t[["x"]]).fit(groups=t.trials),
    "raise maxiter": lambda t: smf.negativebinomial("count ~ x", t).fit(maxiter=1, disp=0, warn_convergence=False),
    "each must be a whole": lambda t: smf.glm(
        "I(hits / trials) ~ x", t, family=Binomial(sm.families.links.CLogLog())
    ).fit(),
    "regularized fit": lambda t: smf.ols("height ~ x", t).fit_regularized(alpha=1),
    "audit a regularized": lambda t: smf.logit("y ~ x", t).fit_regularized(alpha=0.1, disp=0),
    "from the maximum": lambda t: smf.glm("count ~ x", t, family=Poisson()).fit(maxiter=1),
    "constrained fit": lambda t: smf.glm("y ~ x", t, family=Binomial()).fit_constrained("x = 0"),
    "must be a whole number": lambda t: smf.glm("I(hits / trials) ~ x", t, family=Binomial()).fit(),
    "2 responses": lambda t: sm.OLS(t[["height", "count"]], sm.add_constant(t.x)).fit(),
    "collinear; leave out column I": lambda t: smf.ols("height ~ x + I(2 * x)", t).fit(),
    "from the deviance": lambda t: smf.glm("time ~ x", t, family=sm.families.Gamma()).fit(scale="dev"),
    "weights": lambda t: gam(t, "height", None).fit(weights=t.time.to_numpy() / 10),
    "fitted statsmodels model": lambda t: smf.ols("height ~ x", t),
}


@pytest.mark.parametrize("name", UNFAITHFUL)
def test_what_cannot_be_represented_is_refused_by_name(table, name):
    with pytest.raises(tc.InputError, match=name):
        tc.audit(UNFAITHFUL[name](table))


def test_standard_errors_from_elsewhere_are_refused(table):
    results = smf.ols("height ~ x", table).fit()
    results._results.normalized_cov_params = results._results.normalized_cov_params * 1.1
    with pytest.raises(tc.InputError, match="its standard error of"):
        tc.audit(results)


def test_a_prior_mends_a_fit_that_has_no_unique_maximum(table, quick):
    results = smf.ols("height ~ x + I(2 * x)", table).fit()
    assert quick(results, prior="weak").aliased == ("I(2 * x)",)
    assert quick(results, prior=tc.GaussianPrior(sd=5)).effective_dimension == pytest.approx(2, abs=0.01)


def test_a_formula_a_fit_and_statsmodels_give_the_same_audit(table, quick):
    design = np.column_stack([np.ones(300), table.x])
    audits = [
        quick(table, "count ~ x", "poisson", exposure="time"),
        quick(FAITHFUL["discrete exposure"](table)),
        quick(tc.fit(tc.GLM(design, "poisson", offset=np.log(table.time)), table["count"])),
    ]
    assert [audit.laplace.tv.value for audit in audits] == pytest.approx([audits[0].laplace.tv.value] * 3, rel=1e-6)
    assert [audit.n for audit in audits] == [300] * 3


def test_trials_and_weights_set_n_and_match_the_expanded_rows(table, quick):
    weighted = quick(table, "hits ~ x", "binomial", trials="trials", weights="weight")
    expanded = quick(table.loc[table.index.repeat(table.weight)], "hits ~ x", "binomial", trials="trials")
    assert (weighted.rows, weighted.n) == (300, table.trials @ table.weight)
    assert weighted.laplace.tv.value == pytest.approx(expanded.laplace.tv.value)
    assert weighted.dispersion.ratio.value == pytest.approx(expanded.dispersion.ratio.value)
