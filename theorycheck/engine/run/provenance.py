"""What made a result."""

import hashlib
import platform
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from theorycheck.engine.config.experiment import Experiment
from theorycheck.errors import InputError

PACKAGES = ("theorycheck", "numpy", "scipy", "numba", "pandas", "statsmodels")


def finished_now() -> dict[str, str]:
    return {"finished": datetime.now(UTC).isoformat(timespec="seconds")}


@cache
def software() -> dict[str, str]:
    """Versions, and a digest of this package's source, which changes even when its version does not."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    return {
        **{package: version(package) for package in PACKAGES},
        "source_sha256": digest.hexdigest(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }


def software_for(experiment: Experiment) -> dict[str, str]:
    """What this process would run it with."""
    extra = experiment.extra()
    return software() | ({extra[1]: version_of(extra[1])} if extra else {})


def version_of(module: str) -> str:
    """For a library that only some experiments use."""
    try:
        return str(import_module(module).__version__)
    except ImportError:
        return "absent"


def differences(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    def shown(values: dict[str, str], key: str) -> str:
        return values.get(key, "absent")[: 10 if key.endswith("sha256") else None]

    return [
        f"{key} {shown(theirs, key)}, not {shown(ours, key)}"
        for key in ours | theirs
        if ours.get(key) != theirs.get(key)
    ]


def check_same(ours: dict[str, str], theirs: dict[str, str], who: str) -> None:
    if found := differences(ours, theirs):
        raise InputError(
            f"{who} runs other software than this process ({'; '.join(found)}), and their results must not mix; "
            "start both afresh from the same environment"
        )
