import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm

import theorycheck as tc
from theorycheck.inference.fit import batch
from theorycheck.models.glm import real_data

SEPARATED = np.column_stack([np.ones(6), [-3, -2, -1, 1, 2, 3]]), [0, 0, 0, 1, 1, 1]


def test_real_data_agree_with_statsmodels_on_the_unmerged_rows():
    for name, oracle in {"randhie": sm.Poisson, "anes96": sm.Logit}.items():
        data_set, table = real_data.REAL_DATA_SETS[name], getattr(sm.datasets, name).load_pandas().data
        expected = oracle(table[data_set.response], sm.add_constant(table[list(data_set.columns)])).fit(disp=0)
        fit = tc.fit(*real_data.load(data_set))
        np.testing.assert_allclose(fit.mode, expected.params, rtol=1e-7)
        np.testing.assert_allclose(np.linalg.inv(fit.precision), expected.cov_params(), rtol=1e-5)
        assert fit.effective_dimension == pytest.approx(data_set.dimension)


def test_large_counts_with_an_exposure_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    design, exposure = sm.add_constant(rng.normal(size=(60, 2))), rng.uniform(1, 1000, 60)
    y = rng.poisson(exposure * np.exp(design @ [5.5, 0.4, -0.3]))
    expected = sm.GLM(y, design, sm.families.Poisson(), exposure=exposure).fit(tol=1e-13)
    fit = tc.fit(tc.GLM(design, "poisson", offset=np.log(exposure)), y)
    np.testing.assert_allclose(fit.mode, expected.params, rtol=1e-9)


def test_gaussian_model_with_more_columns_than_rows_is_ridge_regression():
    rng = np.random.default_rng(1)
    design, y, mean, precision = rng.normal(size=(5, 9)), rng.normal(size=5), rng.normal(size=9), np.arange(1.0, 10)
    fit = tc.fit(tc.GLM(design, "gaussian", dispersion=4), y, tc.GaussianPrior(precision, mean=mean))
    inverse = np.linalg.inv(design.T @ design / 4 + np.diag(precision))
    np.testing.assert_allclose(fit.mode, inverse @ (design.T @ y / 4 + precision * mean))
    assert fit.effective_dimension == pytest.approx(np.trace(design @ inverse @ design.T) / 4)


@pytest.mark.parametrize("seed", range(24))
def test_every_mode_from_fit_many_is_within_a_millionth_of_the_maximum(seed):
    rng = np.random.default_rng(seed)
    family, rows, p = ["binomial", "poisson", "gaussian"][seed % 3], int(rng.integers(8, 300)), int(rng.integers(1, 12))
    design = rng.normal(size=(rows, p)) * 10.0 ** rng.integers(-3, 4, p)
    model = tc.GLM(design, family, repeats=int(10 ** rng.uniform(0, 7 * (seed % 2))), offset=rng.normal(size=rows))
    prior = tc.GaussianPrior(sd=3 / design.std(axis=0))
    data = model.simulate(tc.Truth(rng.normal(size=p) / design.std(axis=0) / np.sqrt(p)), 20, rng=rng)
    fits = tc.fit_many(model, data, prior)
    assert fits.converged.all()
    for y, mode in zip(data, fits.modes, strict=True):
        gradient = model.log_likelihood(y).gradient(mode) - prior.precision * mode
        assert gradient @ np.linalg.solve(model.information(mode) + np.diag(prior.precision), gradient) < 1e-12
        np.testing.assert_allclose(
            tc.fit(model, y, prior).metric.whiten(mode - tc.fit(model, y, prior).mode), 0, atol=1e-6
        )


def whitened_errors(model, data, modes, prior=None):
    """Against Newton's method, one data set at a time."""
    fits = [tc.fit(model, y, prior) for y in data]
    return np.array([np.linalg.norm(fit.metric.whiten(mode - fit.mode)) for fit, mode in zip(fits, modes, strict=True)])


@pytest.mark.parametrize(
    ("family", "rows", "p", "signal", "repeats"),
    [
        ("binomial", 500, 5, 1, 1),
        ("binomial", 300, 20, 2, 1),
        ("binomial", 100, 4, 1, 10**6),
        ("poisson", 2000, 40, 1, 1),
        ("poisson", 200, 8, 3, 1),
        ("poisson", 100, 4, 1, 300),
    ],
)
def test_single_precision_costs_no_accuracy_and_makes_no_stragglers(family, rows, p, signal, repeats, monkeypatch):
    rng = np.random.default_rng(0)
    design, truth = sm.add_constant(rng.normal(size=(rows, p - 1))), np.full(p, signal / np.sqrt(p))
    data = tc.GLM(design, family, repeats=repeats).simulate(tc.Truth(truth), 100, rng=rng)
    design[:, 1:3] = design[:, 1:3] * [3, 4e6] + [2020, 2e7]
    model, alone = tc.GLM(design, family, repeats=repeats), []
    monkeypatch.setattr(batch, "fit", lambda *arguments: alone.append(1) or tc.fit(*arguments))
    assert whitened_errors(model, data, tc.fit_many(model, data).modes).max() < 1e-6
    assert len(alone) <= 10


def test_a_study_gets_its_modes_to_rounding_level():
    model = tc.GLM(np.eye(4), "poisson", repeats=10**12 // 4)
    data = model.simulate(tc.Truth(np.linspace(-1, 1, 4)), 200, rng=0)
    modes = batch.fit_around(tc.fit(model, data.mean(axis=0).round()), model.replicates(data)).modes
    np.testing.assert_allclose(modes, np.log(data / model.repeats), rtol=0, atol=1e-15)


def test_blocks_of_replicates_need_little_memory_and_name_a_bad_entry_by_its_own_row():
    rng = np.random.default_rng(0)
    model = tc.GLM(rng.normal(size=(400, 20)), "poisson")
    data = model.simulate(tc.Truth(np.full(20, 0.1)), 20_000, rng=rng).astype(np.int16)
    tc.fit_many(model, data[:200])  # loads the compiled loops
    tracemalloc.start()
    modes = tc.fit_many(model, data).modes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.size * 8 / 3  # a third of one copy in floats
    assert whitened_errors(model, data[::999], modes[::999]).max() < 1e-6
    data[12_345, 6] = -1
    with pytest.raises(tc.InputError, match=r"y\[12345, 6\] is -1"):
        tc.fit_many(model, data)


def test_replicates_with_no_maximum_are_marked_and_the_rest_are_exact():
    model = tc.GLM(np.eye(3), "poisson")
    data = model.simulate(tc.Truth(np.full(3, 0.7)), 200, rng=0)
    fits, possible = tc.fit_many(model, data), (data > 0).all(axis=1)
    assert 0 < possible.sum() < 200
    np.testing.assert_array_equal(fits.converged, possible)
    np.testing.assert_allclose(fits.modes[possible], np.log(data[possible]), atol=1e-7)
    assert sorted(fits.failures) == list(np.flatnonzero(~possible))
    assert not tc.fit_many(model, data[data[:, 0] == 0]).converged.any()


@pytest.mark.parametrize("repeats", [1, 10**6, 10**10])
def test_separation_has_no_finite_maximum_under_a_flat_prior(repeats):
    model, y = tc.GLM(SEPARATED[0], "binomial", repeats=repeats), repeats * np.array(SEPARATED[1])
    with pytest.raises(tc.FitError, match=r"no finite maximum.* 1; give a proper prior"):
        tc.fit(model, y)


@pytest.mark.parametrize("repeats", [1, 10**6])
def test_separation_under_a_proper_prior_has_a_large_laplace_error(repeats):
    model, y = tc.GLM(SEPARATED[0], "binomial", repeats=repeats), repeats * np.array(SEPARATED[1])
    assert tc.laplace_error(tc.fit(model, y, tc.GaussianPrior(sd=10)), rng=0).tv.value > 0.2


@pytest.mark.parametrize("repeats", [1, 10**9])
def test_a_dummy_whose_rows_all_succeed_is_named(repeats):
    design = np.column_stack([np.ones(8), [1, 2, 3, 4, 5, 6, 7, 8], [0, 0, 0, 0, 0, 0, 1, 1]])
    with pytest.raises(tc.FitError, match="along column 2;"):
        tc.fit(tc.GLM(design, "binomial", repeats=repeats), repeats * np.array([0, 1, 1, 0, 1, 0, 1, 1]))


def test_a_perfect_fit_is_not_separation():
    np.testing.assert_allclose(tc.fit(tc.GLM(np.eye(3), "poisson"), [1, 5, 2]).mode, np.log([1, 5, 2]), atol=1e-12)


def test_collinear_columns_are_named_unless_the_prior_identifies_them():
    days = np.eye(7)[np.arange(70) % 7]
    model = tc.GLM(np.column_stack([days, days[:, 5:].sum(axis=1)]), "poisson")
    y = np.random.default_rng(0).poisson(5, 70)
    for fit in (lambda: tc.fit(model, y), lambda: tc.fit_many(model, [y, y])):
        with pytest.raises(tc.FitError, match="collinear in columns 5, 6, 7;"):
            fit()
    assert tc.fit(model, y, tc.GaussianPrior(sd=100)).effective_dimension == pytest.approx(7, abs=1e-3)


def test_units_change_neither_the_effective_dimension_nor_the_laplace_error():
    rng = np.random.default_rng(2)
    standard, y = sm.add_constant(rng.normal(size=(150, 2))), rng.integers(2, size=150)
    raw = standard * [1, 3, 4e6] + [0, 2020, 2e7]
    fits = [tc.fit(tc.GLM(design, "binomial"), y) for design in (standard, raw)]
    assert fits[1].effective_dimension == pytest.approx(3)
    assert tc.laplace_error(fits[1], rng=0).tv.value == pytest.approx(
        tc.laplace_error(fits[0], rng=0).tv.value, rel=1e-5
    )


def test_a_fit_does_not_change_when_the_callers_arrays_do():
    design, y = np.eye(2), np.array([3.0, 4.0])
    fit = tc.fit(tc.GLM(design, "poisson"), y, tc.GaussianPrior(1))
    expected = tc.laplace_error(tc.fit(tc.GLM(np.eye(2), "poisson"), [3, 4], tc.GaussianPrior(1)), rng=0)
    design[:], y[:] = 9, 9
    assert tc.laplace_error(fit, rng=0).log_evidence == expected.log_evidence


@pytest.mark.parametrize("prior", [None, tc.GaussianPrior(sd=1e4)])
def test_a_step_onto_a_plateau_does_not_pass_for_a_mode(prior):
    model, data = tc.GLM(np.eye(2), "binomial", repeats=5), np.tile([0, 2], (50, 1))
    data[:4, 0] = 5, 1, 1, 1
    fits = tc.fit_many(model, data, prior)
    if prior is None:
        assert "no finite maximum" in fits.failures[0]
    else:
        np.testing.assert_allclose(fits.modes[0], tc.fit(model, data[0], prior).mode, atol=1e-3)


def test_one_wild_data_set_fails_alone():
    model, data = tc.GLM(np.c_[np.ones(50), np.linspace(-1, 1, 50)], "poisson"), np.ones((20, 50))
    data[0, 0] = 1e20
    assert tc.fit_many(model, data).converged[1:].all()


def test_a_prior_that_rounding_would_swamp_is_refused():
    rng = np.random.default_rng(0)
    x, y, prior = rng.normal(size=200), rng.integers(2, size=200), tc.GaussianPrior(sd=10)
    fit = tc.fit(tc.GLM(1e3 * np.c_[x, x], "binomial"), y, prior)
    assert np.linalg.norm(fit.metric.axes @ [1, -1]) == pytest.approx(10 * 2**0.5, rel=1e-5)
    with pytest.raises(tc.FitError, match="stronger prior"):
        tc.fit(tc.GLM(1e6 * np.c_[x, x], "binomial"), y, prior)
