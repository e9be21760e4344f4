"""Showing how far the work has come, and what it is waiting for."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

FIRST_LINE, LATER_LINES = 10, 60  # seconds until a line is written to a log


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Remaining:
    """The names of the unfinished tasks. They start in order, so the first has been under way the longest."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        self.total, self.first = len(self.names), next(iter(self.names), "")
        self._later = iter(list(self.names))

    def finish(self, name: str) -> None:
        del self.names[name]
        while self.names and self.first not in self.names:
            self.first = next(self._later)

    @property
    def done(self) -> int:
        return self.total - len(self.names)


@contextmanager
def shown(remaining: Remaining) -> Iterator[None]:
    """From a thread, which goes on while a task hangs. A terminal or a notebook gets a bar, and a log gets lines."""
    console, ended = Console(stderr=True), Event()

    def as_a_bar() -> None:
        if ended.wait(0.3):
            return
        with Progress(console=console, transient=True, redirect_stdout=False, redirect_stderr=False) as progress:
            bar = progress.add_task("", total=remaining.total)
            while not ended.wait(0.1):
                progress.update(bar, completed=remaining.done, description=escape(remaining.first))

    def as_lines() -> None:
        pause = FIRST_LINE
        while not ended.wait(pause):
            notify(f"Done {remaining.done:,} of {remaining.total:,}; waiting for {remaining.first}.")
            pause = min(2 * pause, LATER_LINES)

    thread = Thread(target=as_a_bar if console.is_terminal or console.is_jupyter else as_lines, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
