"""An output folder in which only our own, unedited files are ever replaced."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from theorycheck.errors import InputError

LEDGER = ".theorycheck-files.json"


class OutputFolder:
    """A ledger in the folder holds the digests of what has been written under each name."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self._digests: dict[str, list[str]] = read_json(self.root / LEDGER) if (self.root / LEDGER).exists() else {}

    def reserve(self, names: Iterable[str]) -> None:
        """Raise unless every one of these files could be written."""
        paths = {name: self.root / name for name in names}
        for name, path in paths.items():
            if os.path.lexists(path) and not self._is_ours(name):
                reason = (
                    "has been edited since theorycheck wrote it" if name in self._digests else "is not theorycheck's"
                )
                raise InputError(f"{path} {reason}, and will not be overwritten; move it, or choose another folder")
        for folder in sorted({path.parent for path in paths.values()}):
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error

    def write(self, files: Mapping[str, bytes]) -> None:
        self.reserve(files)
        # The ledger goes first and keeps the last digest, so that after an interruption either version is ours.
        for name, content in files.items():
            current = [_digest((self.root / name).read_bytes())] if (self.root / name).exists() else []
            self._digests[name] = sorted({*current, _digest(content)})
        for name, content in {LEDGER: to_json(self._digests), **files}.items():
            draft = (self.root / name).with_name(f".{uuid4().hex}.part")
            draft.write_bytes(content)
            draft.replace(self.root / name)

    def prune(self, folder: str, keep: Iterable[str]) -> None:
        """Remove our own unedited files in `folder`, but for those in `keep`."""
        ours = {f"{folder}/{path.name}" for path in (self.root / folder).iterdir()} & self._digests.keys()
        for name in ours - set(keep):
            if self._is_ours(name):
                (self.root / name).unlink()

    def _is_ours(self, name: str) -> bool:
        path = self.root / name
        return path.is_file() and _digest(path.read_bytes()) in self._digests.get(name, [])


def to_json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
