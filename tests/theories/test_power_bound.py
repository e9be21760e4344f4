import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import theorycheck as tc
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import PowerLaw, local_exponents

N, P = (grid.ravel() for grid in np.meshgrid(2.0 ** np.arange(20, 30, 3), [16.0, 32, 64, 128]))
ALL_SETS = tc.PowerBound(dimension_power=3, exponent=0.5)


def noisy(values, relative_error, rng):
    drawn = values * np.exp(relative_error * rng.standard_normal(len(values)))
    return [Estimate(value, relative_error * value) for value in drawn]


def judged(bound, n, p_g, estimates):
    """By a user's class whose statistic has these estimates."""

    class Own(tc.RateClaim):
        id = title = statement = y_label = "own"

        def measure(self, sample):
            raise NotImplementedError

        def statistics(self, cell):
            return {"mean": estimates[cell.rows.place.item()]}

    Own.bound = bound
    table = pd.DataFrame({"n": n, "p": p_g, "p_G": p_g, "block": 0, "place": range(len(n)), "status": "ok"})
    return Own().judge(table.assign(rounding=0.0, remainder_rounding=0.0, mode_error=0.0))


def sharpness_of(judgement):
    return tuple(check.sharpness for check in judgement.checks)


def test_exponents_and_contrasts_are_statsmodels():
    estimates = noisy(P / np.sqrt(N), 0.05, np.random.default_rng(0))
    oracle = sm.OLS(np.log([each.value for each in estimates]), sm.add_constant(np.log([N, P]).T))
    test = oracle.fit(cov_type="fixed scale", cov_kwds={"scale": 0.05**2}).t_test([0, 3, 1])
    contrast = PowerLaw({"n": N, "p_G": P}, estimates).contrast({"n": 3, "p_G": 1})
    np.testing.assert_allclose([contrast.value, contrast.stderr], [test.effect.item(), test.sd.item()])


@pytest.mark.parametrize(
    ("a", "b", "verdict", "sharpness"),
    [
        (-0.5, 1.5, "holds", ("sharp", "sharp")),
        (-0.5, 1.0, "holds", ("sharp", "loose")),
        (-1.0, 2.5, "holds", ("loose", "loose")),  # b is above the bound's 1.5, but only inside p_G³ ≤ n does it count
        (-0.4, 0.0, "violated", ("too strong", "loose")),
        (-0.5, 2.0, "violated", ("sharp", "too strong")),
    ],
)
def test_a_bound_is_judged_along_the_edges_of_its_region(a, b, verdict, sharpness):
    rate = judged(ALL_SETS, N, P, noisy(N**a * P**b, 0.03, np.random.default_rng(1)))
    assert rate.verdict == verdict
    assert sharpness_of(rate) == sharpness


def test_noise_that_hides_the_margin_is_inconclusive():
    assert judged(ALL_SETS, N, P, [Estimate(value, value) for value in P / np.sqrt(N)]).verdict == "inconclusive"


@pytest.mark.parametrize(("extra", "verdict"), [(0.0, "holds"), (0.1, "violated")])
def test_where_the_dimension_drifts_with_n_the_bound_drifts_too(extra, verdict):
    n = np.unique(N)
    rate = judged(ALL_SETS, n, n**0.2, noisy(ALL_SETS(n, n**0.2) * n**extra, 0.01, np.random.default_rng(2)))
    assert (rate.verdict, list(rate.exponents)) == (verdict, ["n"])


def test_a_bend_in_the_effective_dimension_is_not_taken_for_a_second_direction():
    n = np.unique(N)
    rate = judged(ALL_SETS, n, np.array([4.0, 20, 31, 32]), noisy(n**-0.5, 0.01, np.random.default_rng(3)))
    assert list(rate.exponents) == ["n"]


def test_local_slopes_show_a_plateau():
    (slopes,) = local_exponents("n", {"n": np.array([1, 10, 100])}, [Estimate(value, 0.001) for value in (1, 0.1, 0.1)])
    np.testing.assert_allclose([slope.value for slope in slopes], [-1, 0], atol=1e-12)


def test_an_edge_that_the_grid_is_nowhere_near_is_untested():
    fisher, values = tc.PowerBound(dimension_power=1, exponent=0.5), P**2 / N
    far = judged(fisher, N, P, noisy(values, 0.01, np.random.default_rng(4)))
    assert (far.verdict, sharpness_of(far)) == ("holds", ("loose", "untested"))
    assert judged(fisher, N / 2**10, P, noisy(values, 0.01, np.random.default_rng(4))).verdict == "violated"
