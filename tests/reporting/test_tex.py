import shutil
import subprocess

import pytest

import theorycheck as tc
from theorycheck.engine.findings.latex import as_latex
from theorycheck.engine.store.results import Study

ODD = r"é 中 Ж <a|b> ~^\input{x} #$%& λ_1 [y]"


@pytest.fixture(scope="module")
def folder(stored, tmp_path_factory):
    experiment = tc.Experiment(
        simulate=lambda rng: {ODD: rng.uniform(), "größe": rng.uniform()},
        grid={"λ": [1, 10], "n_rows": [10, 100]},
        claims=[tc.Rate("größe", "λ / n_rows"), tc.Bound(ODD, 1, name="odd")],
        replicates=8,
        name="größe 50% & more",
        description=ODD,
    )
    out = tmp_path_factory.mktemp("tex")
    tc.write_report(Study((*stored[0].runs, *tc.run(experiment, jobs=1).runs)), out, format="tex", jobs=1)
    return out


def test_a_table_has_a_row_for_each_verdict(stored):
    table = stored[0].to_latex()
    assert [line for line in table.splitlines() if line.endswith("rule")] == [r"\toprule", r"\midrule", r"\bottomrule"]
    assert [line.split(" & ")[0] for line in table.splitlines() if " & holds & " in line] == stored[0].claims
    assert "gaussian" not in stored[0].to_latex("fisher")
    with pytest.raises(tc.InputError, match="fisher"):
        stored[0].to_latex("fsher")


def test_a_users_text_stays_text():
    assert as_latex(r"[\x é_τ 中") == r"{}[\textbackslash{}x \'{e}\_\ensuremath{\tau} \mbox{[U+4E2D]}"


@pytest.mark.filterwarnings("ignore:no installed font")
def test_every_file_is_ascii(folder):
    files = list(folder.rglob("*.tex"))
    assert len(files) == 1 + 2 + 5
    assert all(path.read_bytes().isascii() for path in files)


@pytest.mark.filterwarnings("ignore:no installed font")
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_document_compiles(folder):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout
    assert "Overfull" not in result.stdout
