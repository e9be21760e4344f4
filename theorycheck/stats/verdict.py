"""Three-valued verdicts, read from intervals."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

type Side = Literal["both", "upper", "lower"]


class Verdict(StrEnum):
    """`HOLDS`, `VIOLATED` or `INCONCLUSIVE`. Each is equal to its name in lower case.

    Examples
    --------
    >>> tc.Verdict.HOLDS == "holds"
    True
    """

    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


def jointly(verdicts: Iterable[Verdict]) -> Verdict:
    """One violation is enough. `holds` needs every part to hold, and at least one part."""
    seen = set(verdicts)
    if Verdict.VIOLATED in seen:
        return Verdict.VIOLATED
    return Verdict.HOLDS if seen == {Verdict.HOLDS} else Verdict.INCONCLUSIVE
