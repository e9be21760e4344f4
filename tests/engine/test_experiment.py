import numpy as np
import pytest

import theorycheck as tc
from theorycheck.engine.run.blocks import Block
from theorycheck.theories.catalogue import CLAIMS

MISTAKES = [
    ('family = "poisson"', 'famly = "poisson"', "model.famly: unknown key"),
    ('family = "poisson"', 'family = "possion"', "model.family: unknown family 'possion'; did you mean 'poisson'?"),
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
    ("truth = [0.0]", "truth = [900]", "model.truth: at n = "),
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
    ('kind = "ridge"', 'kind = "flat"\nmean = 3', "prior.mean: has no meaning"),
    ('kind = "ridge"', 'kind = "smoothness"\nsmoothness = 900', "prior: at n = "),
    ("p = [4, 8]", "p = [4, 100_000]", "grid.p: 100,000 columns are too many"),
    ("p = [4, 8]", "p = [4, 8]\nc = [0.5]", "grid.p: has no meaning"),
    ("p = [4, 8]", "c = [0.1, 0.101]", "grid.c: two powers"),
    ("p = [4, 8]", "c = [0.25]\nmax_p = 40", "grid.max_p: leaves too few"),
    ('"fisher", "g', '"fisher", "wilks-law", "g', "grid.c: needs 1 or more"),
    ('"fisher", "g', '"fisher", "random-search", "g', "model: has no meaning for the claim 'random-search'"),
    ("rows = 256", "rows = 256\ntail_degrees = 3", "model.tail_degrees: at n = "),
    ("[grid]", "[options.score-deviation]\nexact = true\n[grid]", "claims: score-deviation: at n = "),
    ("description", "user_claims = 3\ndescription", "user_claims: unknown key"),
    ("description", f"deep = {'[' * 5000}{']' * 5000}\ndescription", "is nested too deeply"),
    ("rows = 256", f"rows = {'9' * 5000}", "has a number with too many digits"),
    ("rows = 256", f"rows = 0x{'f' * 5000}", "has a number with too"),
    ("draws = 400", "draws = 400\n[profiles.full]\nreplicates = 8\ngrid = 3", "profiles.full.grid: must be a table"),
    ("p = [4, 8]", "p = [4, 8]\nsignal = [1, 2]", "grid.signal: is no setting"),
    ("p = [4, 8]", 'p = [4, 8]\n"prior.precison" = [1, 2]', "prior.precison: unknown key"),
    ("p = [4, 8]", "p = [4, 8]\nprior.precision = [1, -2]", "prior.precision: input should be greater than 0"),
    ("p = [4, 8]", 'p = "n / 3"', "grid.p: must be whole numbers"),
    ("[grid]", "[grid", "is not valid TOML"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[message for *_, message in MISTAKES])
def test_a_mistake_names_the_file_and_key_before_any_work(small_file, tmp_path, monkeypatch, old, new, message):
    small_file.write_text(small_file.read_text().replace(old, new))
    monkeypatch.setattr(Block, "run", lambda block, experiment: pytest.fail("work was started"))
    with pytest.raises(tc.InputError) as raised:
        tc.run(small_file, jobs=1, out=tmp_path / "out")
    assert str(raised.value).startswith(f"{small_file}: {message}")
    assert "\n" not in str(raised.value)
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_the_same(small, small_file):
    small_file.write_bytes(small_file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert tc.load_experiment(small_file).model_dump() == small.model_dump()


def test_the_shipped_experiments_cover_every_claim_and_every_control_must_fail():
    experiments = [tc.load_experiment(name) for name in tc.shipped_experiments()]
    assert {claim for each in experiments if "quick" in each.profiles for claim in each.claims} >= set(CLAIMS)
    for each in experiments:
        assert "inconclusive" not in each.expect.values()
        if each.breaks:
            assert each.expect == dict.fromkeys(each.claims, "violated")


def test_a_changed_experiment_expects_no_verdict_and_is_checked(small):
    changed = small.replace(n=2 ** np.arange(12, 15), family="binomial", replicates=64)
    assert (changed.grid["n"], changed.model.family) == ([4096, 8192, 16384], "binomial")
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
    np.testing.assert_allclose(
        np.diag(small.replace(p=[2], prior=prior).prior.build(100, 2).sized(2).precision), diagonal
    )


def test_a_profile_may_have_its_own_grid_and_replace_changes_both():
    experiment = tc.load_experiment("dimension-free")
    assert (experiment.grid_of("quick").values("p")[-1], experiment.grid_of("full").values("p")[-1]) == (512, 20_000)
    changed = experiment.replace(p=[8, 16])
    assert changed.grid_of("quick").values("p") == changed.grid_of("full").values("p") == [8, 16]


def test_paths_have_p_equal_to_a_power_of_n(small):
    grid = small.replace(grid={"n": [64, 4096], "c": [0.5, 1 / 3]}).grid_of("quick")
    assert [tuple(cell.values()) for cell in grid.cells] == [
        (64, 4, 1 / 3),
        (64, 8, 0.5),
        (4096, 16, 1 / 3),
        (4096, 64, 0.5),
    ]


def test_too_many_blocks_are_refused_at_once(small):
    with pytest.raises(tc.InputError, match="block_size: gives 4,000,000 blocks"):
        tc.run(small.replace(replicates=10**6, block_size=1, claims=["fisher"]))
