"""Wide GLMs are fitted on the subspace that the data inform. The dense code is the oracle."""

import pickle
import tracemalloc
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import sparse

import theorycheck as tc
from theorycheck.inference.conditions import measure_conditions
from theorycheck.inference.distance.draws import PosteriorDraws, total_variation
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.inference.fit import low_rank
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.models import designs

P = 520
J = np.arange(1.0, P + 1)


def rotated(rows, sizes, rng):
    """No few columns span its leading directions."""
    return rng.normal(size=(rows, len(sizes))) * sizes @ np.linalg.qr(rng.normal(size=(P, len(sizes))))[0].T


def rare_rows(rng):
    """The last columns each move one row, whose mean is e^-12 at the mode and large two prior sds away."""
    X = np.hstack([designs.cosine(300, P - 2), np.eye(300, 2)])
    return tc.GLM(X, "poisson", offset=-12.0 * (np.arange(300) < 2)), tc.GaussianPrior(
        np.append(J[:-2] ** 4, [0.02] * 2)
    )


def badly_scaled(rng):
    X = rotated(400, np.ones(12), rng)
    X[:, 77] = 1e8 * rng.normal(size=400)
    return tc.GLM(X, "poisson"), tc.GaussianPrior(1.0)


def cosine(family, rows=300, **options):
    return tc.GLM(designs.cosine(rows, P), family, **options)


CASES = {
    "smooth": lambda rng: (cosine("poisson"), tc.GaussianPrior(J**4)),
    "more rows than columns": lambda rng: (cosine("binomial", 900, repeats=2), tc.GaussianPrior(J**4 / 10)),
    "slow decay": lambda rng: (cosine("poisson", 150), tc.GaussianPrior(10 * J**1.2)),
    "no decay, few rows": lambda rng: (tc.GLM(rng.normal(size=(40, P)), "binomial", repeats=9), tc.GaussianPrior(900)),
    "rotated": lambda rng: (tc.GLM(rotated(600, J**-2, rng), "poisson"), tc.GaussianPrior(2.0)),
    "unpenalised": lambda rng: (cosine("poisson"), tc.GaussianPrior(np.where(np.isin(J, [1, 2, 200]), 0, J**4))),
    "prior mean": lambda rng: (cosine("poisson"), tc.GaussianPrior(J**4, mean=rng.normal(size=P) / 40)),
    "prior far from the data": lambda rng: (cosine("poisson"), tc.GaussianPrior(1e5 * J**4, mean=4.0 * (J == 1))),
    "strong prior": lambda rng: (cosine("poisson"), tc.GaussianPrior(1e6 * J**4)),
    "large n": lambda rng: (tc.GLM(rotated(500, np.ones(9), rng), "poisson", repeats=1e7), tc.GaussianPrior(1.0)),
    "gamma": lambda rng: (cosine("gamma", offset=2.0, dispersion=0.5), tc.GaussianPrior(J**4)),
    "gaussian": lambda rng: (cosine("gaussian", dispersion=3.0), tc.GaussianPrior(np.diag(J**4))),
    "pareto": lambda rng: (tc.ParetoTail(designs.cosine(300, P), threshold=0.01, offset=2.0), tc.GaussianPrior(J**4)),
    "sparse": lambda rng: (
        tc.GLM(sparse.random_array((400, P), density=0.05, rng=rng), "poisson"),
        tc.GaussianPrior(J**3),
    ),
    "sparse, few rows": lambda rng: (
        tc.GLM(sparse.random_array((50, P), density=0.1, rng=rng), "poisson", repeats=5),
        tc.GaussianPrior(50.0),
    ),
    "rare rows": rare_rows,
    "badly scaled": badly_scaled,
}


def dense(function, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(low_rank, "LARGEST_DENSE", np.inf)
        return function(*arguments)


@pytest.fixture(scope="module", params=CASES)
def case(request):
    rng = np.random.default_rng(0)
    model, prior = CASES[request.param](rng)
    Y = model.simulate(tc.Truth(0.3 * (J == 2)), 4, rng=rng)
    ours, oracle = tc.fit(model, Y[0], prior), dense(tc.fit, model, Y[0], prior)
    assert isinstance(ours, LowRankFit)
    assert type(oracle) is tc.Fit
    return model, prior, Y, ours, oracle


def test_the_fit_is_the_dense_one(case):
    model, *_, ours, oracle = case
    rounding = np.finfo(float).eps * model.sample_size  # of the gradient, which both fits suffer
    assert np.linalg.norm(oracle.metric.whiten(ours.mode - oracle.mode)) < 1e-8 + rounding
    assert ours.effective_dimension == pytest.approx(oracle.effective_dimension, rel=1e-6)
    assert oracle.curvature_rate * (1 - 1e-6) <= ours.curvature_rate <= oracle.curvature_rate * 1.01
    assert ours.metric.log_determinant == pytest.approx(oracle.metric.log_determinant, abs=1e-4)
    assert ours.laplace_log_evidence() == pytest.approx(oracle.laplace_log_evidence(), abs=1e-4)
    assert not {"precision", "information"} & vars(ours).keys()
    assert "precision" not in vars(ours.penalty)


def test_the_metric_whitens_exactly(case):
    *_, ours, oracle = case
    whitened = np.vstack([np.random.default_rng(1).normal(size=(3, P)), np.eye(P)[100::100]])
    steps = ours.metric.unwhiten(whitened)
    again = oracle.metric.whiten(steps)
    np.testing.assert_allclose(again @ again.T, whitened @ whitened.T, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(ours.metric.whiten(steps), whitened, atol=1e-8)
    np.testing.assert_allclose(ours.metric.whiten_gradient(steps @ oracle.precision), whitened, atol=1e-5)


def test_what_is_left_out_does_not_move_the_distances(case):
    """On the same draws, completed, the exact log-ratio gives the same figures."""
    *_, ours, oracle = case
    draws = PosteriorDraws.around(ours, 1000, np.random.default_rng(2))
    steps = ours.metric.unwhiten(draws.points)
    exact = replace(draws, log_ratio=oracle.log_likelihood.remainder(oracle.mode)(steps))
    for law in ("posterior", "symmetrised"):
        found, truth = (total_variation(each.gaussian, getattr(each, law)).value for each in (draws, exact))
        assert found == pytest.approx(truth, rel=0.01, abs=1e-12)


def test_fit_many_finds_the_same_modes(case):
    model, prior, Y, _, oracle = case
    errors = tc.fit_many(model, Y, prior).modes - dense(tc.fit_many, model, Y, prior).modes
    assert np.linalg.norm(oracle.metric.whiten(errors), axis=1).max() < 2e-6


@pytest.mark.parametrize("name", ["prior mean", "unpenalised", "rotated"])
def test_laplace_error_agrees_within_its_errors(name):
    model, prior = CASES[name](np.random.default_rng(3))
    y = model.simulate(tc.Truth(np.zeros(P)), 1, rng=4)[0]
    ours, oracle = tc.fit(model, y, prior), dense(tc.fit, model, y, prior)
    found, truth = tc.laplace_error(ours, rng=5), tc.laplace_error(oracle, draws=12_000, rng=6)
    assert found.reliable
    for field in ("tv", "tv_symmetric", "mean_shift", "evidence_correction", "log_evidence"):
        first, second = getattr(found, field), getattr(truth, field)
        assert first is second is None or abs(first.value - second.value) < 4 * np.hypot(first.stderr, second.stderr)
    # The dense estimate of the mean is mostly noise in so many directions, so its leading term stands in.
    shift = LeadingTerms(oracle).mean_shift()
    mean = tc.laplace_error(ours, draws=32_000, rng=7).posterior_mean
    assert np.linalg.norm(oracle.metric.whiten(mean - oracle.mode) - shift) < np.linalg.norm(shift) / 3
    assert np.mean(found.sample.points**2) == pytest.approx(1, abs=0.02)
    assert found.sample.points.shape == (8000, P)


def test_chains_run_on_the_subspace():
    model, prior = cosine("poisson", 20, offset=-3.0), tc.GaussianPrior(J**6 / 400)
    error = tc.laplace_error(tc.fit(model, np.zeros(20), prior), draws=2000, rng=0)
    assert error.used_mcmc
    assert error.sample.points.shape[1] == len(error.posterior_mean) == P


def test_with_no_low_rank_the_fit_is_dense():
    rng = np.random.default_rng(0)
    model = tc.GLM(rng.normal(size=(600, P)) / 30, "poisson")
    assert type(tc.fit(model, rng.poisson(1, 600), tc.GaussianPrior(1.0))) is tc.Fit


def test_a_design_of_zeros_leaves_the_prior():
    fit = tc.fit(tc.GLM(np.zeros((5, P)), "poisson"), np.ones(5), tc.GaussianPrior(2.0, mean=1.0))
    assert (fit.mode == 1).all()
    assert fit.effective_dimension == tc.laplace_error(fit, rng=0).tv.value == 0


def test_faults_of_unpenalised_columns_are_named():
    X, prior = designs.cosine(300, P), tc.GaussianPrior(np.where(np.isin(J, [1, 401]), 0, J**4))
    X[:, 400] = np.arange(300) < 5
    with pytest.raises(tc.FitError, match="rises for ever along column 400;"):
        tc.fit(tc.GLM(X, "poisson"), np.arange(300) >= 5, prior)
    X[:, 400] = 2
    with pytest.raises(tc.FitError, match="collinear in columns 0, 400;"):
        tc.fit(tc.GLM(X, "poisson"), np.ones(300), prior)


def test_matrices_and_copies_on_request():
    model, prior = CASES["smooth"](None)
    ours, oracle = tc.fit(model, np.arange(300) % 3, prior), dense(tc.fit, model, np.arange(300) % 3, prior)
    assert "rank=" in repr(ours)
    assert pickle.loads(pickle.dumps(ours)).effective_dimension == ours.effective_dimension
    np.testing.assert_allclose(ours.precision, oracle.precision, atol=1e-8)
    np.testing.assert_allclose(ours.metric.whiten_form(oracle.precision), np.eye(P), atol=1e-10)
    np.testing.assert_allclose(ours.metric.root @ ours.metric.axes.T, np.eye(P), atol=1e-10)
    wider = replace(ours, precision=ours.precision * 0.9)
    assert type(wider) is tc.Fit
    assert tc.laplace_error(wider, draws=1000, mcmc=False, rng=0).tv.value > 0.4


def test_no_square_matrix_is_formed():
    p = 6000
    model, prior = tc.GLM(designs.cosine(100, p), "poisson"), tc.GaussianPrior(np.arange(1.0, p + 1) ** 4)
    Y = model.simulate(tc.Truth(np.zeros(p)), 8, rng=0)
    tracemalloc.start()
    tc.laplace_error(tc.fit(model, Y[0], prior), rng=0)
    tc.fit_many(model, Y, prior)
    prior.penalty(np.ones(p))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * p * p / 8


@pytest.mark.parametrize(
    "name", ["smooth", "more rows than columns", "rotated", "unpenalised", "gamma", "gaussian", "no decay, few rows"]
)
def test_the_conditions_are_the_dense_ones(name):
    model, prior = CASES[name](np.random.default_rng(0))
    truth = tc.Truth(0.3 * (J == 2), overdispersion=2.0)
    observed = model.log_likelihood(model.simulate(truth, 1, rng=1)[0])

    def measure():
        target = fit_expected(model, truth, prior.sized(P))
        return asdict(measure_conditions(model, truth, target, observed, 2.0, np.random.default_rng(2))[0])

    ours, oracle = measure(), dense(measure)
    for key, value in oracle.items():
        if key in {"nonlinearity", "rounding", "remainder_rounding"}:
            assert ours[key] < 1e-10
        else:
            searched = "_low" in key and key != "least_curvature_low"  # from other random starts
            assert ours[key] == pytest.approx(value, rel=0.1 if searched else 3e-3, abs=1e-5), key
