"""Who does the work: processes on this machine, or a cluster."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar

import psutil
from joblib import Parallel, cpu_count, delayed

from theorycheck.errors import InputError

# Blocks take from milliseconds to minutes. joblib's own batching would bundle many slow ones after some quick ones,
# and none of them would be saved until all were done.
ONE_BY_ONE: dict[str, Any] = {"batch_size": 1, "return_as": "generator_unordered"}

Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    parallel: Parallel
    remote: bool = False
    memory_limit: int | None = None  # in bytes, of a cluster's smallest worker

    @contextmanager
    def doing(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Iterator[Result]]:
        """The results, in the order in which they finish. Leaving the context abandons the other tasks."""
        with warnings.catch_warnings():
            # joblib warns of abandoned tasks, and of replacing a worker that has grown, as one does on a large design.
            warnings.filterwarnings("ignore", r"\d+ tasks (have been|which were)|A worker stopped while")
            with closing(self.parallel(delayed(task)() for task in tasks)) as results:
                yield results


def start_workers(jobs: int, scheduler: str | None = None) -> AbstractContextManager[Workers]:
    if scheduler is None:
        return nullcontext(Workers(local_workers(jobs, **ONE_BY_ONE)))
    if find_spec("distributed") is None:
        raise InputError("a scheduler needs the extra 'cluster'; in theorycheck's folder: pip install '.[cluster]'")
    from theorycheck.engine.run.cluster import cluster_workers

    return cluster_workers(scheduler)


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def worker_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}, but must be 1 or more")
    return jobs or cpu_count()


def local_workers(jobs: int, **options: Any) -> Parallel:
    """joblib keeps the processes from one call to the next. With one job, the work is done in this process."""
    # pre_dispatch stays at its default: with a longer queue, loky prints a traceback when a run is abandoned.
    return Parallel(jobs, backend="loky", initializer=_follow, initargs=(os.getpid(),), **options)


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
