"""Estimates against the range that a claim allows them, and replicates against their bounds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from theorycheck.engine.cells import Axes
from theorycheck.engine.judges.outcomes import Check, Judgement, Kind, Reason, Sharpness, note
from theorycheck.stats.estimate import Estimate, Weakness
from theorycheck.stats.verdict import Side, Verdict, jointly

MARGIN = 0.05  # on an exponent: no finite grid is exactly a power law
NEARLY_ATTAINED = 0.75  # the share of a bound that makes it sharp
REASONS = {
    Weakness.RARE_EVENTS: Reason.RARE_EVENTS,
    Weakness.HEAVY_TAIL: Reason.HEAVY_TAIL,
    Weakness.FAR_QUANTILE: Reason.FAR_QUANTILE,
}

type Estimates = Iterable[tuple[Axes, Estimate]]  # each with its cell


@dataclass(frozen=True)
class Comparison:
    estimate: Estimate
    allowed: tuple[float, float]
    cell: Axes = field(default_factory=dict)

    def verdict(self, among: int = 1) -> Verdict:
        """Any of `among` comparisons could raise a false alarm, on either side. To hold, each must hold by itself."""
        (least, most), (low, high) = self.allowed, self.estimate.interval()
        if least <= low and high <= most:
            return Verdict.HOLDS
        low, high = self.estimate.interval(among * max(1, int(np.isfinite(self.allowed).sum())))
        return Verdict.VIOLATED if low > most or high < least else Verdict.INCONCLUSIVE

    @property
    def excess(self) -> float:
        """How far the estimate lies beyond the nearer limit, in units of that limit if it is positive."""
        (least, most), value = self.allowed, self.estimate.value
        beyond, limit = max((value - most, most), (least - value, least))
        return np.inf if np.isnan(beyond) else beyond / limit if limit > 0 and np.isinf(self.allowed).any() else beyond


def around(target: float, tolerance: float, side: Side = "both") -> tuple[float, float]:
    """The range that is allowed: an "upper" claim has no lower limit, and a "lower" one no upper limit."""
    return -np.inf if side == "upper" else target - tolerance, np.inf if side == "lower" else target + tolerance


def compare_all(
    label: str, comparisons: Sequence[Comparison], kind: Kind = Kind.VALUE, among: int = 1
) -> tuple[Check, Comparison]:
    """The verdict of all, with the numbers of the worst that gives it. They are one of `among` such groups."""
    verdicts = [each.verdict(among * len(comparisons)) for each in comparisons]
    verdict = jointly(verdicts)
    worst = max(
        (each for each, own in zip(comparisons, verdicts, strict=True) if own is verdict), key=lambda each: each.excess
    )
    weakness = worst.estimate.weakness if verdict is Verdict.INCONCLUSIVE else None
    check = Check(
        kind=kind,
        verdict=verdict,
        label=label,
        value=worst.estimate.value,
        interval=worst.estimate.interval(),
        allowed=worst.allowed,
        cell=worst.cell,
        cause=note(REASONS[weakness], cell=worst.cell) if weakness else None,
    )
    return check, worst


def judge_all(label: str, comparisons: Sequence[Comparison]) -> Judgement:
    return Judgement(checks=(compare_all(label, comparisons)[0],))


def judge_limit(label: str, estimates: Estimates, target: float, tolerance: float, side: Side = "both") -> Judgement:
    """Is every one of these within `tolerance` of `target`?"""
    return judge_all(label, [Comparison(each, around(target, tolerance, side), cell) for cell, each in estimates])


def judge_bound(label: str, estimates: Estimates, limit: float) -> Judgement:
    """Is every one of these at most `limit`?"""
    listed = list(estimates)
    judgement, largest = judge_limit(label, listed, limit, 0, "upper"), max(listed, key=lambda each: each[1].value)[1]
    return with_constant(judgement, largest.scaled(1 / limit)) if limit > 0 else judgement


def judge_exponent(
    axis: str, exponents: Estimates, claimed: float, *, side: Side = "upper", margin: float = MARGIN
) -> Judgement:
    """Is every one of these exponents the claimed one; or at most, or at least that?"""
    check, worst = compare_slopes({axis: 1}, exponents, claimed, side, margin)
    return Judgement(checks=(check,), exponents={axis: worst})


def compare_slopes(
    direction: Mapping[str, float], slopes: Estimates, claimed: float, side: Side, margin: float, among: int = 1
) -> tuple[Check, Estimate]:
    """A one-sided claim is sharp if its slope is within the margin on the other side too."""
    comparisons = [Comparison(each, around(claimed, margin, side), cell) for cell, each in slopes]
    check, worst = compare_all("", comparisons, Kind.SLOPE, among)
    gap = worst.estimate.shifted(-claimed).scaled(-1 if side == "lower" else 1)
    attained = None if side == "both" else _sharpness(check.verdict, gap.interval(), -margin)
    return replace(check, direction=direction, sharpness=attained), worst.estimate


def judge_every(label: str, exceptions: int, count: int, cell: Axes) -> Judgement:
    """For a bound that no replicate may break. `cell` has the replicate that is farthest out, or else nearest."""
    verdict = Verdict.VIOLATED if exceptions else Verdict.HOLDS
    check = Check(kind=Kind.COUNT, verdict=verdict, label=label, value=exceptions, count=count, cell=cell)
    return Judgement(checks=(check,))


def judge_zero(sizes: Iterable[tuple[Axes, float, float]]) -> Judgement:
    """For a statistic that is zero in theory. In each cell it has a size, and a floor of numerical error."""
    cell, size, floor = max(sizes, key=lambda each: (each[1] > each[2], each[1]))
    verdict = Verdict.VIOLATED if size > floor else Verdict.HOLDS
    check = Check(kind=Kind.ZERO, verdict=verdict, value=size, allowed=(-np.inf, floor), cell=cell)
    return Judgement(checks=(check,), sharpness=Sharpness.EXACT if verdict is Verdict.HOLDS else None)


def with_constant(judgement: Judgement, share: Estimate) -> Judgement:
    """`share` is the largest statistic/bound; NaN where a ratio means nothing."""
    if np.isnan(share.value):
        return judgement
    attained = _sharpness(judgement.verdict, share.interval(), NEARLY_ATTAINED)
    return replace(judgement, constant=share, sharpness=attained)


def _sharpness(verdict: Verdict, interval: tuple[float, float], attained_from: float) -> Sharpness:
    low, high = interval
    if verdict is Verdict.VIOLATED:
        return Sharpness.TOO_STRONG
    if high < attained_from:
        return Sharpness.LOOSE
    return Sharpness.SHARP if low >= attained_from and verdict is Verdict.HOLDS else Sharpness.UNRESOLVED
