"""Judging a rate, whose constant is unknown: statistic/formula must not grow along any edge of the claim's region."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.engine.judges.comparisons import Comparison, around, compare_all, compare_slopes
from theorycheck.engine.judges.outcomes import Check, Judgement, Kind, Reason, Sharpness, note
from theorycheck.stats.estimate import Estimate, current_error_rate, error_rate
from theorycheck.stats.exponents import PowerLaw, local_exponents
from theorycheck.stats.verdict import Side, Verdict

BEND = 2  # a local exponent may stray this many margins


@dataclass(frozen=True, kw_only=True)
class Edge:
    """A way to infinity. Each axis in `direction` moves as that power of one growing number."""

    direction: Mapping[str, float]
    margin: float
    is_remote: bool = False  # it runs along a boundary of the region that no cell comes near
    is_inside: bool = False  # of a region that has a boundary


def judge_growth(
    sizes: Mapping[str, Array], ratios: Sequence[Estimate], edges: Sequence[Edge], side: Side
) -> Judgement:
    """`sizes` and `ratios` have an entry for each cell."""
    law = PowerLaw(sizes, ratios)
    growths = [law.contrast(edge.direction) for edge in edges]
    # Where the ratio is constant along the other edges, a remote one is seen from anywhere. Elsewhere it would be an
    # extrapolation, which a crossover fools.
    is_flat = all(
        abs(each.value) <= edge.margin for each, edge in zip(growths, edges, strict=True) if not edge.is_remote
    )
    tested = [is_flat or not edge.is_remote for edge in edges]
    checks = [
        _judge_edge(sizes, ratios, edge, growth, side, sum(tested)) if is_tested else _untested(edge, growth)
        for edge, growth, is_tested in zip(edges, growths, tested, strict=True)
    ]
    return Judgement(checks=tuple(checks))


def _judge_edge(
    sizes: Mapping[str, Array], ratios: Sequence[Estimate], edge: Edge, growth: Estimate, side: Side, among: int
) -> Check:
    check, _ = compare_slopes(edge.direction, [({}, growth)], 0, side, edge.margin)
    if edge.is_inside:
        return check
    with error_rate(current_error_rate() / among):  # any edge could raise a false alarm
        if check.verdict is Verdict.VIOLATED:
            check = replace(check, verdict=Comparison(growth, check.allowed).verdict())
        # The fit averages over the grid, and so would pass an error that first falls too fast and then stops.
        ((axis, power),) = edge.direction.items()
        lines = [line[:: int(power)] for line in local_exponents(axis, sizes, ratios)]
        steps = [each.scaled(power) for line in lines for each in (line if side == "both" else line[-1:])]
        if check.verdict is Verdict.VIOLATED or not steps:
            return check
        bend, _ = compare_all("", [Comparison(each, around(0, BEND * edge.margin, side)) for each in steps])
    if bend.verdict is not Verdict.VIOLATED:
        return check
    cause = note(Reason.BENDS, axis=axis, slope=bend.value)
    return replace(check, verdict=Verdict.VIOLATED, sharpness=None, cause=cause)


def _untested(edge: Edge, growth: Estimate) -> Check:
    return Check(
        kind=Kind.SLOPE,
        verdict=Verdict.HOLDS,
        value=growth.value,
        interval=growth.interval(),
        allowed=(-np.inf, np.inf),
        direction=edge.direction,
        sharpness=Sharpness.UNTESTED,
        cause=note(Reason.UNTESTED_EDGE, direction=edge.direction),
    )
