"""A digest of a user's function: of the code and the values that it uses, and of the modules that it can reach."""

import dis
import hashlib
import pickle
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import resolve_name
from io import BytesIO
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from theorycheck.engine.config.user_code import is_users_file, source_digest

NOT_CODE = {"__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "_abc_impl"}  # of a class
BY_TEXT = {"import_module", "__import__", "globals", "getattr"}  # where code uses these, a text may be a name


def fingerprint(function: Any) -> str:
    """Of its own script only what it uses counts, so that the rest may be edited. Other modules count whole."""
    buffer = BytesIO()
    pickler = _Describer(buffer)
    try:
        pickler.dump(function)
    except TypeError, AttributeError, ValueError, RecursionError, pickle.PicklingError:
        return uuid4().hex  # there is no telling, so nothing is reused
    script = getattr(function.func if isinstance(function, partial) else function, "__module__", "")
    return hashlib.sha256(buffer.getvalue() + source_digest(pickler.modules, without=script).encode()).hexdigest()


class _Describer(cloudpickle.Pickler):
    """Writes a user's functions and classes as they are in memory, which their files need not be after an edit.

    It leaves out whatever differs between two sessions that run the same code: files, lines, ids and orders of sets.
    """

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()  # the names of those that were met
        self._described: dict[int, Any] = {}

    def persistent_id(self, value: Any) -> Any:
        match value:
            case set() | frozenset() if all(isinstance(each, str | bytes | int | float) for each in value):
                return "set", sorted(map(repr, value))
            case CodeType():
                self.modules.update(_imported(value, ""))
                return (
                    "code",
                    value.co_code,
                    value.co_consts,
                    value.co_names,
                    value.co_varnames,
                    value.co_exceptiontable,
                )
            case ModuleType():
                self.modules.add(value.__name__)
                return "module", value.__name__
            case FunctionType() | type() if _is_users(value):
                self.modules.add(value.__module__)
                is_new, self._described[id(value)] = id(value) not in self._described, value
                return value.__qualname__, self._contents(value) if is_new else None
        # A library's wrapper, such as a cache, is as good as the functions that it wraps or dispatches to.
        is_wrapper = callable(value) and not isinstance(value, type) and not _is_users(type(value))
        if is_wrapper and _is_users(inner := getattr(value, "__wrapped__", None)):
            return "wrapped", type(value).__name__, inner, dict(getattr(value, "registry", {}))
        return None

    def _contents(self, value: FunctionType | type) -> Any:
        if isinstance(value, type):
            return value.__bases__, {name: each for name, each in vars(value).items() if name not in NOT_CODE}
        names, package = sorted(set(_names(value.__code__))), value.__globals__.get("__package__") or ""
        self.modules.update(_imported(value.__code__, package), names if BY_TEXT.intersection(names) else ())
        used = _values_of(names, value.__globals__)
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        attributes = _attributes(names, [*used.values(), *enclosed])
        return value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), used, enclosed, attributes


def _values_of(names: list[str], namespace: dict[str, Any]) -> dict[str, Any]:
    found = {name: namespace[name] for name in names if name in namespace}
    return {name: each.resolve() if isinstance(each, LazyImportType) else each for name, each in found.items()}


def _attributes(names: list[str], values: list[Any]) -> dict[str, dict[str, Any]]:
    """Those with these names, of each user's module among the values, and of the modules among those in turn."""
    found: dict[str, dict[str, Any]] = {}
    while values:
        if isinstance(module := values.pop(), ModuleType) and module.__name__ not in found:
            places = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
            if any(map(is_users_file, places)):
                found[module.__name__] = _values_of(names, vars(module))
                values.extend(found[module.__name__].values())
    return found


def _is_users(value: Any) -> bool:
    if not isinstance(value, FunctionType | type):
        return False
    name = value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__
    module = sys.modules.get(name or "")
    return name == "__main__" or module is None or is_users_file(getattr(module, "__file__", None))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    if BY_TEXT.intersection(code.co_names):
        yield from (each for each in code.co_consts if isinstance(each, str))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _imported(code: CodeType, package: str) -> Iterator[str]:
    """Whatever may be a module among the names that it imports when it runs."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and (package or not level.argval):
            start = resolve_name("." * level.argval + step.argval, package)
            yield from [start, *(f"{start}.{name}" for name in names.argval or ())]
