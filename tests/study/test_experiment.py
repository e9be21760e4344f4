import numpy as np
import pytest

import theorycheck as tc
from theorycheck.claims.catalogue import CLAIMS
from theorycheck.study import runner

MISTAKES = [
    ('family = "poisson"', 'famly = "poisson"', "model.famly: unknown key"),
    ('family = "poisson"', 'family = "possion"', "model.family: input should be 'gaussian', 'binomial' or 'poisson'"),
    ('"fisher", "g', '"fischer", "g', "claims: unknown claim 'fischer'; did you mean 'fisher'?"),
    ('{ fisher = "holds" }', '{ wilks = "holds" }', "expect.wilks: is not among"),
    ('{ fisher = "holds" }', '"true"', "expect"),
    ("rows = 256", "rows = 0", "model.rows: input should be greater than or equal to 1"),
    ("rows = 256", "rows = true", "model.rows: "),
    ("rows = 256", "", "model.rows: a design of 67,108,864 rows"),
    ("rows = 256", "rows = 256\ncorrelation = 0.5", "model.correlation: has no meaning"),
    ("truth = [0.0]", "", "model.truth: is required"),
    ("truth = [0.0]", 'truth = ["a"]', "model.truth: "),
    ("truth = [0.0]", "truth = [nan]", "model.truth: "),
    ("truth = [0.0]", "truth = [0, 0, 0, 0, 0]", "model.truth: has 5 coefficients"),
    ("truth = [0.0]", "truth = [900]", "model.truth: at n = 1048576"),
    ('"poisson"', '"binomial"\noverdispersion = 1e4', "model.overdispersion: at n = "),
    ('256\ntruth = [0.0]\n\n[prior]\nkind = "ridge"', '6\ntruth = 0\n[prior]\nkind = "flat"', "prior.kind: at n = "),
    ('kind = "ridge"', 'kind = "smoothness"', "prior.smoothness: is required"),
    ('kind = "ridge"', 'kind = "matrix"\nmatrix = [[1, 2], [2, 1]]', "prior.matrix: a precision matrix must have no"),
    ('kind = "ridge"', 'kind = "matrix"\nmatrix = [[1, 0], [0, 1]]', "prior.matrix: has size 2"),
    ("p = [4, 8]", "p = [4, 4]", "grid.p: lists a value twice"),
    ("p = [4, 8]", "p = [4.5]", "grid.p: "),
    ("p = [4, 8]", "p = 4", "grid.p: input should be a list"),
    ("1_048_576, ", "", "grid.n: needs 2 or more values"),
    ("replicates = 128", "replicates = 2", "profiles.quick.replicates: "),
    ("profiles.quick", "profiles.full", "profiles.quick: is required"),
    ("profiles.quick", "profiles.fast", "profiles.fast: "),
    ("[grid]", "[options.fisher]\nspeed = 1\n[grid]", "options.fisher.speed: unknown key"),
    ("description", 'name = "=1+1"\ndescription', "name: '=1+1' must"),
    ("[grid]", "[grid", "is not valid TOML"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[message for *_, message in MISTAKES])
def test_a_mistake_names_the_file_and_key_before_any_work(small_file, tmp_path, monkeypatch, old, new, message):
    small_file.write_text(small_file.read_text().replace(old, new))
    monkeypatch.setattr(runner.Block, "run", lambda block: pytest.fail("work was started"))
    with pytest.raises(tc.InputError) as raised:
        tc.run(small_file, jobs=1, out=tmp_path / "out")
    assert str(raised.value).startswith(f"{small_file}: {message}")
    assert "\n" not in str(raised.value)
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_the_same(small, small_file):
    small_file.write_bytes(small_file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert tc.load_experiment(small_file).model_dump() == small.model_dump()


def test_the_shipped_experiments_cover_every_claim_and_expect_a_verdict():
    experiments = [tc.load_experiment(name) for name in tc.shipped_experiments()]
    assert {claim for each in experiments if "quick" in each.profiles for claim in each.claims} == set(CLAIMS)
    assert all(set(each.expect) == set(each.claims) for each in experiments)


def test_a_changed_experiment_expects_no_verdict_and_is_checked(small):
    changed = small.replace(n=2 ** np.arange(12, 15), family="binomial", replicates=64)
    assert (changed.grid.n, changed.model.family) == ((4096, 8192, 16384), "binomial")
    assert changed.profiles["quick"].replicates == 64
    assert small.expect
    assert not changed.expect
    with pytest.raises(tc.InputError, match="colour: unknown key"):
        small.replace(colour="red")


@pytest.mark.parametrize("replicates", [8, 9, 100, 256, 1000])
def test_blocks_hold_every_replicate_and_are_enough_for_an_error(small, replicates):
    sizes = small.replace(replicates=replicates).block_sizes("quick")
    assert sum(sizes) == replicates
    assert len(sizes) >= 8


@pytest.mark.parametrize(
    ("prior", "diagonal"),
    [
        ({"kind": "flat"}, [0, 0]),
        ({"kind": "ridge", "precision": 3}, [3, 3]),
        ({"kind": "smoothness", "smoothness": 1.5}, [1, 16]),
        ({"kind": "matrix", "matrix": [[2, 1], [1, 5]], "precision": 2}, [4, 10]),
    ],
)
def test_priors_have_the_documented_precision(small, prior, diagonal):
    np.testing.assert_allclose(np.diag(small.replace(p=[2], prior=prior).prior.build(2).sized(2).precision), diagonal)
