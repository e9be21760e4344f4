import numpy as np
import pytest
from scipy import optimize

import theorycheck as tc
from theorycheck.errors import InputError
from theorycheck.optimizers.result import Status


def guarded(function, lower, upper):
    def checked(point):
        assert np.all((lower <= point) & (point <= upper))
        return function(point)

    return checked


@pytest.mark.parametrize("seed", range(40))
def test_a_quadratic_in_a_random_box_matches_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    dimension = rng.integers(1, 7)
    design, response = rng.standard_normal((30, dimension)) * 10 ** rng.uniform(0, 1.5), 5 * rng.standard_normal(30)
    ends = np.sort(rng.normal(0, 1, (2, dimension)), axis=0)
    lower, upper = np.where(rng.random((2, dimension)) < 0.5, [[-np.inf], [np.inf]], ends)
    start = np.clip(rng.standard_normal(dimension), lower, upper)
    function = guarded(lambda x: -np.sum((design @ x - response) ** 2) / 2, lower, upper)

    result = tc.maximize(function, start, bounds=list(zip(lower, upper, strict=True)), rng=rng)
    exact = optimize.lsq_linear(design, response, (lower, upper), method="bvls", tol=1e-14)
    assert np.linalg.norm(design @ (result.x - exact.x)) < 0.01
    assert result.value == function(result.x)
    if exact.active_mask.any():
        assert (result.status, result.covariance) == (Status.BOUNDARY, None)
        assert list(np.sign(result.direction)) == list(exact.active_mask)
    else:
        assert result.success
        assert np.abs(np.linalg.eigvals(result.covariance @ design.T @ design) - 1).max() < 0.01


@pytest.mark.parametrize("rate", [1, 1e2, 1e6])
def test_a_mode_close_to_a_bound_keeps_its_covariance(rate):
    with np.errstate(divide="ignore"):
        result = tc.maximize(lambda x: 3 * np.log(x[0]) - rate * x[0], [1.0], bounds=[(0, None)], rng=0)
    assert result.success
    assert result.x[0] == pytest.approx(3 / rate, rel=1e-3)
    assert result.covariance[0, 0] == pytest.approx(3 / rate**2, rel=0.01)


def test_distant_bounds_change_nothing(logistic):
    problem = logistic(4)
    free, boxed = (tc.maximize(problem, problem.start, bounds=box, rng=0) for box in (None, [(-1e12, 50)] * 4))
    assert (list(free.x), free.nfev) == (list(boxed.x), boxed.nfev)


def test_a_mode_exactly_on_a_bound_is_no_success():
    result = tc.maximize(lambda x: -50 * x @ x, [1, 1], bounds=[(0, None), (None, None)], rng=0)
    assert (result.status, result.x[0]) == (Status.BOUNDARY, 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rise_without_end_points_away_from_the_bound(sign):
    bounds = [(0, None) if sign > 0 else (None, 0), (-1, 1)]
    result = tc.maximize(lambda x: sign * x[0] - x[1] ** 2, [0, 0], bounds=bounds, rng=0)
    assert result.status is Status.UNBOUNDED
    np.testing.assert_allclose(result.direction, [sign, 0])


@pytest.mark.parametrize("options", [{}, {"method": "weights"}, {"method": "weights", "shrink": 0.7}], ids=str)
def test_every_method_stays_inside_and_counts_its_calls(options):
    calls = []
    function = guarded(lambda x: calls.append(x) or -200 * np.sum((x - 0.3) ** 2), 0, 1)
    result = tc.maximize(function, [0, 1], bounds=[(0, 1)] * 2, rng=0, **options)
    assert (result.success, result.nfev) == (True, len(calls))
    np.testing.assert_allclose(result.x, 0.3, atol=0.02)
    assert all(step.mean.min() >= 0 and step.mean.max() <= 1 for step in result.history)


@pytest.mark.parametrize("budget", range(0, 60, 7))
def test_the_budget_holds_within_bounds(budget):
    result = tc.maximize(lambda x: -optimize.rosen(x), [0, 0], bounds=[(0, 0.5)] * 2, max_evaluations=budget, rng=0)
    assert result.nfev <= budget


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ([(0, 1)], "2 pairs"),
        ((0, 1), "2 pairs"),
        ([(0, 1), ("low", 1)], "2 pairs"),
        ([(0, 1), (0, 0)], r"bounds\[1\] is 0, but must be below"),
        ([(0, 1), (np.nan, 1)], r"bounds\[1\] is nan"),
        ([(0, 1), (2, None)], r"x0\[1\] is 0, but must be within"),
    ],
)
def test_bad_bounds_are_named(bounds, message):
    with pytest.raises(InputError, match=message):
        tc.maximize(np.sum, [0, 0], bounds=bounds)
