"""What every method promises."""

import os
from dataclasses import dataclass

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.errors import InputError
from theorycheck.optimizers.result import Status

every_method = pytest.mark.parametrize(
    "method",
    [{"method": "regression"}, {"method": "weights", "draws": 200}, {"method": "weights", "draws": 200, "shrink": 0.7}],
    ids=["regression", "adaptive weights", "plain weights"],
)


def bowl(points):
    return -50 * ((points - 0.5) ** 2).sum(axis=-1)


@dataclass
class Ridge:
    precision: float

    def penalty(self, points):
        return self.precision * (points**2).sum(axis=-1) / 2


@every_method
def test_the_prior_gives_the_conjugate_posterior(method):
    result = tc.maximize(bowl, [0, 0], prior=Ridge(300), rng=0, **method)
    assert result.success
    np.testing.assert_allclose(result.x, 0.5 * 100 / 400, atol=0.02)
    np.testing.assert_allclose(result.covariance, np.eye(2) / 400, atol=0.01 / 400)
    assert result.value == pytest.approx(bowl(result.x) - 150 * result.x @ result.x)


@every_method
@pytest.mark.parametrize("sd", [0, 0.1])
@pytest.mark.parametrize("budget", [0, 1, 2, 7, 15, 24, 60, 201, 500])
def test_the_budget_is_never_exceeded(method, sd, budget):
    def run(max_evaluations):
        calls, noise = [], np.random.default_rng(0)
        function = lambda x: calls.append(x) or bowl(x) + sd * noise.normal()  # noqa: E731
        result = tc.maximize(function, [0, 0, 0], max_evaluations=max_evaluations, rng=0, **method)
        assert len(calls) == result.nfev <= max_evaluations
        return result

    result = run(budget)
    if sd == 0:
        assert (result.status is Status.BUDGET) == (run(10_000).nfev > budget)


@every_method
@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("stretch", [1, 100])
@pytest.mark.parametrize("seed", range(3))
def test_a_rescaled_function_never_gives_a_wrong_success(logistic, method, factor, stretch, seed):
    problem = logistic(4, stretch=stretch, seed=seed)
    result = tc.maximize(lambda x: factor * problem(x), problem.start, vectorized=True, rng=seed, **method)
    if method == {"method": "weights", "draws": 200}:
        # Its tolerance of 0.1√p holds both in the function's own sds and in units of the scale.
        assert result.success
        assert max(np.sqrt(factor) * problem.mode_error(result.x), *np.abs(result.x - problem.mode)) < 0.2
    else:
        assert problem.mode_error(result.x) < 0.01 or not result.success
    if method["method"] == "regression":
        assert result.success
        assert problem.covariance_error(factor * result.covariance) < 0.01


@every_method
def test_vectorized_and_plain_calls_agree(method):
    plain, batched = (tc.maximize(bowl, [0, 0], vectorized=flag, rng=3, **method) for flag in (False, True))
    assert (list(plain.x), plain.nfev) == (list(batched.x), batched.nfev)


def test_workers_are_used_and_change_nothing(tmp_path):
    def slow(point):
        (tmp_path / str(os.getpid())).touch()
        return -50 * ((point - 0.5) ** 2).sum()

    serial, parallel = (tc.maximize(slow, [0, 0], jobs=jobs, rng=3) for jobs in (1, 2))
    assert (list(serial.x), serial.nfev) == (list(parallel.x), parallel.nfev)
    assert len(list(tmp_path.iterdir())) > 1


@every_method
def test_the_history_leads_from_the_start_to_the_result(method):
    seen = []
    result = tc.maximize(bowl, [0, 0], callback=seen.append, rng=0, **method)
    assert [id(step) for step in seen] == [id(step) for step in result.history]
    assert (list(seen[0].prior_mean), list(seen[-1].mean)) == ([0, 0], list(result.x))
    assert [step.value for step in seen] == [bowl(step.mean) for step in seen]
    assert (np.diff([1, *(step.evaluations for step in seen)]) > 0).all()
    assert seen[-1].evaluations <= result.nfev


@every_method
def test_a_callback_can_stop_the_run(method):
    def stop(step):
        raise StopIteration

    result = tc.maximize(bowl, [0, 0], callback=stop, rng=0, **method)
    assert (result.status, len(result.history)) == (Status.INTERRUPTED, 1)


@every_method
def test_a_function_may_overwrite_its_argument(method):
    def careless(point):
        point -= 0.5
        return -50 * point @ point

    start = np.zeros(2)
    np.testing.assert_allclose(tc.maximize(careless, start, rng=0, **method).x, 0.5, atol=0.03)
    assert not start.any()


@pytest.mark.parametrize(
    "options",
    [
        {"x0": [0, np.nan]},
        {"x0": []},
        {"x0": [[0, 0]]},
        {"scale": 0},
        {"scale": [1, 1, 1]},
        {"method": "newton"},
        {"tolerance": 0},
        {"max_evaluations": -1},
        {"jobs": 0},
        {"jobs": 2, "vectorized": True},
        {"draws": 100},
        {"draws": 1, "method": "weights"},
        {"shrink": 1, "method": "weights"},
        {"tempering": 1, "method": "weights"},
        {"trim": 0.5, "method": "weights"},
    ],
    ids=str,
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        tc.maximize(bowl, **{"x0": [0, 0], **options})


@pytest.mark.parametrize(
    ("function", "message"), [(lambda x: x, "2 values for 1 points"), (lambda x: None, "None"), (lambda x: 1j, "real")]
)
def test_a_bad_return_value_is_named(function, message):
    with pytest.raises(InputError, match=message):
        tc.maximize(function, [0, 0])
