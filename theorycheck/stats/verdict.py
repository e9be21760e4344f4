"""Three-valued verdicts, read from intervals."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.stats.estimate import Estimate, binomial_interval

Side: TypeAlias = Literal["both", "upper", "lower"]
NEARLY_ATTAINED = 0.75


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
    return jointly(at_most((each.interval(among=len(estimates))[0], each.high), limit) for each in estimates)


def all_shares_at_most(tests: Sequence[tuple[ArrayLike, float]]) -> Verdict:
    """As `all_at_most`, with exact binomial intervals. Each test is an array of outcomes and a limit on their share."""
    counts = [(int(np.sum(outcomes)), np.size(outcomes), limit) for outcomes, limit in tests]
    return jointly(
        at_most((binomial_interval(hits, trials, among=len(tests))[0], binomial_interval(hits, trials)[1]), limit)
        for hits, trials, limit in counts
    )


def all_within(gaps: Sequence[Estimate], tolerance: float, side: Side = "both") -> Verdict:
    """Is none of these above `tolerance` ("upper"), below minus that ("lower"), or either?"""
    signs = {"both": (1, -1), "upper": (1,), "lower": (-1,)}[side]
    return all_at_most([each.scaled(sign) for each in gaps for sign in signs], tolerance)


def sharpness(verdict: Verdict, interval: tuple[float, float], attained_from: float = NEARLY_ATTAINED) -> str:
    """Does a bound that was judged so leave room? By default the interval is that of statistic/bound."""
    low, high = interval
    if verdict is Verdict.VIOLATED:
        return "too strong"
    if high < attained_from:
        return "loose"
    return "sharp" if low >= attained_from and verdict is Verdict.HOLDS else "unresolved"
