from decimal import Decimal, localcontext

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.inference.distance.student import Student
from theorycheck.models.glm.compiled import logistic_remainders


def decimal_remainder(etas, steps):
    total = 0
    with localcontext(prec=60):
        for eta, t in zip(map(Decimal, etas), map(Decimal, steps), strict=True):
            mean = 1 / (1 + (-eta).exp())
            total += ((1 + (eta + t).exp()) / (1 + eta.exp())).ln() - mean * t - mean * (1 - mean) * t**2 / 2
    return float(total)


@pytest.mark.parametrize("spread", [1, 30, 800])
@pytest.mark.parametrize("longest", [1e-6, 0.021, 0.3, 4, 15.9, 16.1, 900])
def test_rows_observed_once_match_decimal_arithmetic(spread, longest):
    rng = np.random.default_rng(0)
    column, offset = rng.uniform(-1, 1, 301), spread * rng.normal(size=301)
    step = longest / np.abs(column).max()
    found = tc.GLM(column[:, None], "binomial", offset=offset).remainder(np.zeros(1))(np.array([[step]]))[:, 0]
    exact = [-decimal_remainder(offset, sign * step * column) for sign in (1, -1)]
    np.testing.assert_allclose(found, exact, rtol=1e-9, atol=1e-12 if longest > 0.02 else 0)


@pytest.mark.parametrize("longest", [0.26, 4, 15.9, 16.1])
def test_poisson_rows_of_very_different_weights_match_decimal_arithmetic(longest):
    rng = np.random.default_rng(0)
    # As at a posterior draw, the heavier a row, the shorter its step.
    repeats = np.round(10 ** rng.uniform(0, 11, 301))
    column = rng.choice([-1, 1], 301) * np.sqrt(repeats.min() / repeats)
    model = tc.GLM(column[:, None], "poisson", repeats=repeats)
    found = model.remainder(np.zeros(1))(np.array([[longest]]))[:, 0]
    with localcontext(prec=60):
        for sign, value in zip((1, -1), found, strict=True):
            rows = zip(map(Decimal, repeats), map(Decimal, sign * longest * column), strict=True)
            exact = -sum(m * (t.exp() - 1 - t - t**2 / 2) for m, t in rows)
            assert value == pytest.approx(float(exact), rel=1e-9, abs=1e-9)


def test_a_product_beyond_the_range_of_floats_does_not_overflow():
    means, steps = np.full(5000, 0.5), np.array([[15.0], [-15.0]]) * np.ones(5000)
    exact = 5000 * (np.log(np.cosh(7.5)) - 15**2 / 8)
    np.testing.assert_allclose(logistic_remainders(steps, means, means, 15.0), exact, rtol=1e-10)


def test_rows_listed_twice_have_the_remainder_of_rows_repeated_twice():
    rng = np.random.default_rng(1)
    design, point, steps = rng.normal(size=(700, 4)), rng.normal(size=4), rng.normal(size=(300, 4)) / 3
    listed, repeated = tc.GLM(np.vstack([design, design]), "binomial"), tc.GLM(design, "binomial", repeats=2)
    np.testing.assert_allclose(listed.remainder(point)(steps), repeated.remainder(point)(steps), atol=1e-10)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("seed", range(12))
def test_single_precision_log_ratios_have_five_digits(family, seed):
    """On any shape, in any units, and whether the steps are tiny or beyond the polynomials' reach."""
    rng = np.random.default_rng(seed)
    rows, p = rng.choice([257, 1002, 4099]), rng.integers(1, 14)
    design = rng.standard_t(4, size=(rows, p)) + rng.choice([0, 30]) * rng.normal(size=(rows, 1))
    repeats = np.ceil(10 ** rng.uniform(-1, rng.choice([0, 4]), rows))
    offset = rng.normal(rng.choice([0, -3]), rng.choice([0.1, 3]), rows)
    model = tc.GLM(design * 10 ** rng.uniform(-6, 6, p), family, repeats=repeats, offset=offset)
    fit = tc.fit(model, model.simulate(tc.Truth(np.zeros(p)), 1, rng=rng)[0])
    for length in (0.01, 1, 30):
        whitened = length * rng.normal(size=(131, p))
        found, exact = fit.quick_log_ratio()(whitened), fit.log_ratio(whitened)
        np.testing.assert_allclose(found, exact, rtol=1e-4, atol=1e-4 * np.abs(exact).mean())
        np.testing.assert_allclose(found.sum(axis=0), exact.sum(axis=0), rtol=1e-4, atol=1e-4 * np.abs(exact).mean())


def test_another_gaussian_has_the_same_log_ratios_in_single_precision():
    rng = np.random.default_rng(0)
    fit = tc.fit(tc.GLM(rng.normal(size=(300, 3)), "poisson"), rng.poisson(1, 300))
    other, whitened = fit.with_gaussian(fit.mode + 0.05, [0.01, 0.002, 0.005]), rng.normal(size=(50, 3))
    np.testing.assert_allclose(other.quick_log_ratio()(whitened), other.log_ratio(whitened), atol=1e-5)


def test_very_short_steps_stay_in_double_precision():
    model = tc.GLM(np.ones((300, 1)), "poisson", repeats=10**9)
    assert tc.fit(model, model.repeats).quick_log_ratio() is None


def test_compiled_draws_are_numpys():
    first, second = np.random.default_rng(0), np.random.default_rng(0)
    np.testing.assert_allclose(Student(7, compiled=True).draw(9000, first), Student(7).draw(9000, second), rtol=1e-14)
    assert first.random() == second.random()
