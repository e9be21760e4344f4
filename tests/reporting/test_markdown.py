"""What GitHub makes of the report. It reads a formula as Markdown before it hands it to MathJax."""

import re
from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import theorycheck as tc
from theorycheck.reporting.text import for_github
from theorycheck.theories.catalogue import CLAIMS

ROOT = Path(__file__).parents[2]
INLINE = re.compile(r"(?<!\\)\$([^$\n]+)\$")


def check_formulas(markdown):
    assert "$$" not in markdown
    markdown = re.sub(r"```math\n.*?```|`[^`\n]*`|\\\$", "", markdown, flags=re.DOTALL)
    written = INLINE.findall(markdown)
    assert not [formula for formula in written if re.search(r"\\[^a-zA-Z]|[*|]", formula)]
    assert INLINE.findall(unescape(MarkdownIt().enable("table").render(markdown))) == written
    return written


@pytest.mark.parametrize("claim", CLAIMS)
def test_every_statement_survives(claim):
    assert check_formulas(for_github(f"{CLAIMS[claim].statement}\n$x^*$"))


def test_the_check_sees_a_formula_that_would_be_garbled():
    for markdown in (r"$\|x\|$", "$a^* b^*$", r"${a}_b$ and $c_{d}$"):
        with pytest.raises(AssertionError):
            check_formulas(markdown)
        check_formulas(for_github(markdown))


@pytest.mark.parametrize("name", ["report.md", "appendix.md"])
def test_the_published_report_survives_and_has_its_figures(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    assert len(check_formulas(text)) > 50
    assert all((ROOT / link).is_file() for link in re.findall(r"\]\((figures/[^)]+)\)", text))


def test_the_published_report_is_a_short_paper():
    text = (ROOT / "report.md").read_text(encoding="utf-8")
    assert len(text.split()) <= 5000
    assert re.findall("^## (.*)", text, re.MULTILINE)[:2] == ["Findings", "Setting and notation"]
    assert text.count("![") == text.count("**Figure ")


def test_a_users_formula_survives(tmp_path):
    claim = tc.Rate("value", "abs(step_size) * log(n_rows) / n_rows")
    grid = {"n_rows": [10, 100], "step_size": [1.0]}
    experiment = tc.Experiment(
        simulate=lambda n_rows, rng: rng.uniform() / n_rows, grid=grid, claims=[claim], replicates=8
    )
    tc.run(experiment, jobs=1, out=tmp_path)
    assert check_formulas((tmp_path / "report.md").read_text(encoding="utf-8"))
