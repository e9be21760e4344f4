"""Every statement of the benchmark, on two of its seeds. The benchmark itself measures the error rates."""

import runpy
from pathlib import Path

import pytest

import theorycheck as tc

STUDIES = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "known_answers.py"))["STUDIES"]
SEEDS = 1000, 1001


def test_the_list_has_true_and_false_statements_of_every_kind():
    found = {(each.claim.kind, each.is_true) for study in STUDIES for each in study.statements if each.is_plain}
    assert found == {(kind, truth) for kind in ("rate", "bound", "limit", "law") for truth in (True, False)}


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.simulate.__name__)
def test_a_plain_statement_is_decided_and_no_statement_is_wrong_twice(study):
    runs = [tc.run(study.experiment(), seed=seed, jobs=1).runs[0].findings.values() for seed in SEEDS]
    for statement, *findings in zip(study.statements, *runs, strict=True):
        right, wrong = ("holds", "violated") if statement.is_true else ("violated", "holds")
        verdicts = {each.verdict for each in findings}
        assert verdicts != {wrong}, statement.says
        assert not statement.is_plain or (right in verdicts and wrong not in verdicts), statement.says
        assert all(each.reason for each in findings if each.verdict == "inconclusive"), statement.says
