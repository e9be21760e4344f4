"""Three-valued verdicts, read from intervals."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from theorycheck.stats.estimate import ALPHA, Estimate


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


def at_most(interval: tuple[float, float], limit: float) -> Verdict:
    """Is the quantity in `interval` at most `limit`? An interval that straddles the limit, or is NaN, cannot say."""
    low, high = interval
    if high <= limit:
        return Verdict.HOLDS
    return Verdict.VIOLATED if low > limit else Verdict.INCONCLUSIVE


def jointly(verdicts: Iterable[Verdict]) -> Verdict:
    """One violation is enough. `holds` needs every part to hold, and at least one part."""
    seen = set(verdicts)
    if Verdict.VIOLATED in seen:
        return Verdict.VIOLATED
    return Verdict.HOLDS if seen == {Verdict.HOLDS} else Verdict.INCONCLUSIVE


def all_at_most(estimates: Sequence[Estimate], limit: float) -> Verdict:
    """Many comparisons at once. Any one could raise a false alarm, so the lower limits are Bonferroni's."""
    return jointly(at_most((each.interval(ALPHA / len(estimates))[0], each.high), limit) for each in estimates)
