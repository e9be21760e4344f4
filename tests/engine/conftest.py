"""A user's own model and claim, which can be made to fail or to wait."""

import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

import theorycheck as tc
from theorycheck.engine.run import runner
from theorycheck.reporting import report

MODULE = """
import builtins
import os
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

import theorycheck as tc
from mine_sizes import ROWS


def faulty(data, stage):
    '''Whether each data set is one of those that fail: a property of its numbers alone.'''
    wanted, _, share = os.environ.get("FAULT", "none ValueError 0").split()
    return (wanted == stage) & (np.asarray(data)[..., :4].sum(axis=-1) * 0.6180339887 % 1 < float(share))


def fail_on(data, stage):
    if np.any(faulty(data, stage)):
        raise getattr(builtins, os.environ["FAULT"].split()[1])(f"no <b>{stage}\\nhere")


class Counts(tc.GLM):
    def simulate(self, truth, replicates, *, rng=None):
        data = super().simulate(truth, replicates, rng=rng)
        fail_on(data, "simulation")
        return data

    def replicates(self, data):
        fail_on(data, "fit")
        return super().replicates(data)


def counts(n, p, rng):
    design = rng.choice([-1.0, 1.0], (ROWS, p))
    return Counts(design, "poisson", repeats=np.full(ROWS, n // ROWS)), tc.Truth(np.full(p, 0.1))


class MyWilks(tc.RateClaim):
    id, title, statement, y_label = "my-wilks", "Wilks", "The excess is the squared score.", "remainder"
    bound = tc.PowerBound(dimension_power=1, exponent=1 / 2)

    def statistics(self, cell):
        return {"mean": cell.estimate(lambda gap, scale: np.abs(gap).mean() / scale.mean(), "remainder", "scale")}

    def measure(self, sample):
        if gate := os.environ.get("GATE"):
            assert {pool["num_threads"] for pool in threadpool_info()} == {1}
            while sample.n > 2**20 and Path(gate, "closed").exists():
                Path(gate, f"waiting-{os.getpid()}").write_text(__file__)
                time.sleep(0.02)
        if os.environ.get("EDIT") and sample.index == 3:
            Path(__file__).with_name("mine_sizes.py").write_text("ROWS = 64\\n")
        fail_on(sample.replicates.data, "claim")
        return sample.rows(remainder=sample.wilks_remainder(), scale=sample.squared_score)
"""
EXPERIMENT = """
claims = ["mine:MyWilks", "score-deviation"]
block_size = 16

[model]
family = "mine:counts"

[prior]
kind = "ridge"

[grid]
n = [1_048_576, 1_099_511_627_776]
p = [4]

[profiles.quick]
replicates = 128
draws = 200
"""


@pytest.fixture
def own_file(tmp_path):
    """Two cells of 8 blocks. The second cell waits while the gate is closed."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "mine.py").write_text(MODULE)
    (folder / "mine_sizes.py").write_text("ROWS = 32\n")
    (folder / "own.toml").write_text(EXPERIMENT)
    return folder / "own.toml"


@pytest.fixture
def computed(monkeypatch):
    """The blocks that this process has asked for, of itself or of workers."""
    blocks, compute = [], runner._computed

    def recording(work, workers):
        with closing(compute(work, workers)) as results:
            for plan, part, record in results:
                blocks.append(part)
                yield plan, part, record

    monkeypatch.setattr(runner, "_computed", recording)
    return blocks


@pytest.fixture
def no_report(monkeypatch):
    """Figures take far longer than these small studies do."""
    monkeypatch.setattr(report, "report_files", lambda *arguments: {"verdicts.json": b""})


@pytest.fixture
def assert_identical():
    def check(study, other):
        assert study.records == other.records
        for run, twin in zip(study.runs, other.runs, strict=True):
            assert list(run.tables) == list(twin.tables)
            for name, table in run.tables.items():
                pd.testing.assert_frame_equal(table, twin.tables[name], check_exact=True)

    return check


class Processes:
    """Python processes that share a gate, which starts closed."""

    def __init__(self, gate):
        self.gate, self._started = gate, []
        gate.mkdir()
        (gate / "closed").touch()

    def start(self, *arguments, cwd=None, environment=None, **options):
        package = str(Path(tc.__file__).parents[1])
        variables = os.environ | {"GATE": str(self.gate), "PYTHONPATH": package} | (environment or {})
        command = [sys.executable, *map(str, arguments)]
        self._started.append(psutil.Popen(command, cwd=cwd or self.gate, env=variables, text=True, **options))
        return self._started[-1]

    def theorycheck(self, *arguments):
        # A test runner in the background passes on an ignored SIGINT.
        program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        program += "from theorycheck.cli import main; main()"
        return self.start("-c", program, *arguments, stderr=subprocess.PIPE, start_new_session=True)

    def waiting(self):
        """The ids of those that have come to the gate."""
        return {int(path.name.partition("-")[2]) for path in self.gate.glob("waiting-*")}

    def open_gate(self):
        (self.gate / "closed").unlink(missing_ok=True)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 180
        while not (value := condition()):
            assert time.monotonic() < deadline, "the event never came"
            time.sleep(0.02)
        return value

    def end(self):
        self.open_gate()
        for process in self._started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path / "gate")
    yield started
    started.end()
