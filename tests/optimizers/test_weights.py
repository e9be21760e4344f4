import numpy as np
import pytest

import theorycheck as tc
from theorycheck.errors import InputError
from theorycheck.optimizers.result import Status
from theorycheck.optimizers.weights import weighted_step

PRECISION = np.array([[400.0, 120.0], [120.0, 200.0]])
MODE = np.array([0.7, -0.4])


def quadratic(points):
    return -0.5 * np.einsum("...i,ij,...j->...", points - MODE, PRECISION, points - MODE)


def test_one_step_is_the_conjugate_update_with_the_prior_counted_once():
    start, sd = MODE + 0.1, np.full(2, 0.07)
    step = weighted_step(quadratic, start, sd, 400_000, np.random.default_rng(0))
    once, twice = (MODE + np.linalg.solve(PRECISION + np.diag(k / sd**2), k * 0.1 / sd**2) for k in (1, 2))
    assert np.abs(step.mean - once).max() < 1e-3 < 1e-2 < np.abs(step.mean - twice).max()


@pytest.mark.parametrize("vectorized", [False, True])
def test_finds_the_mode_and_covariance_of_a_quadratic(vectorized):
    result = tc.maximize(quadratic, [0, 0], method="weights", vectorized=vectorized, rng=1)
    assert result.success
    assert quadratic(result.x) > -0.01
    np.testing.assert_allclose(result.covariance, np.linalg.inv(PRECISION), rtol=1e-6)


@pytest.mark.parametrize("budget", [0, 999, 2500])
def test_the_budget_is_never_exceeded(budget):
    calls = []
    result = tc.maximize(lambda x: calls.append(x) or quadratic(x), [0, 0], method="weights", max_evaluations=budget)
    assert len(calls) == result.nfev <= budget
    assert result.status is Status.BUDGET


@pytest.mark.parametrize(
    ("function", "options", "status"),
    [
        (quadratic, {"scale": 1e-3}, Status.STALLED),
        (lambda points: -(points[:, 0] ** 2), {}, Status.NO_CURVATURE),
        (lambda points: np.full(len(points), np.nan), {}, Status.NOT_FINITE),
    ],
)
def test_a_failure_is_named(function, options, status):
    assert tc.maximize(function, [0, 0], method="weights", vectorized=True, rng=2, **options).status is status


@pytest.mark.parametrize("options", [{"scale": 0}, {"scale": [1, 1, 1]}, {"shrink": 1}, {"method": "newton"}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        tc.maximize(quadratic, [0, 0], **{"method": "weights", **options})
