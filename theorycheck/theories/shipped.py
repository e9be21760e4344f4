"""The shipped experiment files. Listing and showing them needs no numerical library."""

from pathlib import Path

from theorycheck.engine.config.files import read
from theorycheck.errors import InputError, unknown

_PACKAGE = Path(__file__).parents[1]
# A wheel has the folder inside the package, a checkout beside it.
SHIPPED = next(folder for parent in (_PACKAGE, _PACKAGE.parent) if (folder := parent / "experiments").is_dir())
# The report opens with these experiments, and goes on folder by folder.
LEADING = ("logistic", "poisson", "distinct-rows", "randhie", "gaussian", "overdispersed")
FOLDERS = ("core", "finite", "optimizer", "models", "inverse", "classics", "controls")


def shipped_files() -> dict[str, Path]:
    found = {
        path.stem: path
        for folder in FOLDERS
        for path in sorted(SHIPPED.glob(f"{folder}/*.toml"), key=lambda path: path.stem)
    }
    return {name: found[name] for name in LEADING} | found


def shipped_experiments() -> dict[str, str]:
    """List the shipped experiments.

    Returns
    -------
    dict
        The description of each, by name.

    Examples
    --------
    >>> "logistic" in tc.shipped_experiments()
    True
    """
    return {name: read(path)["description"] for name, path in shipped_files().items()}


def experiment_text(name: str) -> str:
    """The file of a shipped experiment, to save and edit.

    Parameters
    ----------
    name
        One of `shipped_experiments`.

    Returns
    -------
    str
        Its TOML.

    Examples
    --------
    >>> "[grid]" in tc.experiment_text("logistic")
    True
    """
    if name not in (files := shipped_files()):
        raise InputError(unknown("experiment", name, list(files)))
    return files[name].read_text(encoding="utf-8")
