"""A plain function gets all that a shipped study has."""

import re
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.run import progress

FILE = """
simulate = "{}"
replicates = 16
[grid]
n = [10, 1000]
[[claims]]
kind = "rate"
column = "value"
formula = "1 / n"
expect = "holds"
"""


def mean_error(n, rule, rng):
    values = rng.normal(size=n)
    return {"error": (np.median(values) if rule == "median" else values.mean()) ** 2, "first": values[0]}


@pytest.fixture
def experiment():
    grid = {"n": [9, 99], "rule": ["mean", "median"]}
    claims = [
        tc.Rate("error", "1 / n", tolerance=0.3),
        tc.Bound("error", "99"),
        tc.Law("first", lambda: stats.norm(), 0.2),
    ]
    return tc.Experiment(simulate=mean_error, grid=grid, claims=claims, replicates=256)


def project(folder, files, reference="model:simulate"):
    for name, text in {"own.toml": FILE.format(reference), **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "own.toml"


def test_workers_and_stored_results_give_the_same_study_and_the_report_speaks_of_no_model(
    experiment, tmp_path, assert_identical
):
    study = tc.run(experiment, jobs=2, out=tmp_path)
    assert_identical(study, tc.run(experiment, jobs=1))
    assert_identical(study, tc.load_results(tmp_path))
    assert study.verdicts[["claim", "verdict"]].to_numpy().tolist() == [
        [c, "holds"] for c in ("error", "error-2", "first")
    ]
    assert list(study.table("error")) == ["experiment", "n", "rule", "block", "replicate", "status", "error", "first"]
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert not re.search("(?i)model|prior|premise|bayes|p_G", report)
    assert all((tmp_path / link).is_file() for link in re.findall(r"\((figures/.*?)\)", report))
    assert report.count(".png") == 3


def test_a_cell_keeps_its_numbers_on_another_grid(experiment):
    def errors(grid):
        return tc.run(experiment.replace(grid=grid), jobs=1).table("error").query("n == 9 and rule == 'mean'").error

    assert list(errors(experiment.grid)) == list(errors({"rule": ["mean"], "n": [5, 9]}))


def test_plot_takes_any_axes(experiment):
    study = tc.run(experiment, jobs=1)
    ax = tc.plot(study, "error", x="n", series="rule")
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["mean", "median"]
    expected = study.table("error").query("rule == 'median'").groupby("n").error.mean()
    np.testing.assert_allclose(ax.containers[1][0].get_xydata(), expected.reset_index())
    assert [each.get_text() for each in tc.plot(study, x="rule", series="n").get_xticklabels()] == ["mean", "median"]
    with pytest.raises(tc.InputError, match="did you mean 'rule'"):
        tc.plot(study, x="rules")


def test_a_users_text_stays_text(tmp_path):
    labels, columns = ["NA", "=1+1", "<b>x", "$p^$", "1", "'a`|"], ["a|b", "=2+2", "<i>$q^$"]
    claims = [tc.Rate(column, "1 / x") for column in columns]
    grid = {"x": [1, 10], "M": labels}
    experiment = tc.Experiment(
        simulate=lambda x, M, rng: dict.fromkeys(columns, 1 / x), grid=grid, claims=claims, replicates=8
    )
    study = tc.run(experiment, jobs=1, out=tmp_path)
    pd.testing.assert_frame_equal(tc.load_results(tmp_path).table("a-b"), study.table("a-b"))
    assert not re.search("<[bi]>", (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not any(re.search("(^|,)=", path.read_text(), re.M) for path in tmp_path.rglob("*.csv"))


def test_failed_replicates_are_counted_and_can_be_replayed(tmp_path):
    source = "def simulate(n, rng):\n    u = rng.random()\n    return float('nan') if u < 0.2 else 1 / (u < 0.8) / n\n"
    result = CliRunner().invoke(
        main, ["run", str(project(tmp_path, {"model.py": source})), "--out", str(tmp_path / "out")]
    )
    study = tc.load_results(tmp_path / "out")
    assert (result.exit_code, study.verdicts.verdict.item(), len(study.table("value"))) == (1, "inconclusive", 32)
    assert set(study.failures.status) == {"`value` is not a number", "raised `ZeroDivisionError: division by zero`"}
    (command,) = (line.split()[1:] for line in result.stdout.splitlines() if "theorycheck replay" in line)
    assert "ZeroDivisionError" in CliRunner().invoke(main, command).stderr


@pytest.mark.parametrize(
    ("simulate", "message"),
    [
        (lambda n, rng: {"eror": 1}, "unknown column 'error'; did you mean 'eror'"),
        (lambda n, rng: None, "must return a number or a dict of numbers"),
        (lambda n, rng: {"error": np.ones(2)}, "must return a number"),
        (lambda n, rng: {"error": 1, "n": n}, "cannot return the column 'n'"),
        (lambda n, p, rng: 1, "missing a required argument: 'p'"),
        (lambda n: 1, "must take the generator rng"),
        (lambda rng, m=1: 1, "grid.n: is used neither"),
        (3, "simulate: must be a function"),
    ],
)
def test_a_simulator_that_does_not_fit_is_refused(simulate, message):
    with pytest.raises(tc.InputError, match=message):
        tc.run(tc.Experiment(simulate=simulate, grid={"n": [1, 2]}, claims=[tc.Rate("error", 1)], replicates=8), jobs=1)


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("model", "name", "before", "after"),
    [
        ("K = float(open(__file__[:-8] + 'k.txt').read())\ndef simulate(n, rng): return K / n", "k.txt", "1", "2"),
        ("def simulate(n, rng):\n    import helper\n    return helper.K / n", "helper.py", "K = 1", "K = 2"),
        ("from pack.helper import K\ndef simulate(n, rng): return K / n", "lib/pack/helper.py", "K = 1", "K = 2.0"),
    ],
    ids=["a data file", "a helper imported late", "a library on the path"],
)
def test_no_edit_leaves_an_old_number(tmp_path, monkeypatch, model, name, before, after):
    monkeypatch.syspath_prepend(tmp_path / "lib")
    for text, constant in (before, 1), (after, 2):
        file = project(tmp_path, {"model.py": model, name: text})
        table = tc.run(file, jobs=1, out=tmp_path / "out").table("value")
        np.testing.assert_allclose(table.value * table.n, constant)
    assert len(list(tmp_path.glob("out/results/*/value.csv"))) == 2


@pytest.mark.usefixtures("no_report")
def test_a_function_from_a_session_resumes_until_anything_that_it_refers_to_changes(tmp_path, computed):
    def run(limit, cell):
        names = {"__name__": "__main__", "LIMIT": limit}
        exec(compile("def f(n, rng): return min(rng.random(), LIMIT)", cell, "exec"), names)
        computed.clear()
        experiment = tc.Experiment(simulate=names["f"], grid={"n": [1]}, claims=[tc.Bound("value", "n")], replicates=8)
        tc.run(experiment, jobs=1, out=tmp_path)
        return len(computed)

    assert [run(2, "cell-1"), run(2, "cell-2"), run(3, "cell-2")] == [8, 1, 8]


def test_modules_may_lie_in_plain_folders_beside_namesakes_of_other_packages(tmp_path):
    source = "import csv, theorycheck\nfrom . import sizes\ndef simulate(n, rng): return csv.QUOTE_ALL * sizes.K / n"
    files = {"models/model.py": source, "models/sizes.py": "K = 1", "csv/data.csv": "", "theorycheck/notes.txt": ""}
    project(tmp_path, files, "models.model:simulate")
    command = [Path(sys.executable).with_name("theorycheck"), "run", "own.toml", "--out", "theorycheck", "--jobs", "1"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0
    assert (tmp_path / "theorycheck/report.html").exists()


def test_namesakes_in_one_run_keep_their_own_helpers(tmp_path):
    model = "def simulate(n, rng):\n    import helper\n    return helper.K / n"
    files = [project(tmp_path / str(k), {"model.py": model, "helper.py": f"K = {k}"}) for k in (1, 2)]
    table = tc.run([tc.load_experiment(file).replace(name=file.parent.name) for file in files], jobs=1).table("value")
    np.testing.assert_allclose(table.value * table.n, table.experiment.astype(int))


def test_code_that_ends_its_process_is_a_crash_that_names_the_block(tmp_path):
    file = project(tmp_path, {"model.py": "import os\ndef simulate(n, rng): return 1 if n == 10 else os._exit(0)"})
    with pytest.raises(BrokenExecutor, match="own at n = 1,000, block 0"):
        tc.run(file, jobs=1)


def test_a_log_names_the_block_that_hangs(monkeypatch, processes):
    lines = []
    monkeypatch.setattr(progress, "FIRST_LINE", 0.01)
    monkeypatch.setattr(progress, "notify", lines.append)

    def hanging(n, rng):
        return n == 1 or processes.until(lambda: any("waiting for hanging at n = 2, block 0" in each for each in lines))

    tc.run(tc.Experiment(simulate=hanging, grid={"n": [1, 2]}, claims=[tc.Bound("value", 1)], replicates=8), jobs=1)
    assert any(line.startswith("Done 8 of 16") for line in lines)
