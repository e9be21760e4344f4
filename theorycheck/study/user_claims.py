"""A claim of the user's own."""

import re
from inspect import isfunction, signature
from pathlib import Path

from theorycheck.claims.base import Claim
from theorycheck.claims.catalogue import CLAIMS
from theorycheck.claims.rate import RateClaim
from theorycheck.errors import InputError
from theorycheck.study import plugins

REQUIRED = ("id", "title", "statement", "formula")
RESERVED = re.compile(r"conditions|observed|models(-.*)?|control-.*")  # the names of other tables and figures


def user_claim(reference: str, folder: Path) -> type[Claim]:
    """The reference is to a subclass of Claim, or to a function that returns one."""
    found = plugins.load(reference, folder)
    statement = found() if isfunction(found) and not signature(found).parameters else found
    if not (isinstance(statement, type) and issubclass(statement, Claim)):
        raise InputError(f"{reference} must be a subclass of Claim, or a function of no arguments that returns one")
    required = (*REQUIRED, "bound", "y_label") if issubclass(statement, RateClaim) else REQUIRED
    lacking = [*statement.__abstractmethods__, *(name for name in required if not hasattr(statement, name))]
    if lacking:
        raise InputError(f"{reference} lacks {', '.join(sorted(lacking))}")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", statement.id) or statement.id in CLAIMS or RESERVED.fullmatch(statement.id):
        raise InputError(
            f"{reference} needs an id of its own, in small letters, digits and hyphens, not {statement.id!r}"
        )
    return statement
