"""A simulator in a user's script, which is edited and run again into the same folder."""

import importlib
import json
import subprocess

import pytest

from theorycheck.engine.run.fingerprint import fingerprint

HELPER = "def rare():\n    return 0.5\n"
SCRIPT = """
import json
from functools import cache

import theorycheck as tc
from theorycheck.reporting import report
lazy import numpy as np
{outside}

SCALE = 1.0


@cache
def width(n):
    return SCALE


def simulate(n, rng) -> OnlyForTypeCheckers:
    {inside}
    return helper.rare() if rng.random() < 1 / 150 else np.minimum(rng.random(), width(n))


if __name__ == "__main__":
    report.report_files = lambda *arguments: {{"verdicts.json": b""}}
    experiment = tc.Experiment(simulate=simulate, grid={{"n": [1, 2]}}, claims=[tc.Bound("value", 1)], replicates=1024)
    print(json.dumps(tc.run(experiment, jobs={jobs}, out="out").records[0]["verdict"]))
"""


@pytest.fixture
def run(tmp_path, processes):
    def run_script(script, helper=HELPER):
        (tmp_path / "script.py").write_text(script)
        (tmp_path / "helper.py").write_text(helper)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        printed, log = processes.start("-B", "script.py", cwd=tmp_path, **pipes).communicate()
        assert printed, log
        return json.loads(printed), log

    return run_script


@pytest.mark.parametrize(
    ("outside", "inside", "jobs"), [("import helper", "", 2), ("lazy import helper", "", 1), ("", "import helper", 1)]
)
def test_an_edit_to_a_rare_branch_of_a_helper_is_seen(run, outside, inside, jobs):
    script = SCRIPT.format(outside=outside, inside=inside, jobs=jobs)
    assert run(script)[0] == "holds"
    verdict, log = run(script, HELPER.replace("0.5", "7.5"))
    assert (verdict, "Reusing" in log) == ("violated", False)


def test_of_its_own_script_only_what_it_uses_counts(run):
    script = SCRIPT.format(outside="import helper", inside="", jobs=1)
    run(script)
    edited = "# A comment.\n" + script.replace("[1, 2]", "[1, 2, 3]").replace('"value", 1)', '"value", 0.9)')
    verdict, log = run(edited.replace("1024", "2048"))
    assert (verdict, "Reusing 64 of 192 blocks" in log) == ("violated", True)
    assert "Reusing" not in run(script.replace("SCALE = 1.0", "SCALE = 0.999"))[1]


DISPATCH = "from functools import singledispatch\nf = singledispatch(lambda u: 1)\nf.register(float, lambda u: VALUE)"
DECORATOR = """import functools
class Decorator:
    def __init__(self, inner): functools.update_wrapper(self, inner)
    def __call__(self, u): return VALUE
f = Decorator(lambda u: 1)"""


@pytest.mark.parametrize(
    ("script", "call", "files"),
    [
        ("import plain.helper", "plain.helper.f()", {"plain/helper.py": "def f(): return VALUE"}),
        (
            "import nested.cfg\nnested.cfg.K = VALUE",
            "nested.cfg.K",
            {"nested/__init__.py": "", "nested/cfg.py": "K = 1"},
        ),
        ("import importlib", "importlib.import_module('by_text').K", {"by_text.py": "K = VALUE"}),
        ("def f(): return VALUE", "globals()['f']()", {}),
        (DISPATCH, "f(1.0)", {}),
        (DECORATOR, "f(1.0)", {}),
    ],
)
def test_the_digest_follows_whatever_the_simulator_can_reach(script, call, files, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def digest(value):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace("VALUE", value))
        importlib.invalidate_caches()
        exec(f"{script}\ndef simulate(): return {call}".replace("VALUE", value), names := {"__name__": "__main__"})
        return fingerprint(names["simulate"])

    assert digest("2") == digest("2") != digest("99")
