import errno
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.run import provenance
from theorycheck.engine.store import records
from theorycheck.reporting import report


@pytest.fixture
def tiny(small):
    """Two cells of 8 blocks. On a fixed design they share their conditions, which take most of the time."""
    claims = ["score-deviation", "fisher"]
    return small.replace(claims=claims, design="cosine", rows=32, p=[4], block_size=4, replicates=32)


def checkpoint_count(out):
    return sum(path.read_bytes().count(b"\n") for path in out.glob("checkpoints/*"))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_an_interrupted_run_goes_on_from_where_it_was(own_file, tmp_path, processes, computed, assert_identical, how):
    out = tmp_path / "out"
    first = processes.theorycheck("run", own_file, "--out", out, "--jobs", 2)
    processes.until(lambda: checkpoint_count(out) == 8 and len(processes.waiting()) == 2)

    (out / "results/index.json").write_text('{"format_version": 2, "runs": []}')
    for line in (["run", str(own_file), "--out", str(out)], ["report", str(out)]):
        refused = CliRunner().invoke(main, line)
        assert (refused.exit_code, "another theorycheck is writing" in refused.stderr) == (2, True)
    (out / "results/index.json").unlink()

    if how == "Ctrl-C":
        os.killpg(first.pid, signal.SIGINT)
        message = first.communicate()[1]
        assert (first.returncode, re.sub(r"Done \d+ of .*\n", "", message)) == (
            130,
            "The finished blocks are kept: the same command goes on from there.\n",
        )
    else:
        first.kill()
        first.wait()
    processes.until(lambda: all(map(has_ended, processes.waiting())))
    with pytest.raises(tc.InputError, match="has not finished"):
        tc.load_results(out)

    resumed = tc.run(own_file, jobs=1, out=out)
    assert [block.cell["n"] for block in computed] == [2**20] + [2**40] * 8  # the first is the check of what was saved
    assert_identical(resumed, tc.run(own_file, jobs=1))
    assert_identical(resumed, tc.load_results(out))


class FullDisk:
    """Stands in for a file of which only the first half can be written."""

    def __init__(self, file):
        self.file = file

    def __getattr__(self, name):
        return getattr(self.file, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.file.close()

    def write(self, content):
        self.file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("name", "writes", "left"), [(".blocks", 5, 11), ("theorycheck-files", 0, 0), ("fisher.csv", 0, 0), (".html", 0, 0)]
)
def test_a_full_disk_loses_nothing(tiny, stored, tmp_path, monkeypatch, computed, assert_identical, name, writes, left):
    out = shutil.copytree(stored[1], tmp_path / "out")
    earlier = {
        path: path.read_bytes() for path in [*out.glob("results/*/*"), *out.glob("[rvf]*.*"), *out.glob("fig*/*")]
    }
    opened, open_file = [], Path.open
    monkeypatch.setattr(report, "render", lambda chart, style: (dict.fromkeys(style.formats, b"a figure"), set()))

    def open_on_a_full_disk(path, mode="r", *arguments, **options):
        file = open_file(path, mode, *arguments, **options)
        if name in path.name and mode in {"wb", "ab"}:
            opened.append(path)
        return FullDisk(file) if len(opened) > writes and mode in {"wb", "ab"} else file

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_on_a_full_disk)
        with pytest.raises(tc.InputError, match=rf"cannot write .*{name}.*: No space left on device; nothing is lost"):
            tc.run(tiny, jobs=1, out=out)
    assert earlier == {path: path.read_bytes() for path in earlier}
    assert not list(out.rglob("*draft"))

    computed.clear()
    tc.run(tiny, jobs=1, out=out)
    assert len(computed) == left
    assert_identical(tc.load_results(out), tc.run(tiny, jobs=1))


def change_a_digit(content):
    place = content.index(b'"scale":[') + 12
    return content[:place] + (b"1" if content[place:].startswith(b"0") else b"0") + content[place + 1 :]


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda content: b"\n".join(content.split(b"\n")[:9])[:-300], 9),
        (lambda content: content[:-1], 1),
        (change_a_digit, 1),
        (lambda content: content.replace(b"block=3", b"block=2", 1), 1),
        (lambda content: b"\xff\x00 \n" * 100, 16),
    ],
    ids=["cut in half", "last byte", "one digit", "key", "rubbish"],
)
def test_a_damaged_checkpoint_is_computed_again_once(tiny, tmp_path, computed, assert_identical, damage, lost):
    unbroken = tc.run(tiny, jobs=1, out=tmp_path)
    (path,) = tmp_path.glob("checkpoints/*")
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        assert_identical(tc.run(tiny, jobs=1, out=tmp_path), unbroken)
        assert len(computed) == 16 + lost


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ({}, {"replicates": 48}, 8),
        ({"replicates": 34}, {"replicates": 40}, 4),  # the short last block is filled up
        ({"block_size": 32}, {"replicates": 60}, 14),  # the size is lowered, to 4 both times
        ({"block_size": 32}, {"replicates": 64}, 16),  # to 4 and then to 8, which are other blocks
        ({}, {"p": [4, 6]}, 16),
        ({}, {"description": "Other words.", "expect": "holds", "breaks": "nothing"}, 0),
        ({}, {"draws": 402}, 16),
        ({}, {"x": 2}, 16),
        ({}, {"truth": [0.1]}, 16),
        ({}, {"prior": {"kind": "ridge", "precision": 2}}, 16),
        ({}, {"options": {"score-deviation": {"levels": [1, 2]}}}, 16),
        ({}, {"name": "small!"}, 16),  # the same file names
    ],
    ids=str,
)
def test_a_changed_experiment_computes_what_is_new(tiny, tmp_path, computed, assert_identical, before, after, new):
    first = tc.run(tiny.replace(**before), jobs=1, out=tmp_path)
    (its_folder,) = tmp_path.glob("results/*/manifest.json")
    computed.clear()
    changed = tiny.replace(**before | after)
    second = tc.run(changed, jobs=1, out=tmp_path)
    assert len(computed) == new
    assert_identical(second, tc.run(changed, jobs=1))
    assert_identical(tc.load_results(its_folder.parent), first)


@pytest.mark.usefixtures("no_report")
def test_another_seed_or_library_reuses_nothing_even_under_the_same_file_name(tiny, tmp_path, monkeypatch, computed):
    tc.run(tiny, jobs=1, out=tmp_path)
    (first,) = tmp_path.glob("checkpoints/*")
    tc.run(tiny, jobs=1, seed=1, out=tmp_path)
    (second,) = set(tmp_path.glob("checkpoints/*")) - {first}
    shutil.copy(first, second)
    tc.run(tiny, jobs=1, seed=1, out=tmp_path)
    upgraded = provenance.software() | {"numpy": "99"}
    monkeypatch.setattr(provenance, "software", lambda: upgraded)
    tc.run(tiny, jobs=1, out=tmp_path)
    monkeypatch.setattr(type(tiny.model), "extra", ("some-extra", "joblib"))
    assert "joblib" in tc.run(tiny, jobs=1, out=tmp_path).runs[0].provenance
    assert len(computed) == 5 * 16
    assert len(list(tmp_path.glob("results/*/fisher.csv"))) == 4


@pytest.mark.usefixtures("no_report")
def test_a_users_code_counts_by_its_contents_and_not_its_place(own_file, tmp_path, computed):
    first = tc.run(own_file, jobs=1, out=tmp_path / "out")
    moved = shutil.copytree(own_file.parent, tmp_path / "moved") / own_file.name
    tc.run(moved, jobs=1, out=tmp_path / "out")
    assert len(computed) == 16 + 2
    moved.with_name("mine_sizes.py").write_text("ROWS = 64\n")
    assert tc.run(moved, jobs=1, out=tmp_path / "out").records != first.records
    assert (len(computed), len(list(tmp_path.glob("out/results/*/manifest.json")))) == (34, 2)


def test_a_block_made_while_the_users_code_was_edited_is_not_kept(own_file, tmp_path, monkeypatch):
    monkeypatch.setenv("EDIT", "1")
    with pytest.raises(tc.InputError, match="has been edited since the run began"):
        tc.run(own_file, jobs=1, out=tmp_path / "out")
    assert checkpoint_count(tmp_path / "out") == 3


@pytest.mark.usefixtures("no_report")
def test_stored_results_find_the_users_claim_from_another_folder(own_file, tmp_path, monkeypatch):
    monkeypatch.chdir(own_file.parent)
    study = tc.run(own_file.name, jobs=1, out=tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    assert tc.load_results("out").records == study.records


def test_records_give_back_every_number_and_type(monkeypatch):
    floats = [0.1 + 0.2, 5e-324, -0.0, np.inf, -np.inf, 1.0]
    measured = pd.DataFrame({"n": 2**50 + 1, "status": 'a\n"β"', "x": floats, "count": range(6)})
    failed = pd.DataFrame({"n": [1], "status": "failed"})
    monkeypatch.setattr(records, "BLOCKS_AT_ONCE", 2)
    for tables in ([measured], [failed, failed, measured, failed, measured]):
        written = [records.to_record({"table": table}) for table in tables]
        assert not any(b"\n" in record for record in written)
        expected = pd.concat(tables, ignore_index=True)
        pd.testing.assert_frame_equal(records.from_records(written)["table"], expected, check_exact=True)
