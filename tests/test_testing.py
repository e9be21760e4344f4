import numpy as np
import pytest

import theorycheck as tc
from theorycheck.optimizers.weights import weighted_step
from theorycheck.stats.statistics import Observations, quantile
from theorycheck.testing import assert_claim, assert_rate

SIZES = [100, 1000, 10_000]


def error_of_a_mean(n, rng):
    return rng.normal() / np.sqrt(n)


def size_of_that_error(n, rng):
    return abs(error_of_a_mean(n, rng))


@pytest.mark.parametrize(
    ("simulate", "options"),
    [
        (size_of_that_error, {}),
        (error_of_a_mean, {"statistic": "rms"}),
        (lambda n, rng: abs(rng.standard_cauchy()) / np.sqrt(n), {"statistic": "median"}),
        (lambda n, rng: np.log(n) * size_of_that_error(n, rng), {"log_power": 1}),
        (lambda n, rng: n**-0.5, {}),
    ],
)
def test_a_true_rate_passes(simulate, options):
    check = assert_rate(simulate, SIZES, exponent=-0.5, **options)
    logarithm = options.get("log_power", 0) * np.log(2) / np.log(100)
    assert check.exponents["n"].value == pytest.approx(-0.5 + logarithm, abs=0.05)
    assert check.verdict == "holds"


@pytest.mark.parametrize("exponent", [-0.6, -0.4])
def test_a_failure_shows_the_slope_its_interval_the_local_slopes_and_the_seed(exponent):
    pattern = r"(?s)The slope is not.*slope in n: −0\.\d+ \[.*local slopes: .*, .*seed 7"
    with pytest.raises(AssertionError, match=pattern):
        assert_rate(size_of_that_error, SIZES, exponent=exponent, seed=7)


def test_a_missing_logarithm_is_seen():
    with pytest.raises(AssertionError, match="The slope is not"):
        assert_rate(lambda n, rng: np.log(n) * size_of_that_error(n, rng), SIZES, exponent=-0.5)


def test_one_sided_accepts_a_faster_rate_and_no_slower_one():
    assert_rate(size_of_that_error, SIZES, exponent=-0.25, one_sided=True)
    with pytest.raises(AssertionError, match=r"not at most that of n\*\*-1"):
        assert_rate(size_of_that_error, SIZES, exponent=-1, one_sided=True)


def test_running_out_of_budget_fails_and_says_so():
    calls = []
    with pytest.raises(AssertionError, match="budget ran out"):
        assert_rate(
            lambda n, rng: calls.append(n) or size_of_that_error(n, rng),
            SIZES,
            exponent=-0.5,
            tolerance=0.001,
            max_draws=300,
        )
    assert len(calls) == 3 * 300


def test_values_that_are_not_finite_are_never_dropped():
    with pytest.raises(AssertionError, match="at n = 100 are not finite"):
        assert_rate(lambda n, rng: np.nan if rng.random() < 0.1 else n**-0.5, SIZES, exponent=-0.5)


def test_a_statistic_that_is_not_positive_is_named():
    with pytest.raises(AssertionError, match="needs a statistic with the sign of its formula"):
        assert_rate(lambda n, rng: -size_of_that_error(n, rng), SIZES, exponent=-0.5, max_draws=128)


def test_on_the_edge_of_the_tolerance_wrong_answers_are_no_more_frequent_than_stated():
    decided = 0
    for seed in range(200):
        try:
            assert_rate(
                lambda n, rng: rng.exponential() * n**-0.45,
                [100, 10_000],
                exponent=-0.5,
                max_draws=1024,
                false_alarm=0.1,
                seed=seed,
            )
        except AssertionError as error:
            decided += "budget" not in str(error)
        else:
            decided += 1
    assert 0 < decided <= 25


def test_the_medians_error_matches_its_spread():
    estimates = [
        quantile(Observations(values=values, blocks=np.arange(400))).estimate
        for values in np.random.default_rng(0).exponential(size=(500, 400))
    ]
    assert np.mean([each.stderr for each in estimates]) == pytest.approx(
        np.std([each.value for each in estimates]), rel=0.1
    )


@pytest.mark.parametrize("options", [{"sizes": [5]}, {"sizes": [5, 5]}, {"statistic": "max"}, {"tolerance": 0}])
def test_bad_options_are_errors_and_not_failures(options):
    with pytest.raises(tc.InputError, match=next(iter(options))):
        assert_rate(size_of_that_error, **{"sizes": SIZES, "exponent": -0.5, **options})


def test_our_laplace_error_converges_as_the_root_of_its_draws_however_small_it_is():
    fit = tc.fit(tc.GLM([[1]], "poisson", repeats=500_000), [500_000], tc.GaussianPrior(1))
    exact = 1.8807e-4
    assert_rate(
        lambda draws, rng: tc.laplace_error(fit, draws=draws, rng=rng).tv.value - exact,
        [1000, 30_000],  # control variates set in at 1,000 draws
        exponent=-0.5,
        statistic="rms",
    )


def test_our_weighted_step_converges_as_the_root_of_its_draws():
    def error(draws, rng):
        return weighted_step(lambda points: -(points[:, 0] ** 2) / 2, np.ones(1), np.ones(1), draws, rng).mean[0] - 0.5

    assert_rate(error, [50, 5000], exponent=-0.5, statistic="rms")


def test_assert_claim_takes_a_file_and_draws_more_until_it_can_tell(small_file):
    small_file.write_text(small_file.read_text().replace('"fisher", ', '"fisher", "wilks", ').replace("= 128", "= 16"))
    assert tc.run(small_file, jobs=1).verdicts.set_index("claim").verdict["wilks"] == "inconclusive"
    assert assert_claim(small_file, "wilks", max_replicates=8192)["wilks"].data_sets > 16
    with pytest.raises(
        AssertionError, match=r"(?s)wilks is inconclusive, not holds: the budget of 16.*local slopes.*seed 0"
    ):
        assert_claim(small_file, "wilks", max_replicates=16)


def test_assert_claim_fails_on_the_wrong_verdict():
    with pytest.raises(AssertionError, match="dimension-free is violated, not holds"):
        assert_claim("control-ridge", verdict="holds")


def test_an_error_that_has_stopped_falling_fails_though_its_fitted_slope_is_right():
    for seed in range(10):
        with pytest.raises(AssertionError, match=r"(?s)not a power law.*local slopes: in n: −0\.9"):
            assert_rate(lambda n, rng: abs(rng.normal()) * (10 / n + 0.1), 10 ** np.arange(5), exponent=-0.5, seed=seed)


def test_a_rare_error_that_never_falls_is_met():
    def sometimes_wrong(n, rng):
        return 1 if rng.random() < 0.01 else size_of_that_error(n, rng)

    for seed in range(20):
        with pytest.raises(AssertionError):
            assert_rate(sometimes_wrong, [10, 1000, 100_000], exponent=-0.5, seed=seed)


def test_a_slow_term_is_told_from_a_wrong_rate():
    with pytest.raises(AssertionError, match=r"local slopes: in n: −0\.6"):
        assert_rate(lambda n, rng: abs(rng.normal()) * (n**-0.5 + 3 / n), [10, 100, 1000], exponent=-0.5)
    with pytest.raises(AssertionError) as raised:
        assert_rate(lambda n, rng: n**-0.3, [10, 100, 1000], exponent=-0.5)
    assert "drifting" not in str(raised.value)


def test_a_gradient_of_the_expectation_that_is_wrong_only_for_batches_is_named():
    class Spoilt(tc.Probit):
        def expected_log_likelihood(self, truth):
            density = super().expected_log_likelihood(truth)

            class Wrong(type(density)):
                def gradient(self, points):
                    return super().gradient(points) * (1.1 if np.ndim(points) == 2 else 1)

            density.__class__ = Wrong
            return density

    with pytest.raises(AssertionError, match="E L: the gradients at a batch disagree"):
        tc.testing.check_model(Spoilt([[1, -1], [1, 2]], repeats=50), [0.2, 0.1])


def test_several_axes_take_exponents_by_name_or_a_formula():
    def squared_error(n, p, rng):
        return rng.chisquare(p) / n

    grid = {"n": [10, 1000], "p": [4, 64]}
    for rate in ({"exponent": {"n": -1, "p": 1}}, {"formula": "p / n"}):
        assert assert_rate(squared_error, grid, **rate).exponents["p"].value == pytest.approx(1, abs=0.05)
    with pytest.raises(AssertionError, match="The slope is not"):
        assert_rate(squared_error, grid, formula="sqrt(p) / n")
