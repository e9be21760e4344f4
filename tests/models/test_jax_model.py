from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc
from theorycheck.engine.config.user_code import UserCode, load
from theorycheck.inference.fit.fitting import fit_expected

jax = pytest.importorskip("jax")
jnp = jax.numpy

N, P = 200, 3
TRUTH = tc.Truth(np.array([0.6, -0.3, 0.0]))
LOG_CHANCE = {"logistic": jax.nn.log_sigmoid, "probit": jax.scipy.special.log_ndtr}
CHANCE = {"logistic": special.expit, "probit": special.ndtr}


def regression(link, n=N, p=P, seed=0, **options):
    """In JAX, and built in."""
    X = np.random.default_rng(seed).standard_normal((n, p))
    model = tc.JaxModel(
        lambda v, y: LOG_CHANCE[link]((2 * y - 1) * (X @ v)).sum(),
        lambda v, rng: rng.binomial(1, CHANCE[link](X @ v)),
        dimension=p,
        sample_size=n,
        **options,
    )
    return model, tc.GLM(X, "binomial") if link == "logistic" else tc.Probit(X)


def one_parameter(log_likelihood, simulate=lambda v, rng: rng.normal(v[0], size=5), **options):
    return tc.JaxModel(log_likelihood, simulate, **{"dimension": 1, "sample_size": 5} | options)


@pytest.mark.parametrize(("link", "p"), [("logistic", P), ("probit", P), ("logistic", 20)])
def test_values_derivatives_and_fits_are_those_of_the_built_in_model(link, p):
    model, built_in = regression(link, p=p)
    rng, point = np.random.default_rng(1), np.resize(TRUTH.parameter, p) / 2
    data, steps = model.simulate(tc.Truth(point), 40, rng=rng), rng.standard_normal((150, p)) / 10
    ours, theirs = model.log_likelihood(data[0]), built_in.log_likelihood(data[0])
    for measure in (
        lambda density: density(point + steps),
        lambda density: density.gradient(point + steps),
        lambda density: density.information(point),
        lambda density: density.derivative(point, 3)(steps),
        lambda density: density.derivative(point, 4)(steps),
    ):
        np.testing.assert_allclose(measure(ours), measure(theirs), rtol=1e-9, atol=1e-10)
    ours, theirs, chosen = model.replicates(data), built_in.replicates(data), np.array([39, 2, 33])
    np.testing.assert_allclose(ours.gradient(steps[:3], chosen), theirs.gradient(steps[:3], chosen), atol=1e-10)
    np.testing.assert_allclose(ours.tangent_gap(point)(steps[:35]), theirs.tangent_gap(point)(steps[:35]), atol=1e-10)
    np.testing.assert_allclose(tc.fit(model, data[1]).mode, tc.fit(built_in, data[1]).mode, atol=1e-9)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize("link", LOG_CHANCE)
def test_the_expectations_err_as_the_root_of_their_replicates(link):
    model, built_in = regression(link, expectation_replicates=100)
    penalty = tc.GaussianPrior(sd=1.0).sized(P)
    exact = fit_expected(built_in, TRUTH, penalty)
    variance = exact.metric.whiten_form(built_in.score_law(TRUTH, exact.mode).variance)
    shifts, traces = [], []
    for seed in range(40):
        simulated = model.with_expectation(np.random.default_rng(seed))
        shifts.append(np.sum(exact.metric.whiten(fit_expected(simulated, TRUTH, penalty).mode - exact.mode) ** 2))
        traces.append(np.trace(exact.metric.whiten_form(simulated.score_law(TRUTH, exact.mode).variance)))
    assert np.mean(shifts) == pytest.approx(np.trace(variance) / 100, rel=0.4)
    assert np.mean(traces) == pytest.approx(np.trace(variance), rel=0.05)


def test_another_design_of_the_same_shape_is_not_compiled_again_and_keeps_its_own_numbers():
    (first, _), (second, built_in) = regression("logistic", seed=1), regression("logistic", seed=2)
    y = first.simulate(TRUTH, 1, rng=0)[0]
    first.log_likelihood(y)(TRUTH.parameter)
    assert second.log_likelihood(y)(TRUTH.parameter) == pytest.approx(built_in.log_likelihood(y)(TRUTH.parameter))
    assert first._program.loops is second._program.loops


@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit])
def test_functions_that_differ_in_one_constant_are_told_apart(wrap):
    def closing_over(last, factor):
        weights = np.r_[np.ones(4999), last]
        return one_parameter(wrap(lambda v, y: factor * jnp.sum(weights * v[0])))

    cases = [(1.0, 1.0), (2.0, 1.0), (1.0, 1 + 1e-12)]
    values = [closing_over(*case).log_likelihood(np.zeros(5))(np.ones(1)) for case in cases]
    np.testing.assert_allclose(values, [5000, 5001, 5000 + 5e-9], rtol=1e-14)


def test_a_design_that_jax_has_seen_in_single_precision_keeps_its_digits():
    weights = np.full(5, 1 + 1e-12)

    def log_likelihood(v, y):
        return jnp.sum(weights * v[0])

    jax.jit(log_likelihood)(np.ones(1), np.zeros(5))
    assert one_parameter(log_likelihood).log_likelihood(np.zeros(5))(np.ones(1)) == pytest.approx(5 + 5e-12, abs=1e-14)


def test_a_data_set_may_be_a_dict_whose_integers_are_indices():
    model = tc.JaxModel(
        lambda v, data: -jnp.sum((data["y"] - v[data["group"]]) ** 2) / 2,
        lambda v, rng: {"group": (group := rng.integers(2, size=4)), "y": rng.normal(v[group])},
        dimension=2,
        sample_size=4,
    )
    packed = model.pack({"group": [0, 0, 1, 1], "y": [1.0, 2.0, 5.0, 7.0]})
    np.testing.assert_allclose(tc.fit(model, packed).mode, [1.5, 6])
    with pytest.raises(tc.InputError, match=r"y\[0\] is 0.5, but must be of the type"):
        tc.fit(model, packed + 0.5)


def test_a_domain_that_excludes_zero_is_respected():
    model = one_parameter(lambda v, y: jnp.sum(jnp.log(v[0]) - v[0] * y), lambda v, rng: rng.exponential(1 / v[0], 5))
    tc.testing.check_model(model, [2.0], replicates=1000)
    assert model.expected_log_likelihood(tc.Truth(np.array([2.0])))(-np.ones(1)) == -np.inf


def test_check_model_sees_a_simulator_of_another_model():
    with pytest.raises(AssertionError, match="describe different models"):
        tc.testing.check_model(one_parameter(lambda v, y: -jnp.sum((y + v[0]) ** 2) / 2), [0.2], replicates=1000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"log_likelihood": lambda v, y: np.exp(v).sum()}, "must use jax.numpy"),
        ({"log_likelihood": lambda v, y: v[0] if v[0] > 0 else 0.0}, "must use jax.numpy"),
        ({"log_likelihood": lambda v, y: y * v[0]}, "one float64, the sum"),
        ({"log_likelihood": lambda v, y: v.astype("float32").sum()}, "returns float32"),
        ({"log_likelihood": lambda v, y: y @ v}, "raised TypeError"),
        ({"simulate": lambda v, rng: rng.random(rng.integers(1, 99))}, "the same shapes"),
        ({"simulate": lambda v, rng: None}, "must return an array"),
        ({"simulate": 3}, "takes two functions"),
        ({"dimension": 0}, "dimension is 0"),
        ({"expectation_replicates": 10**9}, "lower expectation_replicates"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(tc.InputError, match=message):
        one_parameter(**{"log_likelihood": lambda v, y: v[0]} | arguments).expected_log_likelihood(tc.Truth([0.0]))


def student_t(v, data):
    return stats.t.logpdf(data[1], 5, data[0] @ v[1:], np.exp(v[0])).sum()


def multinomial_logit(v, y):
    X = np.random.default_rng([30, 4]).standard_normal((30, 2))
    return special.log_softmax(np.c_[X @ v[:2], X @ v[2:], np.zeros(30)], axis=1)[np.arange(30), y].sum()


def ar1(v, y):
    times, rho = np.arange(30), np.tanh(v[0])
    covariance = np.exp(2 * v[1]) * rho ** np.abs(times - times[:, None]) / (1 - rho**2)
    return stats.multivariate_normal.logpdf(y, np.sqrt(2) * (v[2] + v[3] * np.cos(2 * np.pi * times / 52)), covariance)


@pytest.mark.parametrize("oracle", [student_t, multinomial_logit, ar1])
def test_a_shipped_model_has_scipys_likelihood_and_simulates_from_it(oracle):
    reference = f"{oracle.__name__}:build"
    with UserCode.of([reference], Path(__file__).parents[2] / "experiments/models").importable():
        model, truth = load(reference)(30, 4, None)
    packed, points = model.simulate(truth, 1, rng=0)[0], np.random.default_rng(0).normal(0, 0.5, (3, 4))
    expected = [oracle(point, model._layout.unpacked(packed)) for point in points]
    np.testing.assert_allclose(np.diff(model.log_likelihood(packed)(points)), np.diff(expected))
    tc.testing.check_model(model, points[0], replicates=2000)
