"""What made a result."""

import hashlib
import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("theorycheck", "numpy", "scipy", "pandas", "statsmodels")


def current_provenance() -> dict[str, str]:
    return {"finished": datetime.now(UTC).isoformat(timespec="seconds"), **software()}


@cache
def software() -> dict[str, str]:
    """Versions, and a digest of this package's source, which changes even when its version does not."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return {
        **{package: version(package) for package in PACKAGES},
        "source_sha256": digest.hexdigest(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
