import numpy as np
import pytest

import theorycheck as tc
from theorycheck.optimizers.result import Status


@pytest.mark.parametrize("factor", [1e-6, 1, 1e6])
def test_a_product_of_two_parameters_is_flat(factor):
    results = [tc.maximize(lambda v: -factor * 50 * (v[0] * v[1] - 2) ** 2, [1, 1.5], rng=seed) for seed in range(10)]
    assert {result.status for result in results} == {Status.FLAT}
    for result in results:
        assert abs(result.direction @ result.x[::-1]) < 0.05 * np.linalg.norm(result.x)


@pytest.mark.parametrize(
    ("function", "start"),
    [(lambda v: -50 * (v[:, 0] * v[:, 1] - 2) ** 2, [1, 1.5]), (lambda v: np.where(v < 0.5, v**3, -np.inf), [-1])],
    ids=["ridge", "inflection"],
)
def test_weights_claim_no_success_where_there_is_no_mode(function, start):
    assert not any(
        tc.maximize(function, start, method="weights", vectorized=True, rng=seed).success for seed in range(10)
    )


@pytest.mark.parametrize(
    "function", [lambda v: -np.sum(v**4), lambda v: -np.abs(v).sum(), lambda v: v[0] ** 2 - v[1] ** 2]
)
def test_other_failures_are_not_taken_for_a_ridge(function):
    assert all(tc.maximize(function, [0, 0.5], rng=seed).status is not Status.FLAT for seed in range(5))
