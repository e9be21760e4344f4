import numpy as np
import pytest
from scipy import stats

from theorycheck.engine.findings.wording import in_words
from theorycheck.engine.judges.comparisons import judge_bound
from theorycheck.stats.estimate import Estimate, binomial_interval, jackknife, ratio_of_means, square_root
from theorycheck.stats.verdict import Verdict, jointly


def all_at_most(estimates, limit):
    return judge_bound("value", [({}, each) for each in estimates], limit).verdict


def test_jackknife_of_a_mean_widens_the_t_interval_of_the_block_means_on_the_skewed_side():
    values = np.random.default_rng(0).exponential(size=(12, 5))
    estimate = jackknife(np.mean, values.ravel(), blocks=np.repeat(np.arange(12), 5))
    low, high = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert (estimate.low, estimate.stderr) == pytest.approx((low, stats.sem(values.mean(axis=1))))
    assert estimate.high > high


def test_intervals_cover_when_a_block_shares_its_noise():
    rng, blocks = np.random.default_rng(1), np.repeat(np.arange(8), 32)
    covered = 0
    for _ in range(500):
        denominator = rng.chisquare(16, 256)
        numerator = denominator * rng.normal(2, 0.3, 8)[blocks] + rng.normal(size=256)
        estimate = jackknife(ratio_of_means, numerator, denominator, blocks=blocks)
        covered += estimate.low < 2 < estimate.high
    assert 0.92 < covered / 500 < 0.98


@pytest.mark.parametrize(("successes", "trials"), [(0, 256), (3, 256), (40, 50), (7, 7)])
def test_binomial_interval_is_scipys_exact_one(successes, trials):
    np.testing.assert_allclose(binomial_interval(successes, trials), stats.binomtest(successes, trials).proportion_ci())


def test_square_root_follows_the_delta_method_and_survives_a_negative_square():
    assert square_root(Estimate(4.0, 0.001)).stderr == pytest.approx(0.00025, rel=1e-3)
    noisy = square_root(Estimate(-0.01, 0.02))
    assert (noisy.value, noisy.stderr) == (0, pytest.approx(0.1))


@pytest.mark.parametrize(
    ("value", "verdict"), [(-2, "holds"), (2, "violated"), (-1.9, "inconclusive"), (np.nan, "inconclusive")]
)
def test_a_verdict_needs_the_whole_interval(value, verdict):
    assert all_at_most([Estimate(value, 1)], 0) == verdict


def test_joint_verdicts():
    assert jointly([]) == jointly([Verdict.HOLDS, Verdict.INCONCLUSIVE]) == "inconclusive"
    assert jointly([Verdict.INCONCLUSIVE, Verdict.VIOLATED]) == "violated"


def test_one_borderline_estimate_among_many_raises_no_alarm():
    borderline, clear = Estimate(2.5, 1), Estimate(-9, 1)
    assert all_at_most([borderline], 0) == "violated"
    judgement = judge_bound("value", [({}, each) for each in [borderline] + [clear] * 99], 0)
    assert judgement.verdict == "inconclusive"
    assert "one of several comparisons" in in_words(judgement, {}, hidden=set()).reason


@pytest.mark.parametrize(("blocks", "calls"), [(64, 65), (512, 129), (5120, 129)])
def test_the_jackknife_takes_a_bounded_number_of_passes_and_keeps_its_error(blocks, calls):
    values, passes = np.random.default_rng(0).normal(size=4 * blocks), []
    estimate = jackknife(lambda each: passes.append(1) or each.mean(), values, blocks=np.arange(4 * blocks) // 4)
    assert len(passes) == calls
    assert estimate.stderr == pytest.approx(len(values) ** -0.5, rel=0.25)
