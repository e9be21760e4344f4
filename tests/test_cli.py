import json
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.run.blocks import Block
from theorycheck.theories.bayes.sections.regression import RegressionSection


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line)


def test_every_listed_experiment_can_be_shown_saved_and_loaded(invoke, tmp_path):
    listing = invoke("list").stdout
    for name in tc.shipped_experiments():
        assert name in listing
        (tmp_path / f"{name}.toml").write_bytes(invoke(f"show {name}").stdout_bytes)
        assert tc.load_experiment(f"{name}.toml").model_dump() == tc.load_experiment(name).model_dump()


def test_run_then_report_without_simulating(invoke, small_file, tmp_path, monkeypatch):
    result = invoke("run small.toml --jobs 1 --seed 3")
    assert result.exit_code == 0
    assert "fisher" in result.stdout
    monkeypatch.delattr(Block, "run")
    assert invoke("report theorycheck-output --format svg --width 3.3in --out paper --jobs 1").exit_code == 0
    assert (tmp_path / "paper/figures/fisher.svg").exists()


def test_an_unexpected_verdict_exits_1_and_is_still_reported(invoke, small_file, tmp_path):
    small_file.write_text(small_file.read_text().replace('"holds"', '"violated"'))
    result = invoke("run small.toml --jobs 1 --out out")
    assert result.exit_code == 1
    assert "Unexpected: fisher is holds in small" in result.stdout
    assert json.loads((tmp_path / "out/verdicts.json").read_text())["verdicts"][1]["expected"] == "violated"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run logistc", "did you mean 'logistic'?"),
        ("run absent.toml", "absent.toml: No such file"),
        ("run small.toml small.toml", "two experiments"),
        ("run small.toml --out small.toml/below", "cannot make the folder"),
        ("show nothing", "choose from logistic"),
        ("replay .", "holds no results"),
        ("report .", "holds no results"),
    ],
)
def test_bad_input_exits_2_with_one_line(invoke, small_file, line, message):
    result = invoke(line)
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert message in result.stderr


def test_a_crash_exits_3(invoke, small_file, monkeypatch):
    monkeypatch.setattr(Block, "run", lambda block, experiment: 1 / 0)
    result = invoke("run small.toml --jobs 1")
    assert result.exit_code == 3
    assert "ZeroDivisionError" in result.stderr


def test_the_command_line_starts_without_numerical_libraries():
    check = "import sys, theorycheck.cli; sys.exit(bool({'numpy', 'pandas', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize("error", [MemoryError, BrokenExecutor])
def test_a_run_that_the_machine_stops_says_how_to_go_on(invoke, small_file, monkeypatch, error):
    monkeypatch.setattr(Block, "run", Mock(side_effect=error("the cause")))
    result = invoke("run small.toml --jobs 1")
    assert (result.exit_code, len(result.stderr.splitlines())) == (3, 2)
    assert "the cause" in result.stderr
    assert "the same command goes on" in result.stderr


@pytest.mark.parametrize("others", ["", "reinforce-variance"])
def test_an_experiment_whose_extra_is_missing_is_skipped(invoke, small_file, stored, tmp_path, monkeypatch, others):
    monkeypatch.setattr(RegressionSection, "extra", ("rare", "not_installed_anywhere"))
    reason = tc.load_experiment(small_file).missing_extra()
    for result in (invoke(f"run small.toml {others} --jobs 1 --out out"), invoke("report out --jobs 1")):
        assert (result.exit_code, f"Skipped small: {reason}" in result.stdout) == (0, True)
    for name in ("verdicts.json", "results/index.json"):
        assert json.loads((tmp_path / "out" / name).read_text())["skipped"] == {"small": reason}
    assert "**Skipped:** small. It needs the extra 'rare'" in (tmp_path / "out/report.md").read_text(encoding="utf-8")
    study = tc.load_results("out")
    assert (list(study.verdicts.experiment), reason in repr(study)) == (others.split(), True)
    assert set(tc.compare(stored[1], "out").new) == {"skipped"}
