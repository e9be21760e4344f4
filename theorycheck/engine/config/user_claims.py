"""A claim of the user's own."""

import re
from collections.abc import Container
from inspect import isfunction, signature
from pathlib import Path

from theorycheck.engine.claim import NamedClaim
from theorycheck.engine.config import plugins
from theorycheck.errors import InputError

RESERVED = re.compile(r"conditions|observed|models(-.*)?|control-.*")  # the names of other tables and figures


def user_claim(reference: str, folder: Path, shipped: Container[str]) -> type[NamedClaim]:
    """The reference is to a subclass of Claim, or to a function that returns one."""
    found = plugins.load(reference, folder)
    statement = found() if isfunction(found) and not signature(found).parameters else found
    if not (isinstance(statement, type) and issubclass(statement, NamedClaim)):
        raise InputError(f"{reference} must be a subclass of Claim, or a function of no arguments that returns one")
    lacking = [
        *statement.__abstractmethods__,
        *(name for name in statement.__class_vars__ if not hasattr(statement, name)),
    ]
    if lacking:
        raise InputError(f"{reference} lacks {', '.join(sorted(lacking))}")
    if (
        not re.fullmatch(r"[a-z][a-z0-9-]*", statement.id)
        or statement.id in shipped
        or RESERVED.fullmatch(statement.id)
    ):
        raise InputError(
            f"{reference} needs an id of its own, in small letters, digits and hyphens, not {statement.id!r}"
        )
    return statement
