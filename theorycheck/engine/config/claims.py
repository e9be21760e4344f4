"""The claims of an experiment, each under its id: shipped ones, a user's own classes, and formulas."""

import re
from collections.abc import Container, Mapping
from inspect import isfunction, signature
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from theorycheck.engine.claim import NamedClaim
from theorycheck.engine.config.section import ConfigError, blaming
from theorycheck.engine.config.user_code import UserCode, is_reference, load
from theorycheck.engine.formulas.bound import Bound
from theorycheck.engine.formulas.claim import FormulaClaim
from theorycheck.engine.formulas.law import Law
from theorycheck.engine.formulas.limit import Limit
from theorycheck.engine.formulas.rate import Rate
from theorycheck.errors import InputError, unknown

Definition: TypeAlias = str | FormulaClaim  # a text is a shipped claim's id, or a reference
KINDS: dict[str, type[FormulaClaim]] = {"rate": Rate, "bound": Bound, "limit": Limit, "law": Law}
RESERVED = re.compile(r"conditions|observed|models(-.*)?|control-.*")  # the names of other tables and figures


def definitions(given: Any, folder: Path, shipped: Mapping[str, Any]) -> tuple[dict[str, Definition], dict[str, Any]]:
    """From a list of claims or a table of them by id. Also returns the verdicts that their own tables expect."""
    if not isinstance(given, Mapping | list | tuple):
        raise InputError("must be a list of claims, or a table of them by name")
    claims: dict[str, Definition] = {}
    expected = {}
    for key, entry in given.items() if isinstance(given, Mapping) else [("", each) for each in given]:
        with blaming(key):
            claim = _from_table(entry) if isinstance(entry, Mapping) else entry
            if isinstance(claim, FormulaClaim):
                name = key or claim.name or _free_name(claim.column, {*map(str.casefold, claims), *shipped})
                if name in shipped or RESERVED.fullmatch(name) or not re.fullmatch(r"[^\W_][\w-]{0,63}", name):
                    raise InputError(f"{name!r} cannot be a claim's name")
            elif is_reference(claim):
                with UserCode.of([claim], folder).importable():
                    name = user_claim(claim, shipped).id
            elif isinstance(claim, str) and claim in shipped:
                name = claim
            elif isinstance(claim, str) and shipped:
                raise InputError(unknown("claim", claim, list(shipped)))
            else:
                raise InputError(f"{claim!r} must be a Rate, a Bound, a Limit or a Law")
        if name.casefold() in map(str.casefold, claims):
            raise InputError(f"lists {name!r} twice")
        claims[name] = claim
        if isinstance(entry, Mapping) and "expect" in entry:
            expected[name] = entry["expect"]
    return claims, expected


def user_claim(reference: str, shipped: Container[str]) -> type[NamedClaim]:
    """The reference is to a subclass of Claim, or to a function that returns one."""
    found = load(reference)
    statement = found() if isfunction(found) and not signature(found).parameters else found
    if not (isinstance(statement, type) and issubclass(statement, NamedClaim)):
        raise InputError(f"{reference} must be a subclass of Claim, or a function of no arguments that returns one")
    unset = (name for name in statement.__class_vars__ if not hasattr(statement, name))
    if lacking := [*statement.__abstractmethods__, *unset]:
        raise InputError(f"{reference} lacks {', '.join(sorted(lacking))}")
    name = statement.id
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or name in shipped or RESERVED.fullmatch(name):
        raise InputError(f"{reference} needs an id of its own, in small letters, digits and hyphens, not {name!r}")
    return statement


def _from_table(table: Mapping[str, Any]) -> FormulaClaim:
    if not isinstance(kind := table.get("kind"), str) or kind not in KINDS:
        raise ConfigError("kind", f"must be one of {', '.join(KINDS)}")
    fields = {key: value for key, value in table.items() if key not in {"kind", "expect"}}
    parameters = signature(KINDS[kind].__init__).parameters
    for key in fields.keys() - (parameters.keys() - {"self"}):
        raise ConfigError(key, "unknown key")
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in {*fields, "self"}:
            raise ConfigError(key, "is required")
    return KINDS[kind](**fields)


def _free_name(column: str, taken: Container[str]) -> str:
    stem = re.sub(r"[^\w-]+", "-", column)[:50].strip("-_") or "claim"
    stem = f"of-{stem}" if RESERVED.fullmatch(stem) else stem
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
