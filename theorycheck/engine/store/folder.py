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
    def reserved(self, names: Collection[str] = ()) -> Iterator[None]:
        """Keep all other writers out. Raises unless every one of these files could be written."""
        if not (self.root / LOCK).exists():
            self._damaged(names)  # before anything is put in a folder that we must then refuse
        _make_folder(self.root)
        with accessing(self.root / LOCK):
            try:
                self._lock.acquire()
            except Timeout:
                raise InputError(
                    f"another theorycheck is writing to {self.root}; wait for it, or choose another folder"
                ) from None
        try:
            for name in self._damaged(names):
                with accessing(path := self.root / name):
                    path.replace(path.with_name(f"{path.name}.damaged-{digest(path.read_bytes())[:8]}"))
            for folder in sorted({(self.root / name).parent for name in names}):
                _make_folder(folder)
            yield
        finally:
            self._lock.release()

    def write(self, files: Mapping[str, bytes]) -> None:
        with self.reserved(files):
            # The ledger goes first and keeps the last digest, so that after an interruption either version is ours.
            ledger = self._ledger() or {}
            for name, content in files.items():
                current = [digest((self.root / name).read_bytes())] if (self.root / name).exists() else []
                ledger[name] = sorted({*current, digest(content)})
            _replace({self.root / name: content for name, content in {LEDGER: to_json(ledger), **files}.items()})

    def prune(self, folder: str, keep: Iterable[str]) -> None:
        """Remove our own unedited files in `folder`, but for those in `keep`."""
        with self.reserved():
            ledger = self._ledger() or {}
            for name in {f"{folder}/{path.name}" for path in (self.root / folder).glob("*")} - set(keep):
                if name in ledger and self._is_ours(name, ledger):
                    (self.root / name).unlink()

    def _ledger(self) -> dict[str, list[str]] | None:
        """None if it is damaged."""
        try:
            return read_json(self.root / LEDGER) if (self.root / LEDGER).exists() else {}
        except InputError:
            return None

    def _damaged(self, names: Iterable[str]) -> list[str]:
        """The files among these that must be set aside. Raises if any may be the user's own work."""
        ledger = self._ledger()
        in_the_way = [each for each in names if os.path.lexists(self.root / each) and not self._is_ours(each, ledger)]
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

    def _is_ours(self, name: str, ledger: dict[str, list[str]] | None) -> bool:
        path = self.root / name
        return path.is_file() and digest(path.read_bytes()) in (ledger or {}).get(name, [])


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
