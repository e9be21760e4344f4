"""Who does the work: this process, others on this machine, or a cluster."""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue

from theorycheck.engine.run.progress import Remaining, shown


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None  # None for this process
    under_way: int = 1  # tasks that it holds at a time
    remote: bool = False
    memory_limit: int | None = None  # in bytes, of a cluster's smallest worker

    def results[Result](self, tasks: Mapping[str, Callable[[], Result]]) -> Generator[tuple[str, Result]]:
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

    def _submitted[Result](self, tasks: Mapping[str, Callable[[], Result]]) -> Generator[tuple[str, Result]]:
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
