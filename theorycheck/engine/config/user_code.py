"""A user's source files as they were when the run began, and how every worker comes to run exactly those."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from theorycheck.engine.config.experiment import Experiment
from theorycheck.errors import InputError


@dataclass(frozen=True)
class UserCode:
    digest: str
    files: tuple[tuple[str, bytes], ...]  # each with the path under which it is imported
    working_folder: str

    @classmethod
    def of(cls, experiment: Experiment) -> Self | None:
        paths = experiment.user_files()
        if not paths:
            return None
        # A module of an installed package does not travel: the workers need the package.
        named = {path.name: path for path in paths if not path.with_name("__init__.py").exists()}
        for home in (Path.cwd(), experiment.folder):
            named |= {path.relative_to(home).as_posix(): path for path in paths if path.is_relative_to(home)}
        return cls(_digest(paths), tuple((name, path.read_bytes()) for name, path in named.items()), str(Path.cwd()))

    @contextmanager
    def in_use(self, experiment: Experiment, remote: bool) -> Iterator[Experiment]:
        """On a worker: the experiment, bound to this code. What is computed with any other code is refused."""
        if remote:
            content = experiment.model_dump(exclude_none=True)
            experiment = experiment.parse(
                content,
                source=experiment.source,
                folder=Path(_unpacked(self.files).name),
                shipped_claims=experiment.shipped_claims,
            )
        else:
            os.chdir(self.working_folder)  # a worker that is kept from an earlier run may have been started elsewhere
        self._check(experiment)
        yield experiment
        self._check(experiment)

    def _check(self, experiment: Experiment) -> None:
        if _digest(paths := experiment.user_files()) != self.digest:
            raise InputError(
                f"{experiment.source}: the code in {', '.join(path.name for path in paths)} has been edited since the "
                "run began, or a worker has another version of it installed; run the same command again"
            )


def _digest(paths: list[Path]) -> str:
    """It does not change when the files are moved together."""
    entries = sorted((path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in paths)
    return hashlib.sha256(repr(entries).encode()).hexdigest()


@cache  # which keeps the folder until the process ends
def _unpacked(files: tuple[tuple[str, bytes], ...]) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="theorycheck-")
    for name, content in files:
        path = Path(folder.name, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder
