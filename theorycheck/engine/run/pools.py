"""Starting workers: processes on this machine, or those of a cluster."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib.util import find_spec

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from theorycheck.engine.run.workers import Workers
from theorycheck.errors import InputError

IDLE_SECONDS = 300
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
ONE_THREAD["PJRT_NPROC"] = "1"  # JAX would split large sums by the number of cores

_idle: dict[int, ProcessPoolExecutor] = {}  # by the number of processes


def start_workers(jobs: int, scheduler: str | None = None, *, fresh: bool = False) -> AbstractContextManager[Workers]:
    """`fresh` processes have imported nothing yet, and serve even for one job. Others are kept from run to run."""
    if scheduler is None:
        return _local_workers(jobs, fresh) if jobs > 1 or fresh else nullcontext(Workers())
    if find_spec("distributed") is None:
        raise InputError("a scheduler needs the extra 'cluster'; in theorycheck's folder: pip install '.[cluster]'")
    from theorycheck.engine.run.cluster import cluster_workers

    return cluster_workers(scheduler)


def worker_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}, but must be 1 or more")
    return jobs or cpu_count()


@contextmanager
def _local_workers(jobs: int, fresh: bool) -> Iterator[Workers]:
    pool = None if fresh else _idle.pop(jobs, None)
    while _idle:
        _idle.popitem()[1].shutdown(kill_workers=True)
    pool = pool or ProcessPoolExecutor(
        jobs, timeout=IDLE_SECONDS, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        yield Workers(pool, under_way=2 * jobs)  # with a longer queue, loky prints a traceback when it is stopped
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    _idle[jobs] = pool


def _follow(parent: int) -> None:
    """The parent alone answers Ctrl-C. If it is killed outright, its workers end too, instead of idling on."""

    def exit_after_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_after_parent, daemon=True).start()
