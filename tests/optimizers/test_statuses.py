"""Functions that have no Laplace approximation, each of which must be named for what it is."""

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.optimizers.result import Status

every_method = pytest.mark.parametrize(
    "method", [{}, {"method": "weights"}, {"method": "weights", "shrink": 0.7}], ids=str
)
seeds = pytest.mark.parametrize("seed", range(3))


def assert_ends(result, status, direction=None):
    assert (result.status, result.success, result.covariance) == (status, False, None)
    if direction is not None:
        cosine = result.direction @ direction / np.linalg.norm(direction)
        assert (cosine if status is Status.UNBOUNDED else abs(cosine)) == pytest.approx(1, abs=1e-3)


def logistic_likelihood(design, response):
    return lambda x: response @ design @ x - np.logaddexp(0, design @ x).sum()


@every_method
@pytest.mark.parametrize("value", [np.nan, -np.inf, np.inf])
def test_a_start_that_is_not_finite(method, value):
    result = tc.maximize(lambda x: value, [1, 2], **method)
    assert_ends(result, Status.NOT_FINITE)
    assert (result.nfev, list(result.x)) == (1, [1, 2])


@every_method
@seeds
@pytest.mark.parametrize(
    ("function", "status", "direction"),
    [
        (lambda x: 0 * x[:, 0], Status.FLAT, None),
        (lambda x: -((x[:, 0] - 1) ** 2) - x[:, 2] ** 2, Status.FLAT, [0, 1, 0]),
        (lambda x: -((x[:, 0] + 2 * x[:, 1] - 1) ** 2) - x[:, 2] ** 2, Status.FLAT, [2, -1, 0]),
        (lambda x: -x[:, 0] - x[:, 1] ** 2 - x[:, 2] ** 2, Status.UNBOUNDED, [-1, 0, 0]),
        (lambda x: x[:, 0] + x[:, 1] - (x[:, 0] - x[:, 1]) ** 2 - x[:, 2] ** 2, Status.UNBOUNDED, [1, 1, 0]),
        (lambda x: np.where(x[:, 0] > 0.5, np.inf, x[:, 0]), Status.UNBOUNDED, None),
    ],
    ids=["constant", "ignored coordinate", "ridge", "slope", "sloping ridge", "infinite value"],
)
def test_flat_and_unbounded_directions(method, seed, function, status, direction):
    assert_ends(tc.maximize(function, np.zeros(3), vectorized=True, rng=seed, **method), status, direction)


@seeds
def test_a_start_on_a_saddle(seed):
    result = tc.maximize(lambda x: 7 + x[1] ** 2 - x[1] ** 4 - x[0] ** 2 - x[2:] @ x[2:], np.zeros(5), rng=seed)
    assert_ends(result, Status.SADDLE, [0, 1, 0, 0, 0])


@seeds
def test_a_repeated_column(seed):
    rng = np.random.default_rng(0)
    design, response = rng.standard_normal((200, 2))[:, [0, 1, 0]], rng.binomial(1, 0.5, 200)
    assert_ends(tc.maximize(logistic_likelihood(design, response), np.zeros(3), rng=seed), Status.FLAT, [1, 0, -1])


@seeds
def test_complete_separation(seed):
    design = np.column_stack([np.ones(6), [-3, -2, -1, 1, 2, 3]])
    result = tc.maximize(logistic_likelihood(design, np.repeat([0, 1], 3)), [0, 0], rng=seed)
    assert_ends(result, Status.UNBOUNDED)
    assert list(design @ result.direction > 0) == [False] * 3 + [True] * 3


@seeds
def test_complete_separation_in_many_dimensions(seed):
    design = np.random.default_rng(seed).standard_normal((200, 20))
    response = design.sum(axis=1) > 0
    result = tc.maximize(logistic_likelihood(design, response), np.zeros(20), rng=seed)
    assert_ends(result, Status.UNBOUNDED)
    assert list(design @ result.direction > 0) == list(response)


@seeds
def test_a_dummy_whose_rows_all_succeed(seed):
    rng, dummy = np.random.default_rng(0), np.arange(200) < 10
    design, response = np.column_stack([rng.standard_normal((200, 2)), dummy]), rng.binomial(1, 0.5, 200) | dummy
    assert_ends(tc.maximize(logistic_likelihood(design, response), np.zeros(3), rng=seed), Status.UNBOUNDED, [0, 0, 1])


@seeds
def test_a_maximum_on_the_edge_of_the_domain(seed):
    assert_ends(tc.maximize(lambda x: -(x + 1) @ (x + 1) if x[0] > 0 else np.nan, [1, 1], rng=seed), Status.BOUNDARY)


@seeds
@pytest.mark.parametrize(
    "function",
    [
        lambda x: -np.abs(x - 1).sum(),
        lambda x: -abs(x[0] - 1) - (x[1:] - 1) @ (x[1:] - 1),
        lambda x: -((x - 1) ** 4).sum(),
    ],
    ids=["kinks", "one kink", "quartic"],
)
def test_a_maximum_without_a_hessian_is_found_but_not_certified(seed, function):
    result = tc.maximize(function, np.zeros(4), rng=seed)
    assert result.status is Status.NOT_SMOOTH
    np.testing.assert_allclose(result.x, 1, atol=0.03)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, Status.CONVERGED),
        ({"method": "weights"}, Status.CONVERGED),
        ({"method": "weights", "shrink": 0.7}, Status.STALLED),
    ],
)
@pytest.mark.parametrize(("mode", "sd"), [(1e6, 1.0), (1e4, 1e4)])
def test_a_distant_or_wide_maximum_is_not_called_unbounded(options, status, mode, sd):
    result = tc.maximize(lambda x: -(((x - mode) / sd) ** 2).sum(axis=1), [0, 0], vectorized=True, rng=0, **options)
    assert result.status is status


@pytest.mark.parametrize("options", [{"max_evaluations": 500}, {"method": "weights", "draws": 100}], ids=str)
def test_noise_is_never_a_success(options):
    noise = np.random.default_rng(0)
    assert tc.maximize(lambda x: noise.normal() - 50 * x @ x, [1, 1], rng=1, **options).status is Status.NOISY
