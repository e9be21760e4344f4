"""Results stored by a release must open in every later one. Never regenerate these folders: add a new one."""

from pathlib import Path

import pytest

import theorycheck as tc


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format_*")), ids=lambda folder: folder.name)
def test_stored_results_give_their_stored_verdicts(folder, tmp_path):
    study = tc.load_results(folder)
    tc.write_report(study, tmp_path, format="png", jobs=1)
    assert len(study.table("fisher")) == 48
    assert tc.compare(folder, tmp_path).empty
    assert set(study.verdicts.verdict) == {"holds"}
