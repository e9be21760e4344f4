import doctest
import inspect
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.theories.catalogue import CLAIMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted((ROOT / "theorycheck").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]
PUBLIC = [*sorted(set(tc.__all__) - {"testing"}), "testing.assert_rate", "testing.assert_claim", "testing.check_model"]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"```(\w+)\n(.*?)```", text(page), re.DOTALL)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in text(page)], ids=lambda page: page.name)
def test_the_examples_run_in_order(page, empty_folder):
    names = {"__name__": "__main__"}
    for language, example in examples(page):
        if named := re.match(r"# (\w+\.\w+)\n", example):
            (empty_folder / named[1]).write_text(example, encoding="utf-8")
        if language == "python":
            exec(example, names)
        elif language == "sh" and page.name == "tutorial.md":  # the other pages' commands have placeholders
            program, *arguments = shlex.split(example)
            subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True)
    assert names["tc"] is tc


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_docstrings_examples_run(module, empty_folder):
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(import_module(module), extraglobs={"np": np, "tc": tc}, optionflags=options)
    assert outcome.attempted > outcome.failed == 0


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_in_the_reference_with_its_parameters_result_and_examples(name):
    assert f"::: theorycheck.{name}\n" in text("docs/reference.md")
    public = attrgetter(name)(tc)
    sections = set(re.findall(r"^\s*(\w+)\n\s*---", public.__doc__, re.MULTILINE))
    assert "Examples" in sections
    if inspect.isfunction(public):
        signature = inspect.signature(public)
        assert signature.return_annotation is None or sections & {"Returns", "Yields"}
        listed = " ".join(re.findall(r"^\S.*", inspect.getdoc(public).partition("Parameters\n")[2], re.MULTILINE))
        assert set(signature.parameters) <= set(re.findall(r"\w+", listed))


def test_every_shipped_claim_is_described():
    assert set(CLAIMS) <= set(re.findall(r"^\| `([\w-]+)` \|", text("docs/claims.md"), re.MULTILINE))


def test_a_new_model_takes_under_40_lines_and_a_new_claim_under_30():
    named = {example.split()[1]: example.count("\n") for _, example in examples("docs/extending.md")}
    assert (named["waiting.py"] < 40, named["wald.py"] < 30) == (True, True)


def test_the_citation_has_the_version():
    assert f"\nversion: {tomllib.loads(text('pyproject.toml'))['project']['version']}\n" in text("CITATION.cff")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for link in re.findall(r'(?:\]\(|src=")([\w./-]+\.(?:md|png))', text(page)):
        assert (page.parent / link).is_file(), link
