"""Reading an experiment file."""

import json
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from theorycheck.engine.config.user_code import is_reference
from theorycheck.errors import InputError

EXTENDS = "extends"
NOT_INHERITED = {"name", "description", "expect", "breaks"}  # they speak of one experiment and its results
RIVALS = {"replicates": "profiles", "profiles": "replicates"}  # two ways to say one thing


def read_extended(
    path: Path, find: Callable[[str, Path], Path], below: tuple[Path, ...] = ()
) -> tuple[dict[str, Any], Path]:
    """A file laid over the one that it extends, and the folder of its modules. `find` locates that from its folder."""
    content, folder = read(path), path.resolve().parent
    if (name := content.pop(EXTENDS, None)) is None:
        return content, folder
    try:
        if not isinstance(name, str):
            raise InputError("must name a shipped experiment, or a file")
        if (parent := find(name, folder)).resolve() in (chain := (*below, path.resolve())):
            raise InputError(f"{name} leads back to a file that extends it")
    except InputError as error:
        raise InputError(f"{path}: {EXTENDS}: {error}") from None
    inherited, its_folder = read_extended(parent, find, chain)
    dropped = NOT_INHERITED | {RIVALS[key] for key in content.keys() & RIVALS}
    whole = _laid_over({key: _unpinned(value) for key, value in inherited.items() if key not in dropped}, content)
    if "grid" in content:  # it must also reach the profiles that have inherited a grid of their own
        for name, profile in inherited.get("profiles", {}).items():
            if "grid" in profile and "profiles" not in dropped and isinstance(whole["profiles"], dict):
                with_grid = _laid_over(profile, {"grid": content["grid"]})
                whole["profiles"][name] = _laid_over(with_grid, content.get("profiles", {}).get(name, {}))
    names_code = any(map(is_reference, _texts({key: content[key] for key in content.keys() - NOT_INHERITED})))
    return whole, folder if names_code else its_folder


def _laid_over(base: Any, changes: Any) -> Any:
    """Tables are merged key by key, unless they are of different kinds. Anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(changes, dict)) or changes.get("kind", base.get("kind")) != base.get(
        "kind"
    ):
        return changes
    return base | {key: _laid_over(base.get(key), value) for key, value in changes.items()}


def _unpinned(content: Any) -> Any:
    """Without the verdicts that the tables of claims expect."""
    if isinstance(content, dict):
        return {key: _unpinned(value) for key, value in content.items() if not (key == "expect" and "kind" in content)}
    return [_unpinned(each) for each in content] if isinstance(content, list) else content


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    for each in content.values() if isinstance(content, dict) else content if isinstance(content, list) else ():
        yield from _texts(each)


def read(path: Path) -> dict[str, Any]:
    try:
        content = {"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))}
        json.dumps(content, default=str)  # as it will be stored
        return content
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        cause = "is nested too deeply" if isinstance(error, RecursionError) else "has a number with too many digits"
        raise InputError(f"{path}: {cause}") from None
