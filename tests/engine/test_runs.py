import json
import shutil

import filelock
import pandas as pd
import pytest

import theorycheck as tc


def test_results_are_identical_for_any_number_of_workers(small, stored):
    study, parallel = stored[0], tc.run(small, jobs=2)
    assert parallel.records == study.records
    pd.testing.assert_frame_equal(parallel.table("fisher"), study.table("fisher"), check_exact=True)


def test_a_cells_replicates_depend_on_no_other_cell_or_claim(small, stored):
    def one_cell(study):
        return study.table("gaussian-all-sets").query("n == 1_048_576 and p == 8").tv.to_list()

    others_changed = small.replace(n=[4096, 1_048_576], p=[8], claims=["posterior-mean", "gaussian-all-sets"])
    assert one_cell(tc.run(others_changed, jobs=1)) == one_cell(stored[0])
    assert not set(one_cell(tc.run(others_changed, jobs=1, seed=1))) & set(one_cell(stored[0]))


def test_no_two_blocks_share_a_design_or_data(stored):
    assert stored[0].table("conditions").tau_low.is_unique
    assert stored[0].table("fisher").remainder.is_unique


def test_stored_results_give_the_same_study(stored):
    study, folder = stored
    loaded = tc.load_results(folder)
    assert loaded.records == study.records == json.loads((folder / "verdicts.json").read_text())["verdicts"]
    for name in ("conditions", *study.claims):
        pd.testing.assert_frame_equal(loaded.table(name), study.table(name), check_exact=True)


def test_tables_are_tidy_and_carry_their_provenance(stored):
    (manifest_path,) = stored[1].glob("results/*/manifest.json")
    manifest, table = json.loads(manifest_path.read_text()), pd.read_csv(manifest_path.with_name("fisher.csv"))
    assert list(table) == ["n", "p", "block", "replicate", "status", "remainder", "scale"]
    assert len(table) == 4 * 128
    assert (manifest["format_version"], manifest["seed"], manifest["profile"]) == (4, 0, "quick")
    assert {"theorycheck", "numpy", "source_sha256", "finished"} <= set(manifest["provenance"])


def test_verdicts_have_the_documented_shape(stored):
    score, fisher, _ = stored[0].records
    assert (score["expected"], fisher["expected"], fisher["experiment"]) == (None, "holds", "small")
    assert "exponents" not in score
    assert all(each["low"] < each["estimate"] < each["high"] for each in map(fisher["exponents"].get, ["n", "p_G"]))


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored[1], tmp_path / "copy")


def test_another_run_keeps_the_earlier_results_and_the_users_files(small, stored, folder):
    (earlier,) = folder.glob("results/small-*")
    (folder / "figures/mine.png").write_text("mine")
    (folder / "figures/fisher.csv").write_text("edited")
    tc.run(small.replace(claims=["score-deviation"]), seed=1, jobs=1, out=folder)
    assert tc.load_results(earlier).records == stored[0].records
    assert tc.load_results(folder).claims == ["score-deviation"]
    left = {path.name for path in (folder / "figures").iterdir() if path.stem != "score-deviation"}
    assert left == {"mine.png", "fisher.csv"}


@pytest.mark.parametrize("name", ["report.md", "verdicts.json", "figures/fisher.pdf", "results/index.json"])
def test_a_run_overwrites_neither_a_strangers_file_nor_an_edited_one(small, folder, tmp_path, name):
    edited = [] if name.startswith("results/") else [(folder, "has been edited")]  # there it is damaged, and set aside
    for out, reason in [(tmp_path / "new", "is not theorycheck's"), *edited]:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("precious")
        before = set(out.rglob("*"))
        with pytest.raises(tc.InputError, match=reason):
            tc.run(small, seed=5, jobs=1, out=out)
        assert (out / name).read_text() == "precious"
        assert set(out.rglob("*")) == before


@pytest.mark.parametrize("kept", [0.5, 0.9999])
def test_a_table_cut_short_is_refused(folder, kept):
    (path,) = folder.glob("results/*/fisher.csv")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(tc.InputError, match=r"fisher\.csv"):
        tc.load_results(folder)


def test_a_later_format_is_refused(folder):
    (folder / "results/index.json").write_text('{"format_version": 99}')
    with pytest.raises(tc.InputError, match="format version 99"):
        tc.load_results(folder)


def test_a_singular_random_design_fails_its_block_and_is_not_redrawn(small):
    study = tc.run(small.replace(rows=5, p=[4], prior={"kind": "flat"}, replicates=256), seed=1, jobs=1)
    statuses = study.table("fisher").status
    assert len(statuses) == 512
    assert 0 < statuses.str.contains("collinear").sum() < 512
    assert set(study.verdicts.verdict) == {"inconclusive"}


def test_the_real_responses_are_measured():
    experiment = tc.load_experiment("randhie").replace(claims=["score-deviation"], n=[20_190], replicates=16)
    observed = tc.run(experiment, jobs=1).table("observed").iloc[0]
    assert (observed.n, observed.reliable) == (20_190, True)
    # The leading terms: a Gaussian shifted by s is at distance s/√(2π), and skew adds little to that here.
    assert observed.tv == pytest.approx(observed.mean_shift / 2.5066, rel=0.25)
    assert observed.pearson_dispersion > 2


def test_a_table_with_one_wrong_digit_is_refused(folder):
    (table,) = folder.glob("results/*/fisher.csv")
    table.write_bytes(table.read_bytes().replace(b"\n", b"\r\n"))
    tc.load_results(folder)
    table.write_bytes(table.read_bytes().replace(b"e-0", b"e+0", 1))
    with pytest.raises(tc.InputError, match="has changed since it was written"):
        tc.load_results(folder)


@pytest.mark.parametrize("pattern", ["results/**/*.*", "**/*.*"])
def test_the_same_run_mends_damaged_files_and_keeps_them(small, stored, folder, pattern):
    halves = {path: path.read_bytes()[: path.stat().st_size // 2] for path in folder.glob(pattern)}
    for path, half in halves.items():
        path.write_bytes(half)
    tc.run(small, jobs=1, out=folder)
    assert tc.load_results(folder).records == stored[0].records
    (kept,) = folder.glob("results/*/fisher.csv.damaged-*")
    assert kept.read_bytes() == halves[kept.with_suffix("")]


def test_another_experiment_joins_the_report_and_displaces_nothing(small, stored, folder):
    before = {path: path.read_bytes() for path in folder.glob("figures/*")}
    study = tc.run(small.replace(name="other", claims=["wilks"], replicates=16), jobs=1, out=folder)
    assert list(study.verdicts.experiment) == ["other"]
    assert all(path.exists() for path in before)
    assert list(tc.load_results(folder).verdicts.experiment.unique()) == ["small", "other"]
    assert all(f"of {name}" in (folder / "appendix.md").read_text(encoding="utf-8") for name in ("small", "other"))
    assert tc.compare(stored[1], folder).empty


def test_a_lock_that_outlives_its_process_says_how_to_go_on(small, folder, monkeypatch):
    monkeypatch.setattr("theorycheck.engine.store.folder.FileLock", filelock.SoftFileLock)
    (folder / ".theorycheck-lock").touch()
    with pytest.raises(tc.InputError, match=r"If none is running, delete .*\.theorycheck-lock"):
        tc.run(small, jobs=1, out=folder)
