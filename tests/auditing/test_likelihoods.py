"""Models beyond the built-in regressions: any statsmodels likelihood, and the tables' other families and links."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from scipy import signal, stats
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel

import theorycheck as tc
from theorycheck.auditing.families import FAMILY_LINKS, LINKS
from theorycheck.cli.audit import audit as command
from theorycheck.models.cox.risk_sets import EfronLikelihood

pytestmark = pytest.mark.filterwarnings("ignore:The .* link function does not respect")

families, links, TIGHT = sm.families, sm.families.links, {"disp": 0, "maxiter": 500, "gtol": 1e-8}


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=200), rng.uniform(size=200)
    means = np.exp(1.5 + 0.3 * x)
    counts, times = rng.negative_binomial(2, 2 / (2 + means)), rng.gamma(4, means / 4)
    columns = {
        "x": x,
        "z": z,
        "counts": counts,
        "inflated": rng.poisson(2 * means) * (rng.random(200) > 0.3),
        "grade": np.digitize(x + rng.logistic(size=200), [-1, 1]),
        "time": times,
        "week": np.ceil(times),
        "died": rng.binomial(1, 0.7, 200),
        "hits": rng.binomial(5, 0.2 + 0.3 * z),
        "trials": 5,
        "weight": rng.integers(1, 4, 200),
    }
    return pd.DataFrame(columns)


def design(data):
    return sm.add_constant(data[["x"]])


FITS = {
    "negative binomial": lambda d: smf.negativebinomial("counts ~ x", d, exposure=1 + d.z).fit(**TIGHT),
    "multinomial": lambda d: smf.mnlogit("grade ~ x", d).fit(disp=0),
    "ordinal": lambda d: OrderedModel(d.grade, d[["x"]], distr="logit").fit(method="newton", disp=0),
    "zero-inflated": lambda d: sm.ZeroInflatedPoisson(d.inflated, design(d)).fit(**TIGHT),
    "hurdle": lambda d: HurdleCountModel(d.inflated, design(d)).fit(method="newton", disp=0),
    "breslow": lambda d: sm.PHReg(d.week, d[["x", "z"]], d.died).fit(),
    "efron": lambda d: sm.PHReg(d.week, d[["x", "z"]], d.died, ties="efron").fit(),
    "strata and entry": lambda d: sm.PHReg(d.week, d[["x"]], d.died, entry=d.z, strata=d.weight, ties="efron").fit(),
    "strata": lambda d: sm.PHReg(d.week, d[["x"]], d.died, offset=d.z.to_numpy(), strata=d.index // 3).fit(),
    "cauchit": lambda d: smf.glm("died ~ x", d, family=families.Binomial(links.Cauchy())).fit(tol=1e-12),
    "gamma log": lambda d: smf.glm("time ~ x", d, family=families.Gamma(links.Log())).fit(tol=1e-12),
    "by Newton": lambda d: smf.glm("time ~ x", d, family=families.Gamma(links.Log())).fit(method="newton"),
    "known alpha": lambda d: smf.glm("counts ~ x", d, family=families.NegativeBinomial(alpha=0.5)).fit(tol=1e-12),
    "time series": lambda d: sm.tsa.SARIMAX(signal.lfilter([1], [1, -0.5], d.x), order=(1, 0, 0)).fit(disp=0),
}


@pytest.mark.parametrize("case", FITS)
def test_the_gaussian_is_the_one_that_statsmodels_printed(data, quick, case):
    results = FITS[case](data)
    audit, bse = quick(results), np.ravel(results.bse, "F")
    np.testing.assert_allclose((audit.coefficients.estimate - np.ravel(results.params, "F")) / bse, 0, atol=1e-2)
    np.testing.assert_allclose(audit.coefficients.sd, bse, rtol=1e-4)
    assert audit.fit.log_likelihood(audit.fit.mode) == pytest.approx(results.llf, abs=1e-3)
    assert audit.laplace.reliable
    assert (audit.resampling is None) == any("cannot be simulated" in note for note in audit.notes)
    json.dumps(audit.to_dict(), allow_nan=False)


def test_a_negative_binomials_error_and_intervals_agree_with_quadrature(data):
    counts = data.counts[:60].to_numpy()
    audit = tc.audit(data[:60], "counts ~ 1", "negative-binomial", replicates=10, rng=0)
    grid = np.stack(np.meshgrid(np.linspace(0.8, 2.3, 200), np.linspace(-0.4, 2.5, 600), indexing="ij"), axis=-1)
    alphas = np.maximum(grid[..., 1:], 1e-6)
    logs = stats.nbinom.logpmf(counts, 1 / alphas, 1 / (1 + alphas * np.exp(grid[..., :1]))).sum(axis=-1)
    posterior = np.exp(logs - logs.max()) * (grid[..., 1] > 0)
    posterior /= posterior.sum()
    gaussian = stats.multivariate_normal(audit.fit.mode, np.linalg.inv(audit.fit.precision)).pdf(grid)
    assert audit.laplace.tv.value == pytest.approx(np.abs(posterior - gaussian / gaussian.sum()).sum() / 2, abs=0.005)
    ends = np.interp([0.025, 0.975], np.cumsum(posterior.sum(axis=0)), grid[0, :, 1])
    assert audit.coefficients.loc["alpha", ["corrected_low", "corrected_high"]].tolist() == pytest.approx(
        ends, abs=0.03
    )


@pytest.mark.parametrize("case", ["negative binomial", "multinomial", "zero-inflated", "gamma log"])
def test_simulated_intervals_cover_about_as_often_as_they_say(data, quick, case):
    simulation = quick(FITS[case](data), replicates=100).resampling
    assert simulation.failures == 0
    assert simulation.coverage.value == pytest.approx(0.95, abs=0.05)


@pytest.mark.parametrize(
    ("family", "link"),
    [(family, link) for family in ("gaussian", "binomial", "poisson", "gamma") for link in FAMILY_LINKS[family][1:]],
)
def test_each_link_of_a_table_is_that_of_statsmodels(data, quick, family, link):
    response = {"binomial": "hits", "poisson": "counts"}.get(family, "time")
    trials = {"trials": "trials"} if family == "binomial" else {}
    found = quick(data, f"{response} ~ z", family, link=link, weights="weight", **trials).coefficients
    endog = np.column_stack([data.hits, 5 - data.hits]) if trials else data[response]
    kind = getattr(families, family.title())(getattr(links, LINKS[link])())
    model = sm.GLM(endog, sm.add_constant(data.z), kind, freq_weights=data.weight)
    results = model.fit(tol=1e-13)
    np.testing.assert_allclose(found.estimate, results.params, rtol=1e-5, atol=1e-7)
    observed = np.linalg.inv(-model.hessian(results.params.to_numpy(), results.scale, observed=True))
    np.testing.assert_allclose(found.sd, np.sqrt(np.diag(observed)), rtol=1e-4)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("offset", [None, "z"])
def test_a_cox_table_is_phreg_on_the_expanded_rows(data, quick, ties, offset):
    table = data.assign(status=np.where(data.died, "yes", "no"), year=data.x + 1e7, constant=0.1)
    formula = "Surv(week, status) ~ year + constant + C(grade)"
    audit = quick(table, formula, "cox", ties=ties, weights="weight", offset=offset)
    rows = data.loc[data.index.repeat(data.weight)].reset_index()
    shift = offset and rows[offset].to_numpy()
    results = smf.phreg("week ~ x + C(grade)", rows, status=rows.died.to_numpy(), ties=ties, offset=shift).fit()
    np.testing.assert_allclose(audit.coefficients.estimate, results.params[[2, 0, 1]], rtol=1e-5)
    np.testing.assert_allclose(audit.coefficients.sd, results.bse[[2, 0, 1]], rtol=1e-5)
    assert audit.aliased == ("constant",)


def test_efrons_likelihood_is_that_of_statsmodels(data):
    model = sm.PHReg(data.week, data[["x", "z"]], data.died, ties="efron")
    ours, points = EfronLikelihood(model.exog, model.endog, model.status == 1), np.array([[0.3, -2.0], [-1.0, 0.5]])
    np.testing.assert_allclose(ours(points), list(map(model.loglike, points)))
    np.testing.assert_allclose(ours.gradient(points), list(map(model.score, points)))
    np.testing.assert_allclose(ours.information(points[0]), -model.hessian(points[0]))


def test_the_advice_for_overdispersion_can_be_followed(data, tmp_path):
    data.assign(year=2000 + data.x).to_csv(tmp_path / "data.csv")

    def run(*options):
        arguments = [str(tmp_path / "data.csv"), "--formula", "counts ~ year + I(year**2)", "--json", *options]
        return json.loads(CliRunner().invoke(command, arguments).stdout)

    assert "--family negative-binomial" in run("--family", "poisson", "--link", "sqrt")["answer"][0]
    found, centred = (
        run("--family", "negative-binomial"),
        smf.negativebinomial("counts ~ x + I(x**2)", data).fit(**TIGHT),
    )
    assert list(found["coefficients"].values())[2:] == pytest.approx(centred.params[2:].tolist(), rel=1e-4)


def test_a_likelihood_that_levels_off_is_not_reliable_until_it_has_a_prior(data, quick):
    counts = data.counts * (np.random.default_rng(0).random(200) > 0.15)
    results = sm.ZeroInflatedNegativeBinomialP(counts, design(data)).fit(disp=0, maxiter=500)
    assert results.llf - sm.NegativeBinomialP(counts, design(data)).fit(disp=0).llf < 9
    audit = quick(results)
    assert not audit.laplace.reliable
    assert "--prior weak" in audit.notes[0]


@pytest.mark.filterwarnings("ignore")
def test_the_weak_prior_mends_separation_and_leaves_a_years_slope_alone(data, quick):
    table = data.assign(year=data.x + 2000, rare=(data.grade == 2) & (data.z < 0.3), top=data.grade == 2)
    with pytest.raises(tc.FitError, match=r"column rare.*--prior weak"):
        quick(table, "top ~ year + rare", "binomial", link="cloglog")
    assert quick(table, "top ~ year + rare", "binomial", link="cloglog", prior="weak").coefficients.estimate.year > 0.4
    separated = smf.mnlogit("grade ~ year + rare", table).fit(disp=0)
    with pytest.raises(tc.FitError, match="--prior weak"):
        quick(separated)
    assert quick(separated, prior="weak").coefficients.estimate["year[2]"] > 0.8
    cox = sm.PHReg(table.week, table[["year"]], table.died).fit()
    assert quick(cox, prior="weak").coefficients.estimate.year == pytest.approx(cox.params[0], rel=0.01)


@pytest.mark.parametrize(
    ("formula", "family", "options", "message"),
    [
        ("hits ~ z", "negative-binomial", {}, "use the poisson family"),
        ("time ~ z", "negative-binomial", {}, "row 0: the response"),
        ("week ~ x", "cox", {}, r"Surv\(time, status\)"),
        ("Surv(week, died) ~ x", "poisson", {}, r"Surv\(time, status\)"),
        ("Surv(week, weight) ~ x", "cox", {}, "status == 2"),
        ("Surv(x, died) ~ z", "cox", {}, "the time is -"),
        ("Surv(week, died) ~ 1", "cox", {}, "no intercept"),
        ("Surv(week, 0 * died) ~ x", "cox", {}, "every subject is censored"),
        ("Surv(week, died) ~ x + died", "cox", {}, "rises for ever along column died"),
        ("counts ~ x", "poisson", {"link": "logit"}, "choose from log, identity, sqrt"),
        ("counts ~ x", "poisson", {"link": "sqrt", "exposure": "time"}, "needs the log link"),
        ("counts ~ x", "poisson", {"ties": "efron"}, "needs the cox family"),
    ],
)
def test_a_mistake_is_named(data, quick, formula, family, options, message):
    with pytest.raises((tc.InputError, tc.FitError), match=message):
        quick(data, formula, family, **options)
