"""Results stored by a release must open in every later one. Never regenerate these folders: add a new one."""

import json
import shutil
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

import theorycheck as tc
from theorycheck.engine.store.migrations import migrate_tables

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format_?")), ids=lambda folder: folder.name)
def test_stored_results_are_judged_again(folder, tmp_path):
    study = tc.load_results(folder)
    tc.write_report(study, tmp_path, format="png", jobs=1)
    assert len(study.table("fisher")) == 48
    assert tc.compare(folder, tmp_path).empty
    verdicts = study.verdicts.set_index("claim").verdict
    assert set(verdicts.drop("fisher")) == {"holds"}
    # Twelve replicates a cell cannot bound a 90% quantile.
    assert verdicts["fisher"] == "inconclusive"


def test_version_1_opens_whole_and_gains_the_rounding_of_its_remainders():
    (run,) = tc.load_results(FORMAT_1).runs
    on_disk = {path.stem: pd.read_csv(path) for path in FORMAT_1.glob("results/*/*.csv")}
    on_disk["conditions"]["remainder_rounding"] = 0.0
    assert run.tables.keys() == on_disk.keys()
    for name, table in on_disk.items():
        pd.testing.assert_frame_equal(run.tables[name], table, check_exact=True)


def test_a_run_without_a_model_gains_no_condition():
    (run,) = tc.run(tc.load_experiment("reinforce-variance").replace(replicates=8), jobs=1).runs
    assert "remainder_rounding" not in migrate_tables(run.tables, 1)["conditions"]


def test_versions_compare_either_way(tmp_path):
    verdicts = json.loads((FORMAT_1 / "verdicts.json").read_text()) | {"format_version": 2}
    verdicts["verdicts"][0]["verdict"] = "violated"
    (tmp_path / "verdicts.json").write_text(json.dumps(verdicts))
    assert tc.compare(FORMAT_1, tmp_path).new.to_list() == ["violated"]
    assert tc.compare(tmp_path, FORMAT_1).new.to_list() == ["holds"]


def test_version_1_keeps_the_blocks_that_it_had():
    (run,) = tc.load_results(FORMAT_1).runs
    assert run.experiment.block_sizes("quick") == list(
        run.tables["fisher"].query("n == n.max()").groupby("block").size()
    )


@pytest.mark.usefixtures("no_report")
def test_a_run_into_a_folder_of_version_1_leaves_its_results_whole(tmp_path):
    out = shutil.copytree(FORMAT_1, tmp_path / "out")
    (earlier,) = out.glob("results/stored-*")
    files = {path: path.read_bytes() for path in out.rglob("*.*")}
    # As version 1 wrote it.
    ledger = {path.relative_to(out).as_posix(): [sha256(content).hexdigest()] for path, content in files.items()}
    (out / ".theorycheck-files.json").write_text(json.dumps(ledger))
    before = tc.load_results(out)

    after = tc.run(before.runs[0].experiment, jobs=1, out=out)
    assert all(path.read_bytes() == files[path] for path in files if path.parent == earlier)
    assert tc.load_results(earlier).records == before.records
    assert tc.load_results(out).runs[0].provenance == after.runs[0].provenance != before.runs[0].provenance


@pytest.mark.parametrize(("name", "runs"), [("format_2_varied", 3), ("format_3_varied", 2)])
def test_a_version_opens_whole_with_a_users_code_and_with_no_model(name, runs):
    folder = FORMAT_1.with_name(name)
    study = tc.load_results(folder)
    stored = json.loads((folder / "verdicts.json").read_text())["verdicts"]
    assert [(each["claim"], each["verdict"]) for each in study.records] == [(e["claim"], e["verdict"]) for e in stored]
    assert len(study.runs) == runs
    for run in study.runs:
        for path in folder.glob(f"results/{run.experiment.name}-*/*.csv"):
            on_disk = pd.read_csv(path).replace("'=a", "=a")
            pd.testing.assert_frame_equal(run.tables[path.stem][list(on_disk)], on_disk, check_exact=True)


def test_version_2_gains_c_as_an_axis():
    study = tc.load_results(FORMAT_1.with_name("format_2_varied"))
    assert list(study.table("wilks-law"))[:5] == ["experiment", "n", "p", "c", "block"]


def test_the_levels_of_an_earlier_version_are_compared_too(tmp_path):
    (run,) = tc.load_results(FORMAT_1).runs
    larger = run.tables["gaussian-all-sets"].assign(tv=lambda table: 10 * table.tv)
    tc.write_report(tc.Study((replace(run, tables=run.tables | {"gaussian-all-sets": larger}),)), tmp_path, jobs=1)
    assert set(tc.compare(FORMAT_1, tmp_path).claim) == {"gaussian-all-sets"}
