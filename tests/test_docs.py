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
    names = {"__name__": "__main__"}
    exec("\n".join(examples(page, "python")), names)
    assert names["tc"] is tc


def test_the_example_file_gives_the_verdicts_that_it_expects(tmp_path):
    (tmp_path / "example.toml").write_text(examples(ROOT / "docs/experiments.md", "toml")[0])
    assert list(tc.run(tmp_path / "example.toml", jobs=1).verdicts.verdict) == ["holds", "holds"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for link in re.findall(r'(?:\]\(|src=")([\w./-]+\.(?:md|png))', page.read_text(encoding="utf-8")):
        assert (page.parent / link).is_file(), link
