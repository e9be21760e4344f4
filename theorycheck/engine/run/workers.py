"""Who does the work: this process, others on this machine, or a cluster."""

import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from queue import SimpleQueue
from typing import TypeVar

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from theorycheck.engine.run.progress import Remaining, shown
from theorycheck.errors import InputError

IDLE_SECONDS = 300
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
ONE_THREAD["PJRT_NPROC"] = "1"  # JAX would split large sums by the number of cores

Result = TypeVar("Result")
_idle: dict[int, ProcessPoolExecutor] = {}  # by the number of processes


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None  # None for this process
    under_way: int = 1  # tasks that it holds at a time
    remote: bool = False
    memory_limit: int | None = None  # in bytes, of a cluster's smallest worker

    def results(self, tasks: Mapping[str, Callable[[], Result]]) -> Generator[tuple[str, Result], None, None]:
        """Each task's name and result, in the order in which they finish."""
        remaining = Remaining(tasks)
        finished = self._submitted(tasks) if self.executor else ((name, task()) for name, task in tasks.items())
        with shown(remaining), closing(finished), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped while")  # one that has grown is replaced
            try:
                for name, result in finished:
                    remaining.finish(name)
                    yield name, result
            except (BrokenExecutor, CancelledError) as error:
                cause = " ".join(str(error).split()) or "lost the connection"
                raise BrokenExecutor(f"while waiting for {remaining.first}: {cause}") from error

    def _submitted(self, tasks: Mapping[str, Callable[[], Result]]) -> Generator[tuple[str, Result], None, None]:
        """Each task that ends starts the next, so the workers go on while this process judges."""
        waiting = deque(tasks.items())
        done: SimpleQueue[tuple[str, Future[Result]]] = SimpleQueue()

        def start_next() -> None:
            assert self.executor is not None
            with suppress(IndexError):  # none is left
                name, task = waiting.popleft()
                try:
                    self.executor.submit(task).add_done_callback(partial(finish, name))
                except RuntimeError as error:  # the executor has broken or closed
                    (failed := Future[Result]()).set_exception(BrokenExecutor(str(error)))
                    done.put((name, failed))

        def finish(name: str, future: Future[Result]) -> None:
            done.put((name, future))
            if not future.cancelled() and future.exception() is None:
                start_next()

        try:
            for _ in range(self.under_way):
                start_next()
            for _ in tasks:
                name, future = done.get()
                yield name, future.result()
        finally:
            waiting.clear()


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
