"""Statements on which a plain t interval or a plain fit of slopes gives a confident wrong verdict."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc
from theorycheck.testing import assert_claim, assert_rate

ONE = {"n": [1]}


def experiment(simulate, grid, claim, replicates):
    return tc.Experiment(simulate=simulate, grid=grid, claims=[claim], replicates=replicates, block_size=4096)


def judged(simulate, grid, claim, replicates=500, seed=0):
    (finding,) = tc.run(experiment(simulate, grid, claim, replicates), jobs=1, seed=seed).runs[0].findings.values()
    assert bool(finding.reason) == (finding.verdict == "inconclusive")
    return finding


def tally(simulate, grid, claim, replicates=500, seeds=20):
    return Counter(judged(simulate, grid, claim, replicates, seed).verdict for seed in range(seeds))


def mean_at_most(limit, **options):
    return tc.Bound("value", limit, statistic="mean", **options)


# Means


def event(chance):
    return lambda n, rng: float(rng.random() < chance)


def test_an_event_that_was_never_seen_may_still_occur():
    assert not tally(event(1e-3), ONE, mean_at_most(1e-6))["holds"]
    assert not tally(event(0.002), ONE, tc.Limit("value", 0.002, 0.001))["violated"]
    with pytest.raises(AssertionError):
        assert_claim(experiment(event(1e-3), ONE, mean_at_most(1e-6), 500))


@pytest.mark.parametrize(
    ("simulate", "claim", "replicates", "wrong"),
    [
        (lambda n, rng: np.exp(4 * rng.normal() - 8), tc.Limit("value", 1, 0.1), 1000, "violated"),
        (lambda n, rng: 1 + rng.pareto(0.9), mean_at_most(50), 500, "holds"),
    ],
)
def test_a_heavy_tail_leaves_the_mean_open(simulate, claim, replicates, wrong):
    assert tally(simulate, ONE, claim, replicates)[wrong] <= 3
    assert "median" in judged(simulate, ONE, claim, 5000).reason


def test_skew_in_many_small_cells_raises_few_alarms():
    assert tally(lambda k, rng: 1 - rng.normal() ** 2, {"k": list(range(16))}, mean_at_most(0), 32)["violated"] <= 3


def test_a_failure_may_be_the_violation_but_cannot_move_a_probability_far():
    def overflowing(n, rng):
        if rng.random() < 0.005:
            raise OverflowError("math range error")
        return {"value": rng.random(), "hit": rng.random() < 0.5}

    finding = judged(overflowing, ONE, mean_at_most(1), 2000)
    assert (finding.verdict, "OverflowError" in finding.reason) == ("inconclusive", True)
    assert judged(overflowing, ONE, tc.Bound("hit", 0.6, statistic="mean"), 2000).verdict == "holds"
    assert judged(overflowing, ONE, tc.Bound("value", 0.5), 2000).verdict == "violated"


@pytest.mark.parametrize(
    ("simulate", "grid", "claim", "wrong"),
    [
        (lambda n, rng: rng.random() < 1 / n, {"n": [10, 10_000]}, tc.Limit("n * value", 1, 0.2), "violated"),
        (lambda n, rng: n * (rng.random() < 1 / n), {"n": [100, 10_000]}, tc.Limit("value", 1, 0.2), "violated"),
        (lambda n, rng: rng.normal(), ONE, tc.Bound("mean(1000 * (value > 3.1))", 0.1), "holds"),
        (lambda n, rng: math.exp(1000) if rng.random() < 0.02 else 0, ONE, mean_at_most(0.1), "holds"),
    ],
)
def test_a_column_of_zeros_may_hide_more_than_a_one(simulate, grid, claim, wrong):
    assert not tally(simulate, grid, claim, seeds=8)[wrong]


def test_a_denominator_that_may_be_zero_leaves_a_ratio_open():
    def simulate(n, rng):
        return {"a": rng.normal(5, 0.1), "b": rng.normal(0.05)}

    assert tally(simulate, ONE, tc.Bound("mean(a) / mean(b)", 90), 50)["holds"] <= 2
    assert tally(simulate, ONE, tc.Bound("a", "b", statistic="mean"), 400) == {"violated": 20}


def test_one_infinite_value_makes_a_mean_infinite():
    assert judged(lambda n, rng: np.inf if rng.random() < 0.1 else 0.5, ONE, mean_at_most(5)).verdict == "violated"


def test_a_clipped_column_has_no_tail():
    claim = tc.Bound("mean(min(value, 1))", 0.5)
    assert judged(lambda k, rng: rng.random() ** 20, {"k": [1, 2, 3, 4]}, claim, 200).verdict == "holds"


def test_a_probability_too_small_to_show_says_what_it_would_take():
    finding = judged(lambda n, rng: rng.random(), ONE, tc.Bound("value", 1, probability="1 - 1e-6"))
    assert "only one in 1,000,000 is allowed" in finding.reason


# Rates


@pytest.mark.parametrize(
    ("simulate", "grid", "formula", "replicates"),
    [
        (lambda p, rng: special.ndtri(rng.random() ** (1 / p)), {"p": [4, 16, 64, 256]}, "sqrt(2 * log(p))", 5000),
        (lambda n, rng: rng.chisquare(20) / (n + 30), {"n": [10, 20, 40, 80]}, "1 / n", 500),
        (lambda n, rng: 1 / (n + 1), {"n": [2, 10, 50]}, "1 / n", 8),
        (lambda n, rng: rng.chisquare(n - 1) / n, {"n": [3, 6, 12]}, 1, 20_000),
    ],
)
def test_a_ratio_that_levels_off_is_not_yet_asymptotic(simulate, grid, formula, replicates):
    finding = judged(simulate, grid, tc.Rate("value", formula, side="upper"), replicates)
    assert finding.verdict == "inconclusive"
    assert "Extend the grid" in finding.reason


@pytest.mark.parametrize("growth", [np.log, lambda n: np.log(n) ** 0.5, lambda n: n**0.1])
def test_a_ratio_that_grows_slowly_is_a_violation(growth):
    claim = tc.Rate("value", "1 / n", side="upper")
    assert judged(lambda n, rng: growth(n) / n, {"n": [10, 100, 1000]}, claim, 8).verdict == "violated"


@pytest.mark.parametrize(("formula", "verdict"), [("sqrt(p / n)", "holds"), ("p**0.25 / sqrt(n)", "violated")])
def test_a_region_is_judged_along_its_edges(formula, verdict):
    claim = tc.Rate("value", formula, side="upper", where="p <= n")
    assert judged(lambda n, p, rng: p / n, {"n": [16, 128, 1024], "p": [4, 32, 256]}, claim, 8).verdict == verdict


SQUARE = {"n": [16, 64, 256], "p": [4, 16, 64]}


@pytest.mark.parametrize("where", ["p / n <= 1", "1 <= p <= n", "n - p >= 0", "not p > n", "n - p > 1"])
def test_a_region_may_be_spelt_in_any_way_and_in_the_grid(where):
    claim = tc.Rate("value", "sqrt(p / n)", side="upper")
    assert judged(lambda n, p, rng: p / n, SQUARE, claim.replace(where=where), 8).verdict == "holds"
    assert judged(lambda n, p, rng: p / n, SQUARE | {"where": where}, claim, 8).verdict == "holds"


def test_a_rate_that_is_past_its_formula_does_not_hold_for_want_of_cells_on_an_edge():
    claim, grid = tc.Rate("value", "sqrt(p / n)", side="upper", where="p <= n"), {"n": [10**4, 10**6], "p": [4, 64]}
    assert "Add cells near that edge" in judged(lambda n, p, rng: p**3 / n, grid, claim, 8).reason


@pytest.mark.parametrize(
    ("simulate", "formula", "side", "verdict"),
    [
        (lambda n, p, rng: n**-0.5, "1 / sqrt(n) + p / n", "upper", "holds"),
        (lambda n, p, rng: p / n, "max(sqrt(p / n), p / n)", "upper", "holds"),
        (lambda n, p, rng: 2 * (p / n) ** 0.5 + p / n, "sqrt(p / n + p**2 / n**2)", "upper", "holds"),
        (lambda n, p, rng: p * n**-0.5, "p * (1 / sqrt(n) + 30 / n)", "both", "holds"),
        (lambda n, p, rng: p / n, "p / (n + 30)", "both", "holds"),
        (lambda n, p, rng: n**-0.5, "min(1 / sqrt(n), p / n)", "lower", "holds"),
        (lambda n, p, rng: n**-0.5, "1 / sqrt(n) + p / n", "both", "violated"),
        (lambda n, p, rng: p**2 / n, "1 / sqrt(n) + p / n", "upper", "violated"),
        # Each axis by itself passes it. It fails along p = √n, where the two terms meet.
        (lambda n, p, rng: p**0.9 / n**0.6, "1 / sqrt(n) + p / n", "upper", "violated"),
    ],
)
def test_a_sum_is_judged_by_its_leading_terms(simulate, formula, side, verdict):
    assert judged(simulate, SQUARE, tc.Rate("value", formula, side), 8).verdict == verdict


def test_an_axis_that_hardly_varies_shows_no_rate():
    claim = tc.Rate("value", "1 / (1 - rho)", along="rho")
    assert (
        "make the distance" in judged(lambda rho, rng: 1 / (1 - rho**2), {"rho": [0.9, 0.99, 0.999]}, claim, 8).reason
    )


def test_a_list_names_the_cell_of_the_part_that_fails():
    finding = judged(lambda n, rng: {"a": n**-1.01, "b": 1}, {"n": [10, 1000]}, tc.Rate(["a", "b"], "1 / n"), 8)
    assert (finding.verdict, finding.worst_cell, finding.constant) == ("violated", {"n": 1000}, 1000)


def test_an_axis_that_starts_at_zero_is_tested():
    grid = {"n": [10, 1000], "p": [0, 10, 100]}
    assert judged(lambda n, p, rng: (1 + p) ** 3 / n, grid, tc.Rate("value", "(1 + p) / n"), 8).verdict == "violated"


def test_an_exponent_for_an_axis_with_one_value_is_refused():
    with pytest.raises(tc.InputError, match="p"):
        assert_rate(lambda n, p, rng: p**3 / n, {"n": [10, 100], "p": [4]}, exponent={"n": -1, "p": 1})
    with pytest.raises(tc.InputError, match="p is not in along"):
        assert_rate(lambda n, p, rng: p**3 / n, SQUARE, exponent={"n": -1, "p": 1}, along="n")


@pytest.mark.parametrize(("formula", "verdict"), [("-1 / n", "holds"), ("-1 / sqrt(n)", "violated")])
def test_a_rate_may_be_negative(formula, verdict):
    assert judged(lambda n, rng: -1 / n, {"n": [10, 100, 1000]}, tc.Rate("value", formula), 8).verdict == verdict


def test_falsify_refutes_a_rate_along_any_axis():
    claim = tc.Rate("value", "p / n", side="upper")
    base = experiment(lambda n, p, rng: p * rng.chisquare(p) / n, {"n": [10, 100], "p": [2]}, claim, 16)
    assert tc.falsify(base, {"n": (10, 1000), "p": (2, 1000)}, budget=20, jobs=1).verdict == "violated"


# Directions

STEPS = {"h": [0.001, 0.01, 0.1, 1.0]}


@pytest.mark.parametrize(
    ("simulate", "grid", "claim", "along", "verdict"),
    [
        (
            lambda t, rng: t * rng.normal() ** 2,
            {"t": [0.01, 0.1, 1, 10]},
            tc.Rate("value", 1, "upper"),
            "t",
            "violated",
        ),
        (lambda h, rng: 1 + 0.001 / h, STEPS, tc.Limit("value", 1, 0.05), "h -> 0", "violated"),
        (lambda h, rng: 1 + h, STEPS, tc.Limit("value", 1, 0.05), "h -> 0", "holds"),
        (
            lambda sigma, n, rng: sigma**2 * rng.chisquare(n - 1) / n,
            {"sigma": [1, 2], "n": [5, 50, 500]},
            tc.Limit("value", "sigma**2", 0.1),
            "n",
            "holds",
        ),
    ],
)
def test_no_direction_is_guessed(simulate, grid, claim, along, verdict):
    unstated = judged(simulate, grid, claim)
    assert unstated.verdict == "inconclusive"
    assert f"along={along!r}" in unstated.reason
    assert judged(simulate, dict(reversed(grid.items())), claim).verdict == "inconclusive"
    assert judged(simulate, grid, claim.replace(along=along)).verdict == verdict


# Laws and rounding


@pytest.mark.parametrize(("shift", "verdict"), [(0, "holds"), (0.15, "violated")])
def test_a_discrete_law_may_differ_between_replicates(shift, verdict):
    def coin(n, rng):
        q = rng.uniform(0.1, 0.7)
        return {"q": q, "x": rng.random() < q + shift}

    assert judged(coin, ONE, tc.Law("x", "bernoulli(q)", 0.05), 3000).verdict == verdict


@pytest.mark.parametrize(
    ("simulate", "law"),
    [
        (lambda n, rng: rng.geometric(0.5) - 1, "geom(0.5, loc=-1)"),
        (lambda n, rng: rng.binomial(n, 0.5) - n / 2, "binom(n, 0.5, loc=-n/2)"),
        (lambda n, rng: rng.hypergeometric(7, 13, 9), "hypergeom(20, 7, 9)"),
        (lambda n, rng: rng.geometric(np.exp(-rng.exponential(1 / 3))), "yulesimon(3)"),
        (lambda n, rng: rng.binomial(25, 0.3), stats.Binomial(n=25, p=0.3)),
        (lambda n, rng: (rng.random(n) < 0.55).mean() * n, "binom(n, 0.55)"),
    ],
)
def test_an_exact_discrete_law_holds(simulate, law):
    assert judged(simulate, {"n": [25]}, tc.Law("value", law, 0.05), 3000).verdict == "holds"


@pytest.mark.parametrize(("offset", "verdict"), [(0, "holds"), (1e-6, "violated")])
@pytest.mark.parametrize("statistic", [None, "mean"])
def test_rounding_is_no_evidence(offset, verdict, statistic):
    def residue(n, rng):
        values = rng.exponential(size=n)
        return abs((values - values.mean()).sum()) + offset

    assert judged(residue, {"n": [30]}, tc.Bound("value", 0, statistic=statistic)).verdict == verdict


def test_a_formula_inherits_the_floor_of_its_column():
    claims = [tc.Rate("fisher_remainder", "1 / n", side="upper"), tc.Bound("wilks_remainder", 0)]
    study = tc.run(tc.load_experiment("gaussian").replace(claims=claims, replicates=16), jobs=1)
    assert list(study.verdicts.verdict) == ["holds", "holds"]


# Randomness and sizes

SHARED = np.random.default_rng(0)


@pytest.mark.parametrize("draw", [lambda: np.random.default_rng().random(), SHARED.random])
def test_randomness_from_outside_rng_is_refused(draw):
    with pytest.raises(tc.InputError, match="rng"):
        judged(lambda n, rng: draw(), ONE, mean_at_most(1))


def test_a_simulator_that_never_draws_is_exact_and_shows_no_probability():
    def seeded(n, rng):
        return np.random.default_rng(0).random()

    finding = judged(seeded, ONE, mean_at_most(1))
    assert (finding.verdict, "taken as exact" in finding.measured) == ("holds", True)
    for claim in tc.Law("value", "uniform", 0.1), tc.Bound("value", 0.9, probability=0.8):
        assert "Draw all random numbers from `rng`" in judged(seeded, ONE, claim).reason


@pytest.mark.parametrize("sizes", [[1e2, 1e3], np.logspace(2, 3, 2)])
def test_sizes_typed_as_floats_stop_the_run_with_one_line(sizes):
    with pytest.raises(tc.InputError, match=r"^[^\n]*grid\.n: .*write integers[^\n]*$"):
        judged(lambda n, rng: rng.normal(size=n).mean() ** 2, {"n": sizes}, tc.Rate("value", "1 / n"))
    assert (
        judged(lambda n, rng: isinstance(n, float), {"n": sizes}, tc.Bound("value", 1, side="lower")).verdict == "holds"
    )


def test_assert_rate_names_such_sizes_too():
    with pytest.raises(tc.InputError, match="write integers"):
        assert_rate(lambda n, rng: rng.normal(size=n).mean() ** 2, [1e1, 1e2], exponent=-1)


def test_a_verdict_names_its_worst_cell():
    finding = judged(lambda k, rng: rng.random() + (k == 3), {"k": [1, 3, 5]}, mean_at_most(1))
    assert (finding.verdict, finding.worst_cell) == ("violated", {"k": 3})
    assert "k = 3" in finding.measured
