"""A user's own code: a function, or a reference "module:name" to one.

The module is beside the experiment file, in the working folder, or installed.
"""

import ast
import hashlib
import sys
import sysconfig
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source, find_spec, resolve_name
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any, ClassVar, Self

from theorycheck.errors import InputError


@dataclass(frozen=True)
class UserCode:
    """The modules that some references name, with those that they import from their own folder, as they are now."""

    homes: tuple[Path, ...]  # where modules are looked for first
    sources: dict[str, tuple[Path, bytes]]  # by the module's name

    _imported: ClassVar[UserCode | None] = None

    @classmethod
    def of(cls, references: Iterable[str], folder: Path) -> Self:
        names = [reference.partition(":")[0] for reference in references]
        homes = tuple(dict.fromkeys([folder, Path.cwd()])) if names else ()
        return cls(homes, _sources(names, partial(_file_of, homes=homes)))

    @property
    def digest(self) -> str:
        """It does not change when the files are moved together."""
        return _digest(self.sources)

    def reach_digest(self, references: Iterable[str]) -> str:
        """The same for all that they can reach, also elsewhere on the path."""
        return source_digest((each.partition(":")[0] for each in references), homes=self.homes)

    def copy_to(self, folder: Path) -> None:
        for name, (path, text) in self.sources.items():
            copy = folder.joinpath(*name.split(".")[: None if path.name == "__init__.py" else -1], path.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Within this context an import gives these very sources: no namesake, and no version from before an edit."""
        if self.homes and self != (earlier := UserCode._imported):
            for name, (path, _) in ((earlier.sources if earlier else {}) | self.sources).items():
                sys.modules.pop(name, None)
                with suppress(OSError):  # bytecode misses an edit within the second
                    Path(cache_from_source(path)).unlink()
            invalidate_caches()
            UserCode._imported = self
        sys.path[:0] = entries = list(map(str, self.homes))
        try:
            yield
        finally:
            for entry in entries:
                with suppress(ValueError):
                    sys.path.remove(entry)


def source_digest(names: Iterable[str], *, without: str = "", homes: tuple[Path, ...] = ()) -> str:
    """Of these modules and of all that they import, but for installed packages and the one named `without`."""

    def locate(name: str) -> Path | None:
        return None if name == without else _file_of(name, homes) or _file_of(name, _folders_with(name))

    return _digest(_sources(list(names), locate))


def is_users_file(path: str | Path | None) -> bool:
    """Whether it belongs neither to Python, nor to an installed package, nor to this one."""
    if not path:
        return False
    found, others = Path(path).resolve(), (sysconfig.get_path("stdlib"), Path(__file__).parents[2])
    return not (
        {"site-packages", "dist-packages"} & set(found.parts)
        or any(found.is_relative_to(Path(each).resolve()) for each in others)
    )


def _sources(names: list[str], locate: Callable[[str], Path | None]) -> dict[str, tuple[Path, bytes]]:
    sources: dict[str, tuple[Path, bytes]] = {}
    while names:
        name = names.pop()
        if name not in sources and (path := locate(name)):
            sources[name] = path, path.read_bytes()
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            names += [name.rpartition(".")[0], *_imports(*sources[name], package)]
    return dict(sorted(sources.items()))


def _digest(sources: Mapping[str, tuple[Path, bytes]]) -> str:
    return hashlib.sha256(repr([(name, text) for name, (_, text) in sources.items()]).encode()).hexdigest()


def _folders_with(name: str) -> tuple[Path, ...]:
    """Those from which an import would take the module's package, if that is a user's. Nothing is imported."""
    try:
        spec = find_spec(name.partition(".")[0])
    except ImportError, ValueError:
        return ()
    if spec is None:
        return ()
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return tuple(Path(each).parent for each in places if is_users_file(each))


def is_reference(given: object) -> bool:
    return isinstance(given, str) and ":" in given


def reference_to(given: Any) -> str:
    named = given if hasattr(given, "__qualname__") else getattr(given, "func", type(given))
    return given if isinstance(given, str) else f"{named.__module__}:{getattr(named, '__qualname__', 'function')}"


def load(given: Any) -> Any:
    """What a reference names. Anything else stands for itself."""
    if not isinstance(given, str):
        return given
    name, _, attribute = given.partition(":")
    if not all(part.isidentifier() for part in [*name.split("."), attribute]):
        raise InputError(f"{given!r} must be module:name, for a module in a file that workers can import")
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error} beside the experiment, in the working folder or among the installed packages"
        ) from None
    if not hasattr(module, attribute):
        hint = "; it must be a module in a file that workers can import" if name == "__main__" else ""
        raise InputError(f"the module {name!r} has no {attribute!r}{hint}")
    return getattr(module, attribute)


def signature_of(function: Callable[..., Any]) -> Signature:
    """Its annotations are not evaluated, since they may name what only a type checker imports."""
    return signature(function, annotation_format=Format.STRING)


def arguments_for(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `offered` that it takes, by name."""
    if not callable(function):
        raise InputError(f"must be a function, not {function!r}")
    parameters = signature_of(function).parameters
    takes_all = any(each.kind == Parameter.VAR_KEYWORD for each in parameters.values())
    arguments = {name: value for name, value in offered.items() if takes_all or name in parameters}
    try:
        signature_of(function).bind(**arguments)
    except TypeError as error:
        raise InputError(f"{reference_to(function)} cannot be called with {', '.join(offered)}: {error}") from None
    return arguments


def _file_of(name: str, homes: tuple[Path, ...]) -> Path | None:
    parts = name.split(".")
    if parts[0] in {*sys.stdlib_module_names, "theorycheck", "__main__"} or not all(map(str.isidentifier, parts)):
        return None
    stems = (home.joinpath(*parts) for home in homes)
    return next(
        (path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None
    )


@lru_cache(maxsize=256)
def _imports(path: Path, text: bytes, package: str) -> list[str]:
    """Whatever may be a module among the names that it imports, also inside its functions."""
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                start = resolve_name("." * node.level + (node.module or ""), package)
                names += [start, *(f"{start}.{alias.name}" for alias in node.names)]
    return names
