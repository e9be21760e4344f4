"""Judging a rate, whose constant is unknown: statistic/formula must not grow along any edge of the claim's region."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.engine.judges.comparisons import Comparison, around, compare_slopes
from theorycheck.engine.judges.outcomes import Check, Judgement, Kind, Note, Reason, Sharpness, note
from theorycheck.stats.estimate import Estimate, current_error_rate, error_rate
from theorycheck.stats.exponents import PowerLaw
from theorycheck.stats.trends import LEAST_STEP, Trend
from theorycheck.stats.verdict import Side, Verdict

BEND = 2  # the slope at the far end alone violates a rate only beyond this many margins
FAR_PAST = 10  # times its formula, a statistic is no longer given the benefit of an untested edge


@dataclass(frozen=True, kw_only=True)
class Edge:
    """A way to infinity. Each axis in `direction` moves as that power of one growing number."""

    direction: Mapping[str, float]
    margin: float
    is_remote: bool = False  # it runs along a boundary of the region that no cell comes near


def judge_growth(laws: Sequence[PowerLaw], edges: Sequence[Edge], side: Side) -> Judgement:
    """`laws` has that of statistic/formula for each edge."""
    growths = [law.contrast(edge.direction) for law, edge in zip(laws, edges, strict=True)]
    # Where the ratio is constant along the other edges, a remote one is seen from anywhere. Elsewhere it would be an
    # extrapolation, which a crossover fools.
    near = [(edge, growth) for edge, growth in zip(edges, growths, strict=True) if not edge.is_remote]
    is_flat = all(abs(growth.value) <= edge.margin for edge, growth in near)
    among = len(edges) if is_flat else len(near)
    checks = [
        _judge_edge(law, edge, growth, side, among)
        if is_flat or not edge.is_remote
        else _remote(law, edge, growth, side)
        for law, edge, growth in zip(laws, edges, growths, strict=True)
    ]
    return Judgement(checks=tuple(checks))


def _judge_edge(law: PowerLaw, edge: Edge, growth: Estimate, side: Side, among: int) -> Check:
    check, _ = compare_slopes(edge.direction, [({}, growth)], 0, side, edge.margin, among)
    trends = {axis: Trend.of(law, edge.direction, axis) for axis in edge.direction}
    known = {axis: trend for axis, trend in trends.items() if trend}
    if check.verdict is Verdict.VIOLATED:
        sign = int(np.sign(growth.value))
        for axis in [axis for axis in edge.direction if np.ptp(np.log(law.sizes[axis])) < LEAST_STEP]:
            return _overruled(check, Verdict.INCONCLUSIVE, note(Reason.NARROW_AXIS, axis=axis))
        for axis, trend in known.items():
            if trend.is_levelling_off(sign, edge.margin):
                return _overruled(check, Verdict.INCONCLUSIVE, _levelling(axis, trend))
        is_straight = bool(known) and all(trend.is_persistent(sign) for trend in known.values())
        return check if is_straight else replace(check, cause=note(Reason.MAY_LEVEL_OFF))
    if len(edge.direction) > 1:
        return check

    # The fit averages over the grid, and so would pass an error that first falls too fast and then stops.
    (axis,), ends = edge.direction, list(_far_ends(law, edge))
    with error_rate(current_error_rate() / among / max(len(ends), 1)):
        beyond = [end for end in ends if _is_beyond(end[0], edge.margin, side)]
        for slope, own in beyond:
            is_levelling = own is not None and own.is_levelling_off(int(np.sign(slope.value)), edge.margin)
            if _is_beyond(slope, BEND * edge.margin, side) and not is_levelling:
                return _overruled(check, Verdict.VIOLATED, note(Reason.BENDS, axis=axis, slope=slope))
    return (
        _overruled(check, Verdict.INCONCLUSIVE, note(Reason.BENDS, axis=axis, slope=beyond[0][0])) if beyond else check
    )


def _far_ends(law: PowerLaw, edge: Edge) -> Iterator[tuple[Estimate, Trend | None]]:
    """The last slope along an axis: that of the whole grid, and that of each of its lines."""
    (axis,) = edge.direction
    others = np.column_stack([np.zeros(law.count), *(values for name, values in law.sizes.items() if name != axis)])
    lines: Array = np.unique(others, axis=0, return_inverse=True)[1].ravel()
    for cells in [np.full(law.count, True), *(lines == line for line in range(lines.max() + 1) if lines.any())]:
        trend = Trend.of(law, edge.direction, axis, cells)
        weights = trend.last if trend else None if cells.all() else law.weights(edge.direction, cells)
        if weights is not None:
            yield law.combined(weights), trend


def _is_beyond(slope: Estimate, margin: float, side: Side) -> bool:
    return Comparison(slope, around(0, margin, side)).verdict() is Verdict.VIOLATED


def _levelling(axis: str, trend: Trend) -> Note:
    slopes = {"previous": trend.law.combined(trend.previous), "last": trend.law.combined(trend.last)}
    return note(Reason.LEVELLING_OFF, axis=axis, **slopes)


def _overruled(check: Check, verdict: Verdict, cause: Note) -> Check:
    sharpness = Sharpness.TOO_STRONG if verdict is Verdict.VIOLATED else Sharpness.UNRESOLVED
    return replace(check, verdict=verdict, sharpness=sharpness if check.sharpness else None, cause=cause)


def _remote(law: PowerLaw, edge: Edge, growth: Estimate, side: Side) -> Check:
    """It is left untested. But a statistic that is far past its formula, and heads further, cannot be passed."""
    is_past = any(each.value * (-1 if side == "lower" else 1) > np.log(FAR_PAST) for each in law.logs)
    is_suspect = is_past and _is_beyond(growth, edge.margin, side)
    return Check(
        kind=Kind.SLOPE,
        verdict=Verdict.INCONCLUSIVE if is_suspect else Verdict.HOLDS,
        value=growth.value,
        interval=growth.interval(),
        direction=edge.direction,
        sharpness=Sharpness.UNTESTED,
        cause=note(Reason.UNTESTED_EDGE, direction=edge.direction),
    )
