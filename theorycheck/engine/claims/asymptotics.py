"""Where an asymptotic claim is heading: the direction of each axis, and the edges of the region that it speaks of."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations, product
from typing import Annotated

import numpy as np
from pydantic import AfterValidator
from scipy import linalg

from theorycheck.arrays import Array
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.claims.formula import Texts, as_tuple
from theorycheck.engine.claims.leading_terms import signed_terms
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.judges.growth import Edge
from theorycheck.engine.judges.outcomes import Judgement, Reason, undecided
from theorycheck.errors import InputError, unknown
from theorycheck.stats.verdict import Verdict

type Directions = Mapping[str, int]  # 1 for an axis that grows, -1 for one that goes to 0
NEAR_A_BOUNDARY = 0.01  # as p/n is, of p <= n
MOST_SHOWN = 8  # readings
DECIMALS = 6  # of a fitted power that is more than rounding


def directions_of(along: str | tuple[str, ...] | None) -> dict[str, int]:
    directions = {}
    for entry in as_tuple(along or ()):
        if not (found := re.fullmatch(r"\s*([^\s,>→]+?)\s*(?:(?:->|→)\s*(0|inf|infinity|∞)\s*)?", entry)):
            raise InputError(f"must be an axis, as 'n', or one with its limit, as 'h -> 0', or a list; not {entry!r}")
        if found[1] in directions:
            raise InputError(f"lists {found[1]} twice")
        directions[found[1]] = -1 if found[2] == "0" else 1
    return directions


def _checked(along: str | tuple[str, ...]) -> str | tuple[str, ...]:
    directions_of(along)
    return along


type Along = Annotated[str | Texts, AfterValidator(_checked)]


def check_along(along: str | tuple[str, ...] | None, grid: Grid, measured_axes: Collection[str]) -> None:
    for axis in directions_of(along).keys() - set(measured_axes):
        if axis not in grid.axes:
            raise ConfigError("along", unknown("axis", axis, [*grid.axes, *measured_axes]))
        if not grid.is_numeric(axis):
            raise ConfigError("along", f"{axis} has labels, and no limit")


def along_of(directions: Directions) -> str | list[str]:
    """The argument `along` that states them."""
    entries = [axis if sign > 0 else f"{axis} -> 0" for axis, sign in directions.items()]
    return entries[0] if len(entries) == 1 else entries


def readings(axes: Iterable[str], evidence: Evidence) -> list[dict[str, int]]:
    """Every way in which these axes could all be heading. One of whole numbers grows."""
    signs = {axis: (1,) if evidence.grows(axis) else (-1, 1) for axis in axes}
    return [dict(zip(signs, each, strict=True)) for each in product(*signs.values())]


def agreed(outcomes: Sequence[tuple[Directions, Judgement]]) -> Judgement:
    """Nothing is guessed: there is a verdict only if every reading gives it."""
    (_, first), verdicts = outcomes[0], [each.verdict for _, each in outcomes]
    if len(set(verdicts)) == 1:
        return first
    shown = [(along_of(directions), each.verdict) for directions, each in outcomes][:MOST_SHOWN]
    by_chance = not {Verdict.HOLDS, Verdict.VIOLATED} <= set(verdicts)
    return replace(first, checks=undecided(Reason.AMBIGUOUS, readings=shown, by_chance=by_chance).checks)


def acting_through(axes: Iterable[str], evidence: Evidence) -> set[str]:
    """These axes, and all that they are computed from or stand for."""
    stood_for = {axis: known.stands_for for axis, known in evidence.measured_axes.items()}
    return evidence.grid.inputs(each for axis in axes for each in (axis, *stood_for.get(axis, ())))


def edges(
    sizes: Mapping[str, Array],
    directions: Directions,
    region: Sequence[Formula],
    evidence: Evidence,
    tolerance: float,
    crossovers: Sequence[Array] = (),
) -> list[Edge]:
    """In logarithms the region is a cone, and a ratio that is a power law is bounded there if it is so on the edges.

    Each exponent is allowed the tolerance, so an edge on which several axes move is allowed the sum of theirs. The
    `crossovers` of a formula cut the cone into parts, each with edges of its own.
    """
    signs = np.array([directions[axis] for axis in sizes])
    boundaries = _boundaries(np.log(list(sizes.values())).T * signs, region, evidence)
    leeways = [evidence.measured_axes[axis].leeway if axis in evidence.measured_axes else 0 for axis in sizes]
    return [
        Edge(
            direction={axis: float(power) for axis, power in zip(sizes, ray * signs, strict=True) if power},
            margin=tolerance * float(max(ray.sum(), *(ray * leeways))),
            is_remote=int(np.count_nonzero(ray)) > 1
            and any(nearest < NEAR_A_BOUNDARY for normal, nearest in boundaries if abs(normal @ ray) < 1e-4),
        )
        for ray in _extreme_rays(
            [normal for normal, _ in boundaries], [each * signs for each in crossovers], len(sizes)
        )
    ]


def _boundaries(logs: Array, region: Sequence[Formula], evidence: Evidence) -> list[tuple[Array, float]]:
    """The outward normal of each inequality that ties axes together, and how near to it the nearest cell lies.

    An inequality that is no power law is replaced by the one that fits it best on these cells.
    """
    found, design = [], np.column_stack([np.ones(len(logs)), logs])
    for term in region:
        axes, share = [name for name in term.names if name in evidence.axes], _share_used(term.tree)
        if share is None or len(axes) < 2 or term.statistics or set(term.names) & set(evidence.names) - set(axes):
            continue
        shares = np.array([float(share(cell.axes)) for cell in evidence.cells])
        if not ((shares > 0) & np.isfinite(shares)).all():
            continue
        normal = np.linalg.lstsq(design, np.log(shares))[0][1:].round(DECIMALS)
        # A bound on all growth, as n * p <= 1e6 is, only trims the grid. But p <= n does hold p back where n is fixed.
        is_held = any(len(set(evidence.along(axis))) == 1 for axis in axes)
        if normal.max() > 0 and (normal.min() < 0 or is_held):
            found.append((normal, shares.max() ** (1 / (-normal[normal < 0].sum() or 1))))
    return found


def _share_used(inequality: ast.expr, sign: int = 1) -> Formula | None:
    """Its lesser side over its greater, however it is spelt: p/n for p <= n, for n - p > 1 and for not p > n."""
    match inequality:
        case ast.UnaryOp(ast.Not(), opposite):
            return _share_used(opposite, -sign)
        case ast.Compare(less, [ast.Lt() | ast.LtE()], [more]) | ast.Compare(more, [ast.Gt() | ast.GtE()], [less]):
            terms = [*signed_terms(less, sign), *signed_terms(more, -sign)]
        case _:
            return None
    sides = [[term for own, term in terms if own == side] for side in (1, -1)]
    # A constant beside a size soon counts for nothing.
    sides = [[each for each in side if Formula.of(each).names] or side for side in sides]
    if not all(sides):
        return None
    lesser, greater = (Formula.of(reduce(lambda a, b: ast.BinOp(a, ast.Add(), b), side)) for side in sides)
    return lesser / greater


def _extreme_rays(normals: list[Array], cuts: list[Array], dimension: int) -> list[Array]:
    """Of the cone of non-negative directions that cross no boundary. In each the least power that is not 0 is 1."""
    walls, rays = np.array([*-np.eye(dimension), *normals]), set()
    for chosen in combinations([*walls, *cuts], dimension - 1):
        line = linalg.null_space(np.array([np.zeros(dimension), *chosen])).T
        ray = np.where(np.abs(line[0]) > 1e-9, line[0], 0) * np.sign(line[0].sum())
        if len(line) == 1 and ray.any() and (walls @ ray < 1e-9).all():
            rays.add(tuple((ray / ray[ray > 0].min()).round(DECIMALS) + 0.0))
    return [np.array(ray) for ray in sorted(rays, key=lambda ray: (np.count_nonzero(ray), [-each for each in ray]))]
