"""An output folder with one writer at a time, in which only our own, unedited files are ever replaced."""

import errno
import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from theorycheck.errors import InputError

LEDGER, LOCK = ".theorycheck-files.json", ".theorycheck-lock"
RESULTS = "results"  # nobody edits the files in this folder, so one that has changed is damaged
DISK_FULL = {errno.ENOSPC, errno.EDQUOT}


class OutputFolder:
    """A ledger in the folder holds the digests of what has been written under each name."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        # The operating system's own lock: it ends with the process, and no worker inherits it.
        self._lock = FileLock(self.root / LOCK, timeout=0)

    @contextmanager
    def locked(self, names: Collection[str] = ()) -> Iterator[None]:
        """Keep all other writers out. Raises unless every one of these files could be written."""
        if not (self.root / LOCK).exists():
            self._damaged(self._digests(names))  # before anything is put in a folder that we must then refuse
        _make_folder(self.root)
        with accessing(self.root / LOCK):
            try:
                self._lock.acquire()
            except Timeout:
                raise InputError(
                    f"another theorycheck is writing to {self.root}; wait for it, or choose another folder. "
                    f"If none is running, delete {self.root / LOCK}"
                ) from None
        try:
            yield
        finally:
            self._lock.release()

    def make_way(self, names: Collection[str]) -> dict[str, str]:
        """Under the lock: set damaged files aside, or raise as `locked` does. Returns the digests of the others."""
        present = self._digests(names)
        for name in self._damaged(present):
            with accessing(path := self.root / name):
                path.replace(path.with_name(f"{path.name}.damaged-{present.pop(name)[:8]}"))
        for folder in sorted({(self.root / name).parent for name in names}):
            _make_folder(folder)
        return present

    def write(self, files: Mapping[str, bytes]) -> None:
        with self.locked(files):
            present, ledger = self.make_way(files), self._ledger() or {}
            # The ledger goes first and keeps the last digest, so that after an interruption either version is ours.
            for name, content in files.items():
                ledger[name] = sorted({digest(content), *([present[name]] if name in present else [])})
            _replace({self.root / name: content for name, content in {LEDGER: to_json(ledger), **files}.items()})

    def prune(self, start: str, keep: Iterable[str]) -> None:
        """Under the lock: remove our own unedited files whose paths have this `start`, but for those in `keep`."""
        ledger = self._ledger() or {}
        for name, found in self._digests({name for name in ledger if name.startswith(start)} - set(keep)).items():
            if found in ledger[name]:
                (self.root / name).unlink()

    def _digests(self, names: Iterable[str]) -> dict[str, str]:
        """Of those that exist. Whatever is not a file has none."""
        paths = {name: self.root / name for name in names if os.path.lexists(self.root / name)}
        return {name: digest(path.read_bytes()) if path.is_file() else "" for name, path in paths.items()}

    def _ledger(self) -> dict[str, list[str]] | None:
        """None if it is damaged."""
        try:
            return read_json(self.root / LEDGER) if (self.root / LEDGER).exists() else {}
        except InputError:
            return None

    def _damaged(self, present: Mapping[str, str]) -> list[str]:
        """The files among these that must be set aside. Raises if any may be the user's own work."""
        ledger = self._ledger()
        in_the_way = [name for name, found in present.items() if found not in (ledger or {}).get(name, [])]
        if ledger is None:
            return in_the_way
        if foreign := [name for name in in_the_way if not (name in ledger and name.startswith(f"{RESULTS}/"))]:
            reason = "has been edited since theorycheck wrote it" if foreign[0] in ledger else "is not theorycheck's"
            others = f", nor will {', '.join(foreign[1:])}" if foreign[1:] else ""
            raise InputError(
                f"{self.root / foreign[0]} {reason}, and will not be overwritten{others}; "
                f"move {'them' if others else 'it'}, or choose another folder"
            )
        return in_the_way


@contextmanager
def accessing(path: Path, action: str = "write") -> Iterator[None]:
    """Turns the operating system's refusal into one line."""
    try:
        yield
    except OSError as error:
        advice = "; nothing is lost: free some space and run the same command again" if error.errno in DISK_FULL else ""
        raise InputError(f"cannot {action} {path}: {error.strerror}{advice}") from error


def _make_folder(path: Path) -> None:
    with accessing(path, "make the folder"):
        path.mkdir(parents=True, exist_ok=True)


def _replace(files: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are safely on the disk."""
    # The names are fixed, so that the next attempt sweeps up what a killed one left.
    drafts = {path: path.with_name(f".{path.name}.theorycheck-draft") for path in files}
    try:
        for path, draft in drafts.items():
            with accessing(path), draft.open("wb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            with accessing(path):
                draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def to_json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
