"""Models and claims named module:name, starting from the examples in the docs."""

import re
import shutil
from pathlib import Path

import pytest

import theorycheck as tc

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
EXAMPLES = re.findall(r"```\w+\n# (\w+\.\w+)\n(.*?)```", PAGE, re.S)
# A claim that is no rate, as the docs of 0.2.0 show it.
CENTRED = r"""import pandas as pd


class Centred(tc.Claim):
    id, title, formula = "centred", "The estimate is centred", "0"
    statement = "Its first whitened coordinate has a mean within 0.5 of 0."

    def measure(self, sample):
        return sample.rows(first=sample.whitened_error[:, 0])

    def judge(self, table):
        points = pd.DataFrame(cell.point("bias", cell.estimate(np.mean, "first")) for cell in tc.cells(table))
        inside, outside = (points.low > -0.5) & (points.high < 0.5), (points.low > 0.5) | (points.high < -0.5)
        verdict = tc.Verdict("violated" if outside.any() else "holds" if inside.all() else "inconclusive")
        return tc.Finding(verdict, f"largest: {points.value.abs().max():.2f}", points=points)

    @classmethod
    def panels(cls):
        return (tc.Panel("bias", "mean of the first coordinate", x="n", series="p", log_y=False),)
"""


def written(folder, *changes):
    folder.mkdir(exist_ok=True)
    for name, text in EXAMPLES:
        for old, new in [("replicates = 256", "replicates = 16"), ("[16, 64]", "[2]"), *changes]:
            text = text.replace(old, new)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "waiting.toml"


def test_workers_and_stored_results_find_the_modules_beside_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = tc.run(written(Path("mine")), jobs=2, out="out")
    assert list(study.verdicts.claim) == ["fisher", "gaussian-all-sets", "wald"]
    assert study.verdicts.failures.sum() == 0
    assert "(L0) in D_G undetermined" in study.verdicts.premises[0]
    monkeypatch.chdir(tmp_path.parent)
    assert tc.load_results(tmp_path / "out").records == study.records
    assert (tmp_path / "out/figures/wald.png").exists()


def test_a_namesake_or_an_edit_is_never_mistaken_for_the_module(tmp_path):
    def gaps(folder, *changes):
        return tc.run(written(tmp_path / folder, *changes), jobs=2, out=tmp_path / "out").table("wald").gap

    first = gaps("one")
    assert gaps("two", ("gap=np", "gap=2 * np")).equals(2 * first)
    assert gaps("two", ("gap=np", "gap=4 * np")).equals(4 * first)


def test_a_module_that_it_imports_counts_as_its_source(tmp_path):
    (tmp_path / "constants_of_mine.py").write_text("")
    experiment = tc.load_experiment(written(tmp_path, ("import numpy", "import constants_of_mine, numpy")))
    assert list(experiment.user_code().sources) == ["constants_of_mine", "waiting", "wald"]
    assert experiment.replace(claims=["wald"]).claim("wald").title == "Wald's statistic"


def test_a_statistic_lost_in_the_rounding_of_plain_differences_is_not_judged(tmp_path):
    experiment = tc.load_experiment(written(tmp_path)).replace(n=[2**40, 2**46], claims=["wilks"])
    assert tc.run(experiment, jobs=1).verdicts.measured.item().startswith("lost in numerical error at n = ")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("waiting:build", "wating:build", "model.family: .*No module named 'wating'"),
        ("waiting:build", "waiting:built", "model.family: .*has no 'built'"),
        ("waiting:build", "waiting.py:build", "model.family: .*waiting"),
        ("waiting:build", "__main__:build", "model.family: .*a module in a file"),
        ("chance = 0.7", "luck = 0.7", "model.family: .*cannot be called.*'luck'"),
        (", tc.Truth(np.full(p, np.log(chance)))", "", "model.family: .*must return a Model"),
        ("def build(", "def build((", r"waiting.py, line \d+"),
        ("chance = 0.7", "chance = 1.5", "model.truth: .*outside the model's domain"),
        ("np.diag(self", "np.diag(2 * self", "model.family: .*the information disagrees"),
        ("wald:Wald", "wald:np", "claims: wald:np must be a subclass of Claim"),
        ('id = "wald"', 'id = "wilks"', "claims: wald:Wald needs an id of its own"),
        ("def statistics", "def statistic", "claims: wald:Wald lacks statistics"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, old, new, message):
    with pytest.raises(tc.InputError, match=message):
        tc.run(written(tmp_path, (old, new)), jobs=1, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("drawn", [True, False])
def test_a_claim_that_is_no_rate_needs_no_figure(small, tmp_path, monkeypatch, drawn):
    monkeypatch.chdir(tmp_path)
    example = CENTRED
    Path("centred.py").write_text(
        "import numpy as np, theorycheck as tc\n"
        + example.replace("def panels", "def panels" if drawn else "def other")
    )
    assert tc.run(small.replace(claims=["centred:Centred"]), jobs=1, out="out").verdicts.verdict.item() == "holds"
    assert Path("out/figures/centred.png").exists() == ("centred.png" in Path("out/report.md").read_text()) == drawn


def test_a_users_rate_is_not_taken_to_vanish_in_a_gaussian_model(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path, ("sample.excess(sample.whitened_error) - wald", "wald / sample.n**0.5"))
    assert tc.run(small.replace(family="gaussian", claims=["wald:Wald"]), jobs=1).verdicts.verdict.item() == "holds"


def test_another_experiments_module_is_not_found_by_accident(tmp_path):
    tc.load_experiment(file := written(tmp_path / "one"))
    (tmp_path / "two").mkdir()
    with pytest.raises(tc.InputError, match="No module named 'wald'"):
        tc.load_experiment(shutil.copy(file, tmp_path / "two"))


def test_results_open_after_a_move_and_say_when_the_claim_has_changed(tmp_path, capsys):
    study = tc.run(written(tmp_path / "here"), jobs=1, out=tmp_path / "here/out")
    (tmp_path / "here").rename(tmp_path / "there")
    assert tc.load_results(tmp_path / "there/out").records == study.records
    assert "has changed" not in capsys.readouterr().err
    written(tmp_path / "there", ("exponent=1 / 2", "exponent=2"))
    tc.load_results(tmp_path / "there/out")
    assert "has changed" in capsys.readouterr().err


def test_code_that_exits_fails_its_replicates(tmp_path):
    study = tc.run(written(tmp_path, ("wald = np", "raise SystemExit(0)\n        wald = np")), jobs=1)
    assert study.errors.status.str.contains("sys.exit(0)", regex=False).sum() == 48


def test_a_panel_may_name_the_column_of_its_reference(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = CENTRED.replace('"first"))', '"first"), theory=0.25)')
    Path("centred.py").write_text(
        "import numpy as np, theorycheck as tc\n" + example.replace("log_y", 'reference="theory", log_y')
    )
    guide = tc.plot(tc.run(small.replace(claims=["centred:Centred"], replicates=16), jobs=1)).lines[-1]
    assert list(guide.get_ydata()) == [0.25, 0.25]
