import re
from pathlib import Path

import pytest

import theorycheck as tc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for example in examples(page, "python") + examples(page, "toml"):
        if named := re.match(r"# (\w+\.\w+)\n", example):
            (tmp_path / named[1]).write_text(example, encoding="utf-8")
    names = {"__name__": "__main__"}
    exec("\n".join(examples(page, "python")), names)
    assert names["tc"] is tc


def test_a_new_model_takes_under_40_lines_and_a_new_claim_under_30():
    model, claim, *_ = examples(ROOT / "docs/extending.md", "python")
    assert (model.count("\n") < 40, claim.count("\n") < 30) == (True, True)


def test_the_example_file_gives_the_verdicts_that_it_expects(tmp_path):
    (tmp_path / "example.toml").write_text(examples(ROOT / "docs/experiments.md", "toml")[0])
    assert list(tc.run(tmp_path / "example.toml", jobs=1).verdicts.verdict) == ["holds", "holds"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for link in re.findall(r'(?:\]\(|src=")([\w./-]+\.(?:md|png))', page.read_text(encoding="utf-8")):
        assert (page.parent / link).is_file(), link
