"""The search finds narrow failures, and raises no false alarms from the winner's luck."""

import numpy as np
import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.config.ranges import Interval


def experiment(simulate, claim, **grid):
    return tc.Experiment(simulate=simulate, grid=grid, claims=[claim], replicates=16)


def bump(n, signal, rng):
    """Above 1 on about 1% of the ranges below."""
    height = np.exp(-((np.log(n / 400) / 0.6) ** 2) - ((signal - 2.9) / 0.45) ** 2)
    return 0.5 + 0.7 * height + 0.1 * rng.normal()


@pytest.mark.parametrize("seed", range(2))
def test_a_narrow_failure_is_found(seed):
    claim = tc.Bound("value", 1, statistic="mean")
    found = tc.falsify(
        experiment(bump, claim, n=[100], signal=[1.0]), {"n": (30, 3000), "signal": (0.0, 4.0)}, seed=seed, jobs=1
    )
    assert found.verdict == "violated"
    assert type(found.cell["n"]) is int
    assert found.cell["signal"] == pytest.approx(2.9, abs=0.25)
    truth = np.mean([bump(**found.cell, rng=np.random.default_rng(each)) for each in range(2000)])
    assert abs(found.ratio - truth) < 4 * found.stderr < 0.15
    assert len(found.searched) <= 200


def test_the_luck_of_the_winner_is_not_reported():
    flat = experiment(lambda a, rng: 0.9 + rng.normal(), tc.Bound("value", 1, statistic="mean"), a=[0.5])
    found = [tc.falsify(flat, {"a": (0.0, 1.0)}, budget=20, seed=seed, jobs=1) for seed in range(6)]
    assert all(each.searched.ratio.max() > 1.1 for each in found)
    assert "violated" not in {each.verdict for each in found}
    assert np.mean([each.ratio for each in found]) == pytest.approx(0.9, abs=0.12)


def test_a_rate_is_confirmed_along_its_first_axis():
    def error(n, a, rng):
        return abs(rng.normal()) * n ** (-0.2 if a > 0.8 else -0.5)

    rate = experiment(error, tc.Rate("value", "1 / sqrt(n)", side="upper"), n=[10, 100], a=[0.0])
    found = tc.falsify(rate, {"n": (10, 10_000), "a": (0.0, 1.0)}, budget=40, jobs=1)
    assert found.cell["a"] > 0.8
    assert found.verdict == "violated"


def test_labels_are_searched_and_cells_that_raise_are_counted():
    def level(a, kind, rng):
        if a < 0.3:
            raise ValueError("too small")
        return a * {"low": 0.5, "high": 0.8}[kind]

    found = tc.falsify(
        experiment(level, tc.Bound("value", 1), a=[0.5], kind=["low", "high"]), {"a": (0.0, 1.0)}, budget=40, jobs=1
    )
    assert (found.cell["kind"], found.verdict) == ("high", "inconclusive")
    assert "too small" in found.finding.reason
    assert found.searched.ratio.isna().equals(found.searched.a < 0.3)


@pytest.mark.parametrize(
    ("simulate", "claim"),
    [
        (lambda n, a, rng: 2 if a < 0.7 else -1, tc.Bound("value", 1, side="lower")),
        (lambda n, a, rng: 0.5, tc.Bound("value", "1 - 2 * (a > 0.7)")),
        (lambda n, a, rng: n ** -(1.0 + (a > 0.8)), tc.Rate("value", "1 / n", side="lower", along="n")),
        (lambda n, a, rng: n ** -(1.0 + (a > 0.8)), tc.Rate("value", "1 / n", along="n")),
        (
            lambda n, a, rng: {"x": 1 / n, "y": 1 if a > 0.8 else 1 / n},
            tc.Rate(["x", "y"], "1 / n", "upper", along="n"),
        ),
    ],
)
def test_a_failure_is_found_on_either_side_and_where_there_is_no_ratio(simulate, claim):
    found = tc.falsify(experiment(simulate, claim, n=[10, 100], a=[0.5]), {"a": (0.0, 1.0)}, budget=20, jobs=1)
    assert (found.verdict, found.cell["a"] > 0.7) == ("violated", True)


def test_a_rate_is_confirmed_in_the_corner_of_its_region():
    claim = tc.Rate("value", "p / n", side="upper", where="p <= n")
    base = experiment(lambda n, p, rng: p**2 / n, claim, n=[10, 100], p=[2])
    assert tc.falsify(base, {"n": (10, 1000), "p": (2, 1000)}, budget=40, jobs=1).verdict == "violated"


def test_the_printed_file_repeats_the_confirmation(small_file, tmp_path):
    options = ["--claim", "fisher-theorem", "--budget", "20", "--jobs", "1"]
    ranges = ["--range", "n=300:3000", "--range", "p=2:4", "--range", "model.offset=-2.0:0.0"]
    small_file.write_text(small_file.read_text().replace("replicates = 128", "replicates = 16"))
    result = CliRunner().invoke(main, ["falsify", str(small_file), *ranges, *options])
    assert result.exit_code == 0, result.output
    (tmp_path / "worst.toml").write_text(result.stdout)
    again = tc.run(tmp_path / "worst.toml", jobs=1).verdicts.iloc[0]
    printed = float(result.stdout.split("statistic/bound is ")[1].split()[0])
    assert again.constant == pytest.approx(printed, rel=0.05)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [({}, "two ends"), ({"n": (5, 5)}, "lower and a higher"), ({"n": (1, np.inf)}, "lower"), ({"m": (1, 9)}, "m")],
)
def test_bad_ranges_are_refused(ranges, message):
    with pytest.raises(tc.InputError, match=message):
        tc.falsify(experiment(bump, tc.Bound("value", 1), n=[100], signal=[1.0]), ranges, jobs=1)


def test_wide_positive_ranges_are_searched_in_logarithms():
    assert Interval(10, 1000, whole=True).at(0.5) == 100
    assert Interval(0.0, 1000.0, whole=False).at(0.5) == 500
    assert [Interval(2, 8, whole=True).at(end) for end in (0, 1)] == [2, 8]
