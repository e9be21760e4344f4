"""Finished blocks, kept so that no later run computes them again."""

import hashlib
from pathlib import Path

from theorycheck.engine.store.folder import accessing
from theorycheck.errors import InputError

CHECKPOINTS = "checkpoints"


class Checkpoints:
    """A file that only grows, with a line `checksum key record` for each block. A line counts whole or not at all.

    The checksum also covers `digest`, which stands for the code and settings, so another experiment's line never
    counts. Only the position of each line is held in memory.
    """

    def __init__(self, path: Path, digest: str) -> None:
        self._path, self._digest = path, digest.encode()
        self._positions: dict[str, int] = {}
        if path.exists():
            with accessing(path, "read"), path.open("rb") as file:
                position = 0
                for line in file:
                    if entry := self._verified(line):
                        self._positions[entry[0]] = position
                    position += len(line)

    def __contains__(self, key: str) -> bool:
        return key in self._positions

    def __setitem__(self, key: str, record: bytes) -> None:
        entry = key.encode() + b" " + record
        with accessing(self._path):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                position = file.tell() + 1
                # The line break goes first, to close a line that an interruption left unfinished.
                file.write(b"\n" + self._checksum(entry) + b" " + entry)
        self._positions[key] = position

    def __getitem__(self, key: str) -> bytes:
        with accessing(self._path, "read"), self._path.open("rb") as file:
            file.seek(self._positions[key])
            entry = self._verified(file.readline())
        if entry is None or entry[0] != key:
            raise InputError(f"{self._path} was changed during the run; run the same command again")
        return entry[1]

    def clear(self) -> None:
        with accessing(self._path):
            self._path.unlink()
        self._positions.clear()

    def _checksum(self, entry: bytes) -> bytes:
        return hashlib.sha256(self._digest + entry).hexdigest()[:16].encode()

    def _verified(self, line: bytes) -> tuple[str, bytes] | None:
        checksum, _, entry = line.removesuffix(b"\n").partition(b" ")
        if checksum != self._checksum(entry):
            return None
        key, _, record = entry.partition(b" ")
        return key.decode(), record
