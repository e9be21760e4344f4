"""The four kinds of claim, on simulators whose truth is known in closed form."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import theorycheck as tc
from theorycheck.stats import kolmogorov
from theorycheck.stats.estimate import skew_corrected
from theorycheck.stats.statistics import Observations, mean


def judged(simulate, grid, claim, replicates=512, seed=0):
    experiment = tc.Experiment(simulate=simulate, grid=grid, claims=[claim], replicates=replicates, block_size=512)
    (finding,) = tc.run(experiment, jobs=1, seed=seed).runs[0].findings.values()
    return finding


def risk(n, p, rng):
    return rng.chisquare(p) / n


GRID = {"n": [10, 100, 1000], "p": [8, 128]}


@pytest.mark.parametrize(
    ("formula", "options", "verdict", "sharpness"),
    [
        ("p / n", {}, "holds", ""),
        ("p / n", {"statistic": "median"}, "holds", ""),
        ("p / n", {"statistic": "rms", "side": "upper"}, "holds", None),
        ("p / sqrt(n)", {"side": "upper"}, "holds", "loose in n, sharp in p"),
        ("p / sqrt(n)", {"side": "lower"}, "violated", "too strong in n, sharp in p"),
        ("p / sqrt(n)", {}, "violated", ""),
        ("1 / n", {}, "violated", ""),
        ("1 / n", {"where": "p == 8"}, "holds", ""),
        ("p / n", {"tolerance": 0.001}, "inconclusive", ""),
        ("p / n - 1", {}, "inconclusive", ""),
    ],
)
def test_a_rate(formula, options, verdict, sharpness):
    finding = judged(risk, GRID, tc.Rate("value", formula, **options))
    assert finding.verdict == verdict
    assert sharpness in {None, finding.sharpness}


def test_a_rate_gives_exponents_and_the_extremes_of_its_ratio():
    finding = judged(lambda n, p, rng: 3 * p**1.01 / n, GRID, tc.Rate("value", "p / n"), replicates=8)
    assert [finding.exponents[axis].value for axis in "np"] == pytest.approx([-1, 1.01])
    assert finding.constant == pytest.approx(3 * 128**0.01)
    assert f"runs from {3 * 8**0.01:.4g}" in finding.reading
    assert finding.ranges == {"n": [10, 1000], "p": [8, 128]}


def test_slopes_that_cancel_across_the_grid_are_no_power_law():
    finding = judged(
        lambda n, p, rng: n ** (-0.8 if p == 8 else -1.2) * (1 if p == 8 else 100**0.4),
        GRID,
        tc.Rate("value", "1 / n"),
        8,
    )
    assert finding.exponents["n"].value == pytest.approx(-1)
    assert finding.verdict == "violated"


def test_a_one_sided_rate_in_a_step_speaks_of_small_steps():
    for power, verdict in (1, "violated"), (3, "holds"):
        claim = tc.Rate("value", "h**2", side="upper", along="h -> 0")
        assert judged(lambda h, rng, k=power: h**k, {"h": [0.001, 0.01, 0.1]}, claim, 8).verdict == verdict


def test_each_label_has_its_own_constant_and_its_own_verdict():
    def error(n, rule, rng):
        return rng.exponential() * {"good": 1 / n, "worse": 50 / n, "stuck": 1}[rule]

    grid = {"n": [10, 1000], "rule": ["good", "worse", "stuck"]}
    assert judged(error, grid, tc.Rate("value", "1 / n", where="rule != 'stuck'"), 1024).verdict == "holds"
    finding = judged(error, grid, tc.Rate("value", "1 / n"))
    assert finding.verdict == "violated"
    assert finding.exponents["n at rule = stuck"].value == pytest.approx(0, abs=0.05)


def uniform(width, rng):
    return {"u": width * rng.random(), "half": width / 2}


@pytest.mark.parametrize(
    ("formula", "options", "verdict"),
    [
        ("width", {}, "holds"),
        ("2 * half", {}, "holds"),
        ("0.98 * width", {}, "violated"),
        ("half", {"probability": 0.4}, "holds"),
        ("half", {"probability": 0.6}, "violated"),
        ("half", {"probability": 0.5}, "inconclusive"),
        ("0.5", {"probability": "0.4 / width"}, "holds"),
        ("0.5", {"probability": "-width"}, "inconclusive"),
        ("0.55 * width", {"statistic": "mean"}, "holds"),
        ("0.45 * width", {"statistic": "mean"}, "violated"),
        ("-width", {"statistic": "mean"}, "violated"),
        ("log(-width)", {}, "inconclusive"),
    ],
)
def test_a_bound(formula, options, verdict):
    assert judged(uniform, {"width": [1, 2]}, tc.Bound("u", formula, **options), 2048).verdict == verdict


def test_a_bound_gives_the_largest_share_of_it_that_is_used():
    tight, loose = (judged(uniform, {"width": [1, 2]}, tc.Bound("u", f"{k} * width")) for k in (1, 4))
    assert (tight.sharpness, loose.sharpness) == ("sharp", "loose")
    assert loose.constant == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize(("formula", "verdict"), [("mu", "holds"), ("mu + 0.5", "violated"), ("1", "violated")])
def test_a_limit_is_judged_at_the_end_of_each_line(formula, verdict):
    claim = tc.Limit("value", formula, tolerance=0.2, along="n")
    assert (
        judged(lambda n, mu, rng: rng.normal(mu + 5 / n), {"n": [1, 100, 1000], "mu": [1, 2]}, claim).verdict == verdict
    )


def student(n, rng):
    values = rng.normal(size=n)
    return {"t": np.sqrt(n) * values.mean() / values.std(ddof=1), "heads": np.sum(values > 0)}


@pytest.mark.parametrize(
    ("column", "law", "verdict"),
    [
        ("t", stats.t(2), "holds"),
        ("t", "t(df=n - 1)", "holds"),
        ("t", lambda n: stats.t(n - 1), "holds"),
        ("t", stats.norm, "violated"),
        ("t", stats.norm(scale=0.8), "violated"),
        ("heads", "binom(n, 0.5)", "holds"),
        ("heads", stats.binom(3, 0.6), "violated"),
    ],
)
def test_a_law(column, law, verdict):
    assert judged(student, {"n": [3]}, tc.Law(column, law, tolerance=0.04), 6000).verdict == verdict


def test_kolmogorovs_distance_is_scipys_and_its_limits_cover_the_truth():
    rng, true_distance, misses = np.random.default_rng(0), 2 * stats.norm.cdf(0.1) - 1, 0
    for values in rng.normal(0.2, size=(200, 300)):
        found = kolmogorov.distance(*[stats.norm.cdf(values)] * 2)
        assert found.value == pytest.approx(stats.kstest(values, "norm").statistic)
        misses += not found.low <= true_distance <= found.high
    assert misses <= 10


def test_the_error_of_a_mean_over_clusters_is_statsmodels():
    rng, clusters = np.random.default_rng(0), np.repeat(range(12), np.arange(1, 13))
    values = rng.normal(size=12)[clusters] + rng.normal(size=len(clusters))
    oracle = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    left_out = [
        sm.OLS(values[clusters != each], np.ones(np.sum(clusters != each))).fit().params[0] for each in range(12)
    ]
    np.testing.assert_allclose(mean(Observations(values=values, blocks=clusters)).left_out, left_out)
    assert skew_corrected(values.mean(), np.array(left_out)).stderr == pytest.approx(oracle.bse.item(), rel=0.1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tc.Rate("a", "n", side="up"), "side: "),
        (lambda: tc.Rate("a", "n!"), "formula: .*is not a formula"),
        (lambda: tc.Bound("a", "n", probability=2), "probability: "),
        (lambda: tc.Bound("a", "n", probability=0.9, statistic="mean"), "probability: has no meaning"),
        (lambda: tc.Limit("a", 1, tolerance=0), "tolerance: "),
        (lambda: tc.Law("a", "chisq(2)"), "did you mean 'chi"),
        (lambda: tc.Law("a", 3), "distribution: must be a law"),
    ],
)
def test_a_bad_claim_names_its_argument(make, message):
    with pytest.raises(tc.InputError, match=message):
        make()
