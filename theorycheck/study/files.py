"""Finding and reading experiment files. Listing and showing them needs no numerical library."""

import tomllib
from pathlib import Path
from typing import Any

from theorycheck.errors import InputError, unknown

_PACKAGE = Path(__file__).parents[1]
# A wheel has the folder inside the package, a checkout beside it.
SHIPPED = next(folder for parent in (_PACKAGE, _PACKAGE.parent) if (folder := parent / "experiments").is_dir())
# The report opens with the first of these, and has the second, with their variants, after the other theorems.
LEADING = ("logistic", "poisson", "distinct-rows", "randhie", "gaussian", "overdispersed")
OTHER_MODELS = (
    *("log-density", "poisson-process", "lifetimes", "pareto-tail", "cox", "probit", "network"),
    *("schrodinger", "darcy", "calderon"),
)


def shipped_names() -> list[str]:
    def place(name: str) -> tuple[int, str]:
        groups = enumerate([*OTHER_MODELS, "control-"], start=1)
        return next((index for index, start in groups if name.startswith(start)), 0), name

    return [*LEADING, *sorted({path.stem for path in SHIPPED.glob("*/*.toml")} - set(LEADING), key=place)]


def locate(name_or_path: str | Path) -> Path:
    """The file of a shipped experiment, or the user's own."""
    if name_or_path in shipped_names():
        return next(SHIPPED.glob(f"*/{name_or_path}.toml"))
    path = Path(name_or_path)
    if path.suffix != ".toml" and not path.is_file():
        raise InputError(unknown("experiment", str(name_or_path), shipped_names()))
    return path


def shipped_experiments() -> dict[str, str]:
    """The description of each shipped experiment, by name."""
    return {name: read(locate(name))["description"] for name in shipped_names()}


def experiment_text(name: str) -> str:
    """The TOML of a shipped experiment."""
    if name not in shipped_names():
        raise InputError(unknown("experiment", name, shipped_names()))
    return locate(name).read_text(encoding="utf-8")


def read(path: Path) -> dict[str, Any]:
    try:
        return {"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from error
