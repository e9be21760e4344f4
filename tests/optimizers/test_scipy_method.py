import numpy as np
import pytest
from scipy import optimize

import theorycheck as tc
from theorycheck.errors import InputError


def minimize(fun=optimize.rosen, options=(), **arguments):
    return optimize.minimize(
        fun, [-1.2, 1], method=tc.minimize_method, options={"rng": 0, **dict(options)}, **arguments
    )


def test_the_result_matches_rosenbrocks_hessian():
    result = minimize(lambda x, factor, offset: factor * optimize.rosen(x) + offset, args=(3, 5))
    assert isinstance(result, optimize.OptimizeResult)
    assert (result.success, result.status, result.message) == (True, 0, "converged")
    assert result.fun == pytest.approx(5)
    np.testing.assert_allclose(result.hess_inv, np.linalg.inv(3 * optimize.rosen_hess(np.ones(2))), rtol=0.01)


def test_tol_is_the_tolerance():
    assert minimize(tol=1e-7).covariance_error < 1e-5 < minimize().covariance_error


def test_both_forms_of_callback_see_every_step():
    points, results = [], []
    result = minimize(callback=lambda xk: points.append(xk))
    minimize(callback=lambda intermediate_result: results.append(intermediate_result))
    assert len(points) == result.nit
    np.testing.assert_array_equal(points, [step.x for step in results])
    assert [step.fun for step in results] == [optimize.rosen(point) for point in points]


def test_stop_iteration_ends_the_run_as_it_ends_bfgs():
    def stop(intermediate_result):
        raise StopIteration

    ours, theirs = minimize(callback=stop), optimize.minimize(optimize.rosen, [-1.2, 1], callback=stop)
    assert (ours.success, ours.status, ours.nit) == (theirs.success, theirs.status, theirs.nit)


@pytest.mark.parametrize(("option", "count"), [("maxfev", "nfev"), ("max_evaluations", "nfev"), ("maxiter", "nit")])
def test_limits_are_kept(option, count):
    result = minimize(options={option: 12})
    assert (result.success, result.status) == (False, 1)
    assert 6 < result[count] <= 12


def test_options_reach_maximize(capsys):
    options = {"method": "weights", "draws": 300, "vectorized": True, "disp": True}
    result = minimize(lambda points: 50 * (points**2).sum(axis=1), options)
    assert result.success
    assert result.nfev > 300 * result.nit
    assert "converged" in capsys.readouterr().out


def test_infinity_marks_the_domain():
    result = minimize(lambda x: -x[0] - np.log(-x[0]) + x[1] ** 2 if x[0] < 0 else np.inf)
    np.testing.assert_allclose(result.x, [-1, 0], atol=1e-4)


@pytest.mark.parametrize("bounds", [[(0, 0.5), (None, 2)], optimize.Bounds(-1, 0.5)], ids=["pairs", "Bounds"])
def test_bounds_give_the_point_of_l_bfgs_b(bounds):
    theirs = optimize.minimize(optimize.rosen, [-1.2, 1], method="L-BFGS-B", bounds=bounds, tol=1e-12)
    np.testing.assert_allclose(minimize(bounds=bounds).x, theirs.x, atol=1e-4)


def test_a_gradient_is_ignored_with_a_warning():
    with pytest.warns(RuntimeWarning, match="ignores jac"):
        assert minimize(lambda x: (optimize.rosen(x), optimize.rosen_der(x)), jac=True).success


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": [(0, 1)]}, "bounds"),
        ({"constraints": {"type": "eq", "fun": sum}}, "constraints"),
        ({"constraints": optimize.LinearConstraint([1, 1], 0, 1)}, "constraints"),
        ({"options": {"gtol": 1e-3}}, "gtol"),
        ({"options": {"tolerance": 1e-3}, "tol": 1e-3}, "not both"),
    ],
)
def test_what_it_cannot_honour_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        minimize(**arguments)
