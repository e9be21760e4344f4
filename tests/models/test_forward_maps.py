"""One contract for every forward map."""

import numpy as np
import pytest

from theorycheck.models.inverse.problems import PROBLEMS, inverse_problem
from theorycheck.models.nonlinear.network import Network, input_grid, teacher

STEP = 1e-5


@pytest.fixture(params=[*PROBLEMS, "network"])
def forward(request):
    if request.param == "network":
        return Network(input_grid(5), teacher(2))
    pytest.importorskip("skfem")
    return inverse_problem(request.param, 6, mesh=6, frequency=3)


@pytest.fixture
def point(forward):
    return forward.start + 0.3 * np.random.default_rng(0).standard_normal(forward.dimension)


def differences(function, point):
    steps = STEP * np.eye(len(point))
    return (function(point + steps) - function(point - steps)).T / (2 * STEP)


def assert_close(found, expected, tolerance):
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


def test_derivatives_match_finite_differences(forward, point):
    weights, expansion = np.random.default_rng(1).standard_normal(forward.measurements), forward.around(point)

    def gradients(points):
        return forward.linearise(points)[1](np.tile(weights, (len(points), 1)))

    assert_close(expansion.value, forward(point), 1e-13)
    assert_close(expansion.jacobian, differences(forward, point), 1e-7)
    assert_close(gradients(point[None])[0], weights @ expansion.jacobian, 1e-11)
    assert_close(expansion.curvature(weights), differences(gradients, point), 1e-7)


def test_an_increment_is_a_difference_of_values_and_keeps_its_digits_when_tiny(forward, point):
    steps, expansion = np.random.default_rng(1).standard_normal((3, forward.dimension)), forward.around(point)
    assert_close(expansion.increment(0.2 * steps), forward(point + 0.2 * steps) - forward(point), 1e-11)
    assert_close(expansion.increment(1e-14 * steps), 1e-14 * steps @ expansion.jacobian.T, 1e-11)


def test_many_batches_agree_with_single_points(forward, point):
    rng = np.random.default_rng(1)
    points = point + 0.1 * rng.standard_normal((2, 500, forward.dimension))
    targets = rng.standard_normal((2, 500, forward.measurements))
    paired, shared = forward.misfit(points, targets), forward.misfit(points[1, -1], targets)
    residual = targets[1, -1] - forward(points[1, -1])
    for residuals, gradients in paired, shared:
        assert_close(residuals[1, -1], residual, 1e-12)
        assert_close(gradients[1, -1], residual @ forward.around(points[1, -1]).jacobian, 1e-11)


def test_a_network_is_unchanged_by_swapping_units_or_flipping_their_signs():
    units = teacher(3)
    network = Network(input_grid(6), units)
    assert_close(network((units[[2, 0, 1]] * [[1], [-1], [1]]).ravel()), network(units.ravel()), 1e-14)
    assert np.linalg.matrix_rank(network.around(units.ravel()).jacobian, tol=1e-3) == units.size
