"""A sparse design gives what the same matrix gives written out, and is never written out itself."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import theorycheck as tc


def factor_design(rows, levels, rng):
    indicators = sparse.coo_array((np.ones(rows), (np.arange(rows), np.arange(rows) % levels)))
    return sparse.hstack([indicators, rng.uniform(size=(rows, 2))])


@pytest.mark.parametrize("prior", [None, tc.GaussianPrior(sd=2.0, mean=0.3)])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma"])
def test_sparse_and_dense_agree(family, prior):
    rng = np.random.default_rng(0)
    X, offset = factor_design(900, 6, rng), rng.uniform(0, 0.2, 900)
    kept, written = tc.GLM(X, family, offset=offset), tc.GLM(X.toarray(), family, offset=offset)
    truth = tc.Truth(rng.uniform(0.2, 0.6, 8))
    Y = kept.simulate(truth, 40, rng=1)
    assert sparse.issparse(kept.X)
    np.testing.assert_allclose(Y, written.simulate(truth, 40, rng=1))
    np.testing.assert_allclose(tc.fit_many(kept, Y, prior).modes, tc.fit_many(written, Y, prior).modes, atol=1e-6)

    ours, oracle = tc.fit(kept, Y[0], prior), tc.fit(written, Y[0], prior)
    np.testing.assert_allclose(ours.mode, oracle.mode, atol=1e-10)
    np.testing.assert_allclose(ours.precision, oracle.precision, atol=1e-8)
    assert ours.curvature_rate == pytest.approx(oracle.curvature_rate)
    first, second = (tc.laplace_error(fit, draws=2000, rng=2) for fit in (ours, oracle))
    assert first.tv.value == pytest.approx(second.tv.value, abs=1e-8)
    np.testing.assert_allclose(first.posterior_mean, second.posterior_mean, atol=1e-7)


@pytest.mark.parametrize("kind", [sparse.csc_matrix, sparse.coo_array, sparse.lil_array, sparse.dok_matrix])
def test_every_format_and_type_is_taken(kind):
    model = tc.GLM(kind(np.eye(3, dtype=bool)), "poisson")
    np.testing.assert_allclose(tc.fit(model, [1, 2, 3]).mode, np.log([1, 2, 3]), atol=1e-10)


def test_a_bad_entry_is_named():
    with pytest.raises(tc.InputError, match=r"X\[1, 0\] is nan"):
        tc.GLM(sparse.csr_array([[1.0, 0.0], [np.nan, 2.0]]), "poisson")
    with pytest.raises(tc.InputError, match="shape"):
        tc.GLM(sparse.csr_array((0, 3)), "poisson")


def test_a_level_without_counts_is_named():
    X = factor_design(60, 3, np.random.default_rng(0))
    with pytest.raises(tc.FitError, match="rises for ever along column 0;"):
        tc.fit(tc.GLM(X, "poisson"), np.arange(60) % 3)


def test_other_models_write_it_out():
    assert isinstance(tc.Probit(sparse.eye_array(3)).X, np.ndarray)


def test_the_design_is_never_written_out():
    rng = np.random.default_rng(0)
    model, prior = tc.GLM(factor_design(40_000, 300, rng), "poisson"), tc.GaussianPrior(sd=1.0)
    Y = model.simulate(tc.Truth(np.full(302, 0.5)), 3, rng=rng)
    tc.laplace_error(tc.fit(model, Y[0], prior), draws=16, mcmc=False, rng=0)  # loads the compiled loops
    tracemalloc.start()
    tc.fit_many(model, Y, prior)
    tc.laplace_error(tc.fit(model, Y[0], prior), draws=64, mcmc=False, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 40_000 * 302 / 2
