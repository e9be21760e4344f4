import json
import math

import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main


@pytest.fixture
def verdicts_of(tmp_path):
    def write(study, name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "verdicts.json").write_text(json.dumps({"format_version": 3, "verdicts": study.records}))
        return str(tmp_path / name)

    return write


def test_another_seed_moves_nothing(small, verdicts_of):
    # This study is too small to expect a verdict: one of these seeds is inconclusive.
    first, *others = (verdicts_of(tc.run(small.replace(), seed=seed, jobs=1), f"seed{seed}") for seed in range(6))
    for other in others:
        assert CliRunner().invoke(main, ["compare", first, other]).exit_code == 0


def test_a_moved_exponent_is_listed_though_the_verdict_stands(small, stored, verdicts_of):
    without_skew = verdicts_of(tc.run(small.replace(family="binomial"), jobs=1), "new")
    changes = tc.compare(stored[1], without_skew)
    assert ["gaussian-all-sets", "exponent n"] in changes[["claim", "what"]].to_numpy().tolist()
    result = CliRunner().invoke(main, ["compare", str(stored[1]), without_skew])
    assert result.exit_code == 1
    assert "exponent n" in result.stdout


@pytest.mark.parametrize(
    ("change", "status"), [(lambda x, u: x, 0), (lambda x, u: 50 * x, 1), (lambda x, u: x if u > 0.3 else -math.inf, 1)]
)
def test_a_level_that_is_tiny_and_negative_or_turns_infinite_has_moved(change, status, verdicts_of):
    def study(change, seed):
        def simulate(n, rng):
            return change(rng.normal(-1e-7, 1e-8), rng.random())

        claims = [tc.Bound("value", 1, statistic="mean")]
        return tc.run(
            tc.Experiment(simulate=simulate, grid={"n": [1]}, claims=claims, replicates=200), seed=seed, jobs=1
        )

    folders = verdicts_of(study(lambda x, u: x, 0), "old"), verdicts_of(study(change, 1), "new")
    assert CliRunner().invoke(main, ["compare", *folders]).exit_code == status


def test_a_changed_or_vanished_verdict_is_listed_and_a_new_one_is_not(small, stored, verdicts_of):
    new = verdicts_of(
        tc.run(small.replace(first_row_repeats=2, design="groups", rows=None, claims=["fisher", "wilks"]), jobs=1),
        "new",
    )
    verdicts = tc.compare(stored[1], new).query("what == 'verdict'")
    assert dict(zip(verdicts.claim, verdicts.new, strict=True)) == {
        "score-deviation": "absent",
        "fisher": "violated",
        "gaussian-all-sets": "absent",
    }


def test_a_folder_without_verdicts_is_bad_input(stored, tmp_path):
    assert CliRunner().invoke(main, ["compare", str(stored[1]), str(tmp_path)]).exit_code == 2


def test_errors_that_grow_at_the_same_rates_have_moved(small, verdicts_of):
    experiment = small.replace(claims=["fisher", "wilks"], overdispersion=1)
    old, new = (verdicts_of(tc.run(experiment.replace(overdispersion=k), jobs=1), f"k{k}") for k in (1, 9))
    changes = tc.compare(old, new)
    assert set(changes.claim) == {"fisher", "wilks"}
    assert changes.what.str.contains("at n = 1,048,576, p = 4").any()
    assert CliRunner().invoke(main, ["compare", old, new]).exit_code == 1
