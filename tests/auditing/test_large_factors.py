"""A factor with many levels stays sparse, and gives what the dense arithmetic gives."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse, stats

import theorycheck as tc
from theorycheck.auditing import regression
from theorycheck.auditing.arrow import Arrow
from theorycheck.auditing.priors import weak_on_predictor
from theorycheck.engine.run import progress
from theorycheck.models.glm.basis import gram_root
from theorycheck.models.priors import Penalty

FAMILIES = {"poisson": "counts", "binomial": "hits", "gaussian": "height", "gamma": "time"}


@pytest.fixture
def shops():
    rng = np.random.default_rng(0)
    shop, x = rng.permutation(np.arange(1400) % 70), rng.normal(size=1400)
    eta = 0.2 * x + 0.3 * rng.normal(size=70)[shop]
    return pd.DataFrame(
        {
            "shop": [f"s{each:02}" for each in shop],
            "chain": [f"c{each % 3}" for each in shop],
            "day": rng.choice(list("abcd"), 1400),
            "x": x,
            "trials": 200,
            "counts": rng.poisson(100 * np.exp(eta)),
            "hits": rng.binomial(200, 1 / (1 + np.exp(-eta))),
            "height": eta + rng.normal(size=1400),
            "time": rng.gamma(200, 1 / (200 * (3 + eta))),
        }
    )


def design_of(audit):
    fit = getattr(audit.fit, "source", audit.fit)
    return fit.log_likelihood.model.X


@pytest.mark.parametrize("prior", [None, "weak", tc.GaussianPrior(sd=10)], ids=["flat", "weak", "sd"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_sparse_audit_is_the_dense_one(shops, quick, monkeypatch, family, prior):
    def audit():
        trials = {"trials": "trials"} if family == "binomial" else {}
        return quick(shops, f"{FAMILIES[family]} ~ x + shop + day", family, prior=prior, **trials)

    thin = audit()
    monkeypatch.setattr(regression, "LEAST_SPARSE_COLUMNS", 10**6)
    dense = audit()
    if family != "gaussian":
        assert sparse.issparse(design_of(thin))
        assert not sparse.issparse(design_of(dense))
    pd.testing.assert_frame_equal(thin.coefficients, dense.coefficients, rtol=1e-4, atol=1e-6)
    assert thin.laplace.tv.value == pytest.approx(dense.laplace.tv.value, rel=1e-4)
    assert thin.resampling.test_size.value == dense.resampling.test_size.value


def test_a_timestamp_and_a_nested_factor_leave_the_design_sparse(shops, quick):
    audit = quick(shops.assign(t=1.7e9 + 100 * shops.x), "counts ~ t + shop + chain", "poisson")
    results = smf.glm("counts ~ x + shop", shops, family=sm.families.Poisson()).fit(tol=1e-12)
    assert audit.aliased == ("chain[T.c1]", "chain[T.c2]")
    assert design_of(audit).nnz <= 3 * len(shops)
    levels = results.params.filter(like="shop").index
    np.testing.assert_allclose(audit.coefficients.estimate[levels], results.params[levels], atol=1e-7)
    np.testing.assert_allclose(audit.coefficients.sd[levels], results.bse[levels], rtol=1e-6)
    assert sparse.issparse(design_of(quick(results)))


@pytest.mark.parametrize("level", ["s00", "s41"])
def test_a_level_with_no_events_is_named_and_counted_in_simulation(shops, quick, level):
    table = shops.assign(counts=shops.counts * (shops.shop != level))
    with pytest.raises(
        tc.FitError, match=rf"rises for ever along columns? {'Intercept' if level == 's00' else 'shop.T.s41'}"
    ):
        quick(table, "counts ~ x + shop", "poisson")
    table.loc[(table.shop == level).idxmax(), "counts"] = 1
    failures = quick(table, "counts ~ x + shop", "poisson", replicates=100).resampling.failures
    assert failures == pytest.approx(100 / np.e, abs=15)


def test_infinity_in_a_sparse_design_is_refused_by_row(shops, quick):
    with pytest.raises(tc.InputError, match=r"np.log\(z\), row 0"):
        quick(shops.assign(z=shops.index), "counts ~ np.log(z) + shop", "poisson")


@pytest.mark.parametrize("seed", range(8))
def test_random_arrows_have_the_dense_inverse_and_root(seed):
    rng = np.random.default_rng(seed)
    factors = [np.eye(count)[rng.permutation(np.arange(400) % count)][:, 1:] for count in (40, [2, 5, 37][seed % 3])]
    X = np.column_stack([np.ones(400), *factors[:: (-1) ** seed], rng.normal(size=400)])
    count, weights = X.shape[1], rng.uniform(0.1, 2, 400)
    root = rng.normal(size=(count, count))
    precision = [
        np.zeros(count),
        rng.uniform(size=count),
        weak_on_predictor(X, weights, 0, 1)[0].precision,
        root @ root.T,
    ]
    penalty = Penalty(precision[seed % 4], np.zeros(count))
    arrow, information = Arrow(sparse.csr_array(X), penalty), X.T * weights @ X
    found, expected = (
        arrow.covariance(arrow.information(weights), 3.0),
        np.linalg.inv(information / 3 + penalty.precision),
    )
    np.testing.assert_allclose(np.diag(found.diagonal) + found.factor @ found.factor.T, expected, atol=1e-9)
    assert found.trace_with(penalty) == pytest.approx(np.trace(penalty.precision @ expected))
    assert seed % 4 == 3 or np.count_nonzero(found.diagonal) == 39
    root = gram_root(sparse.csr_array(X), weights)
    np.testing.assert_allclose(root.T @ root, information, atol=1e-9)


def test_a_long_audit_says_what_it_is_doing(shops, quick, monkeypatch, capsys):
    monkeypatch.setattr(progress, "FIRST_LINE", 0.001)
    quick(shops, "counts ~ x + shop", "poisson")
    assert "of 5; waiting for the fit." in capsys.readouterr().err


def test_hundreds_of_levels_have_the_error_of_independent_log_gamma_laws():
    counts = np.random.default_rng(0).poisson(40, (3, 300))
    table = pd.DataFrame({"y": counts.ravel(), "g": np.tile(range(300), 3)})
    audit, totals = tc.audit(table, "y ~ C(g)", "poisson", replicates=10, level=0.9, rng=0), counts.sum(axis=0)
    steps = np.random.default_rng(1).normal(size=(20_000, 300)) / np.sqrt(totals)
    posterior = stats.loggamma.logpdf(np.log(totals) + steps, totals).sum(axis=1)
    ratios = np.exp(posterior - stats.norm.logpdf(steps, scale=totals**-0.5).sum(axis=1))
    assert audit.laplace.used_mcmc
    assert audit.laplace.reliable
    assert audit.laplace.tv.value == pytest.approx(np.maximum(1 - ratios, 0).mean(), abs=0.03)
    assert not any("in doubt" in sentence for sentence in audit.answer)


def test_small_levels_cast_no_doubt_on_a_variance_that_is_right(quick):
    levels = np.append(np.zeros(200, int), np.arange(1200) % 300 + 1)
    audit = quick(pd.DataFrame({"y": np.random.default_rng(0).poisson(9e4, 1400), "g": levels}), "y ~ C(g)", "poisson")
    assert audit.coefficients.robust_ratio.max() > 1.5
    assert not any("in doubt" in sentence for sentence in audit.answer)
