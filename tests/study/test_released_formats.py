"""Results stored by a release must open in every later one. Never regenerate these folders: add a new one."""

import json
from pathlib import Path

import pandas as pd
import pytest

import theorycheck as tc
from theorycheck.study.migrations import migrate

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format_*")), ids=lambda folder: folder.name)
def test_stored_results_give_their_stored_verdicts(folder, tmp_path):
    study = tc.load_results(folder)
    tc.write_report(study, tmp_path, format="png", jobs=1)
    assert len(study.table("fisher")) == 48
    assert tc.compare(folder, tmp_path).empty
    assert set(study.verdicts.verdict) == {"holds"}


def test_version_1_opens_whole_and_gains_the_rounding_of_its_remainders():
    (run,) = tc.load_results(FORMAT_1).runs
    on_disk = {path.stem: pd.read_csv(path) for path in FORMAT_1.glob("results/*/*.csv")}
    on_disk["conditions"]["remainder_rounding"] = 0.0
    assert run.tables.keys() == on_disk.keys()
    for name, table in on_disk.items():
        pd.testing.assert_frame_equal(run.tables[name], table, check_exact=True)


def test_a_run_without_a_model_gains_no_condition():
    (run,) = tc.run(tc.load_experiment("reinforce-variance").replace(replicates=8), jobs=1).runs
    assert "remainder_rounding" not in migrate(run, 1).tables["conditions"]


def test_versions_compare_either_way(tmp_path):
    verdicts = json.loads((FORMAT_1 / "verdicts.json").read_text()) | {"format_version": 2}
    verdicts["verdicts"][0]["verdict"] = "violated"
    (tmp_path / "verdicts.json").write_text(json.dumps(verdicts))
    assert tc.compare(FORMAT_1, tmp_path).new.to_list() == ["violated"]
    assert tc.compare(tmp_path, FORMAT_1).new.to_list() == ["holds"]
