from itertools import islice

import numpy as np
import pytest

from theorycheck.errors import InputError
from theorycheck.optimizers.random_search import random_search_steps, safe_step_size, smoothed_gradient, smoothing_bias


def bowl(points):
    return -(points**2).sum(axis=1) / 2


def assert_mean(samples, expected):
    assert (np.abs(samples.mean(axis=0) - expected) < 4 * samples.std(axis=0) / np.sqrt(len(samples))).all()


@pytest.mark.parametrize("dimension", [2, 16])
def test_the_squared_error_on_a_bowl_follows_its_exact_recursion(dimension):
    step, smoothing = safe_step_size(dimension, 1.0), 0.3
    iterates = random_search_steps(bowl, np.ones((2000, dimension)), step_size=step, smoothing=smoothing, rng=0)
    expected = dimension
    for _ in range(100):
        expected *= 1 - 2 * step + step**2 * (dimension + 2)
        expected += (step * smoothing / 2) ** 2 * dimension * (dimension + 2) * (dimension + 4)
    assert_mean(-2 * bowl(next(islice(iterates, 99, None))), expected)


def test_the_gradient_is_that_of_the_smoothed_function():
    point, directions = np.array([[0.3, -1.0]]), np.random.default_rng(0).standard_normal((200_000, 2))
    gradients = smoothed_gradient(lambda x: -np.exp(x).sum(axis=1), point, directions, smoothing=0.5)
    assert_mean(gradients, -np.exp(point[0] + 0.5**2 / 2))


@pytest.mark.parametrize(
    ("function", "point", "bias"),
    [
        (bowl, [100.0, 0, 0], -(0.1**2) * 3 / 2),
        (lambda x: -np.abs(x).sum(axis=1), [0, 0, 0], -0.1 * 3 * np.sqrt(2 / np.pi)),
    ],
)
def test_the_bias_matches_its_closed_form(function, point, bias):
    samples = smoothing_bias(function, point, smoothing=0.1, draws=10_000, rng=0)
    assert_mean(samples, bias)
    assert samples.std() < abs(bias)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="smoothing"):
        random_search_steps(bowl, [1.0], step_size=0.1, smoothing=0)
    with pytest.raises(InputError, match="not finite"):
        next(random_search_steps(lambda x: x[:, 0] * np.nan, [1.0], step_size=0.1, smoothing=0.1))
