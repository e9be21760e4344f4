from decimal import Decimal, getcontext

import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc

CUMULANTS = {"gaussian": lambda eta: eta**2 / 2, "poisson": Decimal.exp, "binomial": lambda eta: (1 + eta.exp()).ln()}


@pytest.fixture(params=["gaussian", "binomial", "poisson"])
def family(request):
    return request.param


def make(family, seed=0, rows=7):
    rng = np.random.default_rng(seed)
    design, repeats, offset = rng.normal(size=(rows, 3)), rng.integers(4, 30, rows), rng.normal(size=rows)
    model = tc.GLM(design, family, repeats=repeats, offset=offset, dispersion=2.5 if family == "gaussian" else 1)
    point = rng.normal(size=3) / 2
    return model, point, model.simulate(tc.Truth(point), 1, rng=rng)[0]


def test_log_likelihood_is_scipys_with_all_constants(family):
    model, point, y = make(family)
    eta, m = model.predictor(point), model.repeats
    law = {
        "gaussian": lambda: stats.norm.logpdf(y, m * eta, np.sqrt(2.5 * m)),
        "binomial": lambda: stats.binom.logpmf(y, m, special.expit(eta)),
        "poisson": lambda: stats.poisson.logpmf(y, m * np.exp(eta)),
    }
    assert model.log_likelihood(y)(point) == pytest.approx(law[family]().sum())


@pytest.mark.parametrize(("seed", "rows"), [(0, 7), (1, 700), (2, 40_000)])
def test_each_derivative_is_a_finite_difference_of_the_last(family, seed, rows):
    model, point, y = make(family, seed, rows)
    density, u = model.log_likelihood(y), np.array([0.6, -0.3, 0.2])

    def along_u(function):
        return (function(point + 1e-5 * u) - function(point - 1e-5 * u)) / 2e-5

    def third(at):
        return model.cumulant_derivative(at, 3)(u[None])

    close = {"rtol": 1e-5, "atol": 1e-7 * rows}
    np.testing.assert_allclose(density.gradient(point) @ u, along_u(density), **close)
    np.testing.assert_allclose(density.information(point) @ u, -along_u(density.gradient), **close)
    np.testing.assert_allclose(third(point)[0], along_u(density.information) @ u, **close)
    np.testing.assert_allclose(model.cumulant_derivative(point, 4)(u[None]), along_u(third), **close)


@pytest.mark.parametrize("length", [1e-7, 1e-3, 0.1, 0.3, 5.0, 60.0])
def test_remainder_matches_decimal_arithmetic_at_every_step_length(family, length):
    getcontext().prec = 150
    model, point, y = make(family)
    step, b, tiny = length * np.array([0.5, -0.6, 0.3]), CUMULANTS[family], Decimal("1e-40")

    def exact(sign):
        total = 0
        for eta, t, m in zip(
            *(map(Decimal, v) for v in (model.predictor(point), sign * model.X @ step, model.repeats)), strict=True
        ):
            slope, curvature = (
                (b(eta + tiny) - b(eta - tiny)) / (2 * tiny),
                (b(eta + tiny) - 2 * b(eta) + b(eta - tiny)) / tiny**2,
            )
            total -= m * (b(eta + t) - b(eta) - slope * t - curvature * t**2 / 2)
        return float(total)

    found = model.log_likelihood(y).remainder(point)(step[None])[:, 0]
    np.testing.assert_allclose(found, [exact(1), exact(-1)], rtol=1e-9, atol=1e-50)


def test_a_logistic_step_beyond_the_range_of_exp_is_still_exact():
    remainder = tc.GLM([[1.0]], "binomial").remainder(np.zeros(1))(np.array([[2000.0]]))
    np.testing.assert_allclose(remainder, 2000**2 / 8 - 1000 + np.log(2))


@pytest.mark.parametrize("overdispersion", [1, 2.5, 4])
def test_simulated_scores_have_the_stated_law(family, overdispersion):
    model, point, _ = make(family)
    truth = tc.Truth(point, overdispersion)
    law = model.score_law(truth, truth.parameter)
    noise = model.statistic(model.simulate(truth, 200_000, rng=1) - model.expected_totals(truth.parameter))
    axes = np.linalg.inv(np.linalg.cholesky(law.variance))
    whitened = noise @ axes.T
    np.testing.assert_allclose(whitened.mean(axis=0), 0, atol=0.01)
    np.testing.assert_allclose(np.cov(whitened.T), np.eye(3), atol=0.02)
    np.testing.assert_allclose(np.log(np.exp(whitened).mean(axis=0)), law.cumulant(axes), atol=0.02)
    np.testing.assert_allclose(law.variance, overdispersion * model.information(point), rtol=0.25, atol=5)


@pytest.mark.parametrize("seed", range(5))
def test_the_variance_ratio_bound_is_never_beaten(family, seed):
    model, point, _ = make(family, seed)
    rng = np.random.default_rng(seed)
    law = model.score_law(tc.Truth(point, rng.choice([1, 3])), point)
    axes = rng.uniform(0.5, 6) * np.linalg.inv(np.linalg.cholesky(law.variance))
    inside = rng.normal(size=(2000, 3))
    directions = inside / np.linalg.norm(inside, axis=1, keepdims=True) * rng.random((2000, 1)) ** 0.2 @ axes
    ratios = 2 * law.cumulant(directions) / np.einsum("ij,jk,ik->i", directions, law.variance, directions)
    assert ratios.max() <= law.variance_ratio_bound(axes) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tc.GLM([[1, np.inf]], "poisson"), r"X\[0, 1\] is inf"),
        (lambda: tc.GLM([1, 2], "poisson"), "must be a matrix"),
        (lambda: tc.GLM([["a"]], "poisson"), "X must hold numbers"),
        (lambda: tc.GLM([[1]], "logit"), "gaussian, binomial, poisson"),
        (lambda: tc.GLM([[1]], "poisson", dispersion=2), "dispersion must be 1"),
        (lambda: tc.GLM([[1], [1]], "poisson", repeats=[1, 0]), r"repeats\[1\] is 0"),
        (lambda: tc.GLM([[1], [1]], "poisson", offset=[0, 0, 0]), "offset has shape"),
        (lambda: tc.fit(tc.GLM([[1], [1]], "poisson"), [1, -1]), r"y\[1\] is -1"),
        (lambda: tc.fit(tc.GLM([[1]], "binomial", repeats=5), [0.4]), "whole number"),
        (lambda: tc.fit(tc.GLM([[1]], "binomial"), [2]), "at most that row's repeats"),
        (lambda: tc.fit(tc.GLM([[1]], "gaussian"), [np.nan]), r"y\[0\] is nan"),
        (lambda: tc.GLM([[1]], "binomial").simulate(tc.Truth([0.0], 2), 1), "overdispersed"),
        (lambda: tc.GLM([[1]], "poisson").simulate(tc.Truth([0.0], 0.5), 1), "overdispersion is 0.5"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(tc.InputError, match=message):
        build()


def test_short_binomial_rows_are_overdispersed_on_average():
    model = tc.GLM(np.ones((200, 1)), "binomial", repeats=2)
    assert model.score_law(tc.Truth([0.0], 1.4), np.zeros(1)).variance.item() == pytest.approx(1.4 * 100)


def test_student_noise_has_unit_variance_and_students_tail():
    noise = tc.GLM(np.eye(2), "gaussian").simulate(tc.Truth([5.0, 5.0], tail_degrees=3), 20_000, rng=0) - 5
    assert stats.kstest(noise.ravel() * np.sqrt(3), stats.t(3).cdf).pvalue > 0.001


@pytest.mark.parametrize(("family", "deviation"), [("gaussian", 9.0), ("binomial", 6.0), ("poisson", 10.0)])
def test_the_exact_tail_is_that_of_simulation(family, deviation):
    model, truth = tc.GLM([[2.0]], family, repeats=16), tc.Truth([0.0])
    scores = model.statistic(model.simulate(truth, 200_000, rng=0) - model.expected_totals(truth.parameter))
    assert model.score_law(truth, truth.parameter).exact_tail(deviation) == pytest.approx(
        np.mean(np.abs(scores) > deviation), rel=0.03
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("largest", [1e-3, 11.9, 40, np.nan])
def test_the_gradients_of_a_large_batch_are_those_of_each_point(family, largest):
    """Large batches are compiled, as far as their predictors allow."""
    model = tc.GLM(np.linspace(0.01, 1, 400)[:, None], family)
    points = np.append(np.linspace(-1, 1, 99) * np.nan_to_num(largest), largest)[:, None]
    np.testing.assert_allclose(model.cumulant_gradient(points), list(map(model.cumulant_gradient, points)), rtol=2e-14)
