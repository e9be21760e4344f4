"""What a judge returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.engine.cells import Axes
from theorycheck.engine.panels import AnyPanel
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.verdict import Verdict, jointly


class Sharpness(StrEnum):
    SHARP = "sharp"
    LOOSE = "loose"
    UNRESOLVED = "unresolved"
    TOO_STRONG = "too strong"
    EXACT = "exact"
    UNTESTED = "untested"


class Kind(Enum):
    """What a check compares."""

    VALUE = auto()  # an estimate with a range
    SLOPE = auto()  # an exponent with a range
    COUNT = auto()  # every replicate with its bound; the value is the number that break it
    ZERO = auto()  # a statistic that must vanish with its numerical error
    NOTHING = auto()  # its note says why


class Reason(Enum):
    """Why a check is undecided, or what else a reader must know. Each has its words in findings/reasons.py."""

    NOISE = auto()
    ONE_OF_MANY = auto()
    ON_THE_LIMIT = auto()
    TOO_RARE_TO_SHOW = auto()
    NO_ERROR = auto()
    IMPRECISE = auto()
    RARE_EVENTS = auto()
    HEAVY_TAIL = auto()
    FAR_QUANTILE = auto()
    TOO_FEW = auto()
    FAILURES = auto()
    NOTHING_SELECTED = auto()
    NOT_APPLICABLE = auto()
    UNDEFINED = auto()
    VACUOUS = auto()
    NUMERICAL_ERROR = auto()
    NOT_POSITIVE = auto()
    NO_SIZE = auto()
    INFINITE = auto()
    NARROW_AXIS = auto()
    BENDS = auto()
    LEVELLING_OFF = auto()
    MAY_LEVEL_OFF = auto()
    CLOSING_IN = auto()
    AMBIGUOUS = auto()
    NO_SLOPE_ACROSS_ZERO = auto()
    MAY_BE_ROUNDING = auto()
    NOT_RANDOM = auto()
    TAKEN_AS_EXACT = auto()
    TAKEN_AS_ZERO = auto()
    UNSEEN_EVENTS = auto()
    ABOVE_THE_RANGE = auto()
    UNTESTED_AXIS = auto()
    UNTESTED_EDGE = auto()
    UNTESTED_PART = auto()
    RATIO_RANGE = auto()
    SELECTED = auto()
    NONE_SELECTED = auto()
    CASES = auto()
    OWN_WORDS = auto()


# More replicates may settle a verdict that is inconclusive for one of these.
BY_CHANCE = {
    *(Reason.RARE_EVENTS, Reason.HEAVY_TAIL, Reason.FAR_QUANTILE, Reason.TOO_FEW, Reason.NOTHING_SELECTED),
    *(Reason.NOT_POSITIVE, Reason.BENDS, Reason.LEVELLING_OFF, Reason.CLOSING_IN, Reason.OWN_WORDS),
}


@dataclass(frozen=True)
class Note:
    reason: Reason
    facts: Mapping[str, Any] = field(default_factory=dict)


def note(reason: Reason, **facts: Any) -> Note:
    return Note(reason, facts)


@dataclass(frozen=True, kw_only=True)
class Check:
    """One comparison. Where many of a kind were made, it is the worst, and has the verdict of them all."""

    kind: Kind
    verdict: Verdict
    label: str = ""  # the name of what was compared
    value: float = np.nan
    interval: tuple[float, float] = (np.nan, np.nan)
    allowed: tuple[float, float] = (-np.inf, np.inf)
    count: int = 0  # of the replicates that were counted
    cell: Axes = field(default_factory=dict)
    direction: Mapping[str, float] = field(default_factory=dict)  # of a slope: the power at which each axis moves
    sharpness: Sharpness | None = None  # of a slope
    cause: Note | None = None  # of the verdict, if that is not plain from the numbers

    @property
    def needs_replicates(self) -> bool:
        """Whether it is inconclusive, and more replicates could change that."""
        if self.verdict is not Verdict.INCONCLUSIVE:
            return False
        return self.cause is None or self.cause.reason in BY_CHANCE or bool(self.cause.facts.get("by_chance"))


@dataclass(frozen=True, eq=False, kw_only=True)
class Judgement:
    checks: tuple[Check, ...] = ()
    notes: tuple[Note, ...] = ()
    exponents: Mapping[str, Estimate] = field(default_factory=dict)
    constant: Estimate | None = None  # the largest statistic/bound
    extreme: tuple[Axes, Estimate] | None = None  # of a rate: the worst statistic/formula, with its cell
    sharpness: Sharpness | None = None  # of a bound with constants
    details: Mapping[str, Any] = field(default_factory=dict)  # more numbers for the appendix, by heading
    points: pd.DataFrame = field(default_factory=pd.DataFrame)
    panels: tuple[AnyPanel, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return jointly(check.verdict for check in self.checks)


def settled(verdict: Verdict, reason: Reason, **facts: Any) -> Judgement:
    """A verdict that rests on no comparison."""
    return Judgement(checks=(Check(kind=Kind.NOTHING, verdict=verdict, cause=Note(reason, facts)),))


def undecided(reason: Reason, **facts: Any) -> Judgement:
    return settled(Verdict.INCONCLUSIVE, reason, **facts)


def combine(*parts: Judgement, points: Iterable[dict[str, Any]] | pd.DataFrame = (), **fields: Any) -> Judgement:
    """A statement that holds if all its parts do. `fields` replace what the parts give, and `points` add to theirs."""
    closest = max(parts, key=lambda part: -np.inf if part.constant is None else part.constant.value)
    tables = [table for table in (*(part.points for part in parts), pd.DataFrame(points)) if len(table)]
    whole = Judgement(
        checks=tuple(check for part in parts for check in part.checks),
        notes=tuple(each for part in parts for each in part.notes),
        exponents={name: each for part in parts for name, each in part.exponents.items()},
        constant=closest.constant,
        sharpness=closest.sharpness,
        details={heading: each for part in parts for heading, each in part.details.items()},
        points=pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(),
        panels=tuple(panel for part in parts for panel in part.panels),
    )
    return replace(whole, **fields)
