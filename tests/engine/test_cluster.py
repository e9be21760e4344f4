"""Against a real scheduler and worker processes, all on 127.0.0.1."""

import json
import socket
import subprocess
import sys
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

import theorycheck as tc
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.tasks import Task
from theorycheck.engine.run.workers import Workers

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
OTHER_NUMPY = "from theorycheck.engine.run.provenance import software; software()['numpy'] = '1.0'"


class Cluster:
    def __init__(self, processes, folder):
        self.processes, self.folder = processes, folder
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "dask_scheduler", "--port", 0, "--scheduler-file", file)

        def announced():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = processes.until(announced)

    def add_worker(self, name, *options):
        return self._start(name, "dask_worker", self.address, "--no-nanny", *options)

    def wait_for(self, count):
        with distributed.Client(self.address, set_as_default=False) as client:
            self.processes.until(lambda: len(client.nthreads()) == count)

    def _start(self, name, module, *options):
        (home := self.folder / name).mkdir()
        environment = {
            "TMPDIR": str(home),
            "OPENBLAS_NUM_THREADS": "2",
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
        }
        arguments = "-m", f"distributed.cli.{module}", *options, *LOOPBACK
        return self.processes.start(*arguments, cwd=home, environment=environment, stderr=subprocess.DEVNULL)


@pytest.fixture
def cluster(processes, tmp_path):
    return Cluster(processes, tmp_path)


@pytest.fixture
def background(processes):
    with ThreadPoolExecutor(1) as pool:
        yield pool
        processes.end()  # which ends a run that a failed test has left waiting


@pytest.mark.usefixtures("no_report")
def test_a_worker_killed_midway_changes_nothing(
    cluster, processes, background, own_file, small, tmp_path, computed, assert_identical
):
    small = small.replace(p=[4], replicates=32)
    doomed, survivor = (cluster.add_worker(name, "--nthreads", 3) for name in ("doomed", "survivor"))
    cluster.wait_for(2)
    options = {"scheduler": cluster.address, "out": tmp_path / "out"}
    running = background.submit(tc.run, [own_file, small], **options)
    processes.until(lambda: running.done() or processes.waiting() == {doomed.pid, survivor.pid})
    doomed.kill()
    processes.open_gate()
    study = running.result(timeout=180)

    assert_identical(study, tc.run([own_file, small], jobs=1))
    its_module = Path((processes.gate / f"waiting-{survivor.pid}").read_text())
    assert its_module.is_relative_to(tmp_path / "survivor")  # it came over the network

    computed.clear()
    tc.run([own_file, small], jobs=1, out=tmp_path / "out")
    assert len(computed) == 2  # the checks of the user's two cells

    with pytest.raises(tc.InputError, match="the cluster's smallest worker has"):
        tc.run(small.replace(draws=10**13), scheduler=cluster.address)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.run(exec, OTHER_NUMPY, {})
    with pytest.raises(tc.InputError, match=r"the worker tcp://127.* runs other software .*numpy 1\.0, not"):
        tc.run(small, scheduler=cluster.address)


def test_a_failing_cluster_stops_the_run_instead_of_hanging(cluster, processes, background, own_file):
    def start_run():
        return background.submit(tc.run, own_file, scheduler=cluster.address)

    running = start_run()  # before there is any worker
    for name in ("first", "second"):
        worker = cluster.add_worker(name, "--nthreads", 1)
        processes.until(lambda pid=worker.pid: running.done() or pid in processes.waiting())
        worker.kill()
    with pytest.raises(BrokenExecutor, match="the cluster gave up a block"):
        running.result(timeout=180)

    running, worker = start_run(), cluster.add_worker("third", "--nthreads", 1)
    processes.until(lambda: running.done() or worker.pid in processes.waiting())
    cluster.scheduler.kill()
    with pytest.raises(BrokenExecutor, match="lost the connection"):
        running.result(timeout=180)


def test_a_worker_that_joins_later_is_checked_by_its_tasks(small):
    task = Task(replace(Plan(small, "quick", 0).parcel(Workers()), software={"numpy": "1.0"}), print)
    with pytest.raises(tc.InputError, match="a worker runs other software"):
        task()


def test_a_scheduler_that_cannot_be_reached_is_bad_input(small):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))  # ours, and not listening
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "tcp://127.0.0.1:port", ""):
            with pytest.raises(tc.InputError, match="cannot reach a Dask scheduler"):
                tc.run(small, scheduler=address)


def test_without_dask_the_error_names_the_extra(small, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tc.InputError, match="extra 'cluster'"):
        tc.run(small, scheduler="")
