"""Newton's method where the log-posterior is concave only near its maxima."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess

from theorycheck.inference.fit.newton import newton_ascent
from theorycheck.models.black_box import BlackBox
from theorycheck.models.priors import penalty_of


def climb(function, gradient, hessian, start):
    start = np.array(start, dtype=float)
    density = BlackBox(function, gradient, hessian, np.eye(len(start)))
    return newton_ascent(density, penalty_of(None, len(start)), start, density.information(start))


@pytest.mark.parametrize("units", [1.0, 1e-6])
@pytest.mark.parametrize("start", [[0.0, 0.0], [0.0, 3.0], [0.1, -2.0]])
def test_it_leaves_a_saddle_for_a_maximum_and_reports_the_exact_hessian(start, units):
    ascent = climb(
        lambda v: -(((v[0] / units) ** 2 - 1) ** 2) - v[1] ** 2,
        lambda v: [-4 * v[0] / units**2 * ((v[0] / units) ** 2 - 1), -2 * v[1]],
        lambda v: np.diag([(4 - 12 * (v[0] / units) ** 2) / units**2, -2]),
        np.multiply(start, [units, 1]),
    )
    assert ascent.converged
    assert np.abs(ascent.point) / [units, 1] == pytest.approx([1, 0], abs=1e-10)
    assert ascent.information == pytest.approx(np.diag([8 / units**2, 2]), rel=1e-10)


def test_a_saddle_with_no_maximum_beyond_it_is_not_converged():
    ascent = climb(lambda v: v[0] * v[1], lambda v: v[::-1], lambda v: [[0, 1], [1, 0]], [0, 0])
    assert not ascent.converged


def test_a_ridge_of_maxima_is_not_converged():
    ascent = climb(lambda v: -(v[0] ** 2), lambda v: [-2 * v[0], 0], lambda v: np.diag([-2, 0]), [0, 0])
    assert not ascent.converged


def test_it_follows_rosenbrocks_curved_valley():
    ascent = climb(lambda v: -rosen(v), lambda v: -rosen_der(v), lambda v: -rosen_hess(v), [-1.2, 3, 0, 2, 2])
    assert ascent.converged
    assert rosen_der(ascent.point) == pytest.approx(0, abs=1e-8)


def test_a_step_that_crosses_a_valley_to_lower_ground_is_shortened():
    # Nearly straight at the start, so the first step is long. Halfway and at its end the slope is upward again.
    def function(v):
        return 10 * v - v**2 / 2 - 100 * (1 + np.tanh(4 * (v - 3))) + 12 * np.logaddexp(0, v - 7)

    def gradient(v):
        return 10 - v - 400 / np.cosh(4 * (v - 3)) ** 2 + 12 / (1 + np.exp(7 - v))

    def hessian(v):
        return -1 + 3200 * np.tanh(4 * (v - 3)) / np.cosh(4 * (v - 3)) ** 2 + 3 / np.cosh((v - 7) / 2) ** 2

    ascent = climb(function, gradient, hessian, [0.0])
    assert ascent.converged
    assert function(ascent.point) > function(0.0)
