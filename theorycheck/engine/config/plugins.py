"""A user's own code, named "module:attribute". The module is beside the experiment file, in the working folder, or
installed.
"""

import sys
from functools import cache
from importlib import import_module, invalidate_caches
from inspect import signature
from modulefinder import ModuleFinder
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from theorycheck.errors import InputError

_IMPORTING = RLock()
_OTHERS_FOLDERS: set[Path] = set()  # on the path only for the sake of some experiment


def is_reference(name: str) -> bool:
    return ":" in name


def load(reference: str, folder: Path) -> Any:
    module, attribute = _module(reference, folder)[0], reference.partition(":")[2]
    if not hasattr(module, attribute):
        raise InputError(f"the module {module.__name__!r} has no {attribute!r}")
    return getattr(module, attribute)


def call(reference: str, folder: Path, *arguments: Any, **options: Any) -> Any:
    function = load(reference, folder)
    try:
        signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"{reference} cannot be called with n, p, rng and these arguments: {error}") from None
    return function(*arguments, **options)


def source_files(reference: str, folder: Path) -> list[Path]:
    """The module's file, and those that it imports from its own folder."""
    return _module(reference, folder)[1]


def _module(reference: str, folder: Path) -> tuple[ModuleType, list[Path]]:
    name = reference.partition(":")[0]
    if name == "__main__" or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{reference!r} must be module:name, for a module in a file that workers can import")
    with _IMPORTING:
        for home in (folder, Path.cwd()):
            if files := _local_files(name, home):
                contents = tuple((each, path.read_bytes()) for each, path in files.items())
                return _import_afresh(name, home, contents), list(files.values())
        try:
            module = import_module(name)
            if module.__file__ and _OTHERS_FOLDERS & set(Path(module.__file__).parents[: name.count(".") + 2]):
                raise ModuleNotFoundError(f"No module named {name!r}")
        except ModuleNotFoundError as error:
            raise InputError(f"{error} in {folder}, in the working folder or among the installed packages") from None
    return module, [Path(module.__file__)] if module.__file__ else []


def _local_files(name: str, home: Path) -> dict[str, Path]:
    finder = ModuleFinder([str(home)])
    try:
        finder.import_hook(name)
    except ImportError:
        return {}
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    return {each: Path(file) for each, module in sorted(finder.modules.items()) if (file := vars(module)["__file__"])}


@cache
def _import_afresh(name: str, home: Path, contents: tuple[tuple[str, bytes], ...]) -> ModuleType:
    """Python would reuse a namesake from another folder, or the version from before an edit."""
    displaced = {each: sys.modules.pop(each) for each, _ in contents if each in sys.modules}
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    if str(home) not in sys.path:
        _OTHERS_FOLDERS.add(home)
    sys.path.insert(0, str(home))
    try:
        invalidate_caches()
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"the module {name!r} cannot be imported: {error}") from None
    finally:
        # The folder stays at the end of the path, for imports inside the module's functions.
        sys.path.append(sys.path.pop(sys.path.index(str(home))))
        sys.dont_write_bytecode = wrote_no_bytecode
        sys.modules.update(displaced)
