"""The claims of an experiment, each under its id: shipped ones, a user's own classes, and formulas."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import isfunction
from itertools import count
from pathlib import Path
from typing import Any

from theorycheck.engine.claims.base import NamedClaim
from theorycheck.engine.claims.bound import Bound
from theorycheck.engine.claims.formula import FormulaClaim, as_tuple
from theorycheck.engine.claims.law import Law
from theorycheck.engine.claims.limit import Limit
from theorycheck.engine.claims.rate import Rate
from theorycheck.engine.config.section import ConfigError, constructed, under_key
from theorycheck.engine.config.user_code import UserCode, is_reference, load, signature_of
from theorycheck.errors import InputError, unknown

type Definition = str | FormulaClaim  # a text is a shipped claim's id, or a reference
KINDS: dict[str, type[FormulaClaim]] = {"rate": Rate, "bound": Bound, "limit": Limit, "law": Law}
RESERVED = re.compile(r"conditions|observed|models(-.*)?|control-.*")  # the names of other tables and figures


@dataclass(frozen=True)
class Catalogue:
    """The shipped claims by id, in the order of the report, and the sets of them that a file may name."""

    claims: Mapping[str, type[NamedClaim] | FormulaClaim] = field(default_factory=dict)
    sets: Mapping[str, list[str]] = field(default_factory=dict)

    def expanded(self, entries: Iterable[Any]) -> list[Any]:
        return [
            each for entry in entries for each in (self.sets.get(entry, [entry]) if isinstance(entry, str) else [entry])
        ]


def definitions(given: Any, folder: Path, shipped: Catalogue) -> tuple[dict[str, Definition], dict[str, Any]]:
    """From a list of claims or a table of them by id. Also returns the verdicts that their own tables expect."""
    if not isinstance(given, Mapping | list | tuple):
        raise InputError("must be a list of claims, or a table of them by name")
    entries = list(given.items()) if isinstance(given, Mapping) else [("", each) for each in shipped.expanded(given)]
    ids = {entry for _, entry in entries if isinstance(entry, str)}
    claims: dict[str, Definition] = {}
    expected = {}
    for key, entry in entries:
        with under_key(key):
            claim = claim_from(entry) if isinstance(entry, Mapping) else entry
            if isinstance(claim, FormulaClaim):
                name = key or _name_for(claim, {*map(str.casefold, claims), *ids}, shipped.claims)
                if RESERVED.fullmatch(name) or not re.fullmatch(r"[^\W_][\w-]{0,63}", name):
                    raise InputError(f"{name!r} cannot be a claim's name")
            elif is_reference(claim):
                with UserCode.of([claim], folder).importable():
                    name = user_claim(claim, shipped.claims).id
            elif isinstance(claim, str) and claim in shipped.claims:
                name = claim
            elif isinstance(claim, str) and shipped.claims:
                raise InputError(unknown("claim", claim, [*shipped.claims, *shipped.sets]))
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
    statement = found() if isfunction(found) and not signature_of(found).parameters else found
    if not (isinstance(statement, type) and issubclass(statement, NamedClaim)):
        raise InputError(f"{reference} must be a subclass of Claim, or a function of no arguments that returns one")
    unset = (name for name in statement.__class_vars__ if not hasattr(statement, name))
    if lacking := [*statement.__abstractmethods__, *unset]:
        raise InputError(f"{reference} lacks {', '.join(sorted(lacking))}")
    name = statement.id
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or name in shipped or RESERVED.fullmatch(name):
        raise InputError(f"{reference} needs an id of its own, in small letters, digits and hyphens, not {name!r}")
    return statement


def claim_from(table: Mapping[str, Any]) -> FormulaClaim:
    if not isinstance(kind := table.get("kind"), str) or kind not in KINDS:
        raise ConfigError("kind", f"must be one of {', '.join(KINDS)}")
    return constructed(KINDS[kind], {key: value for key, value in table.items() if key not in {"kind", "expect"}})


def _name_for(claim: FormulaClaim, taken: Container[str], shipped: Container[str]) -> str:
    """A copy of a shipped claim keeps its id, unless the experiment has that claim too."""
    if claim.name and not (claim.name in shipped and claim.name in taken):
        return claim.name
    stem = claim.name or re.sub(r"[^\w-]+", "-", as_tuple(claim.column)[0])[:50].strip("-_") or "claim"
    stem = f"of-{stem}" if RESERVED.fullmatch(stem) else stem
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken and name not in shipped)
