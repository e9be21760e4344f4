"""What a simulator stores, and what it knows about each column."""

from dataclasses import dataclass
from math import inf

from numpy.typing import ArrayLike

type Columns = dict[str, ArrayLike]
OK = "ok"  # the status of a replicate that did not fail
CONDITIONS = "conditions"  # the table of what the replicates of each block share


@dataclass(frozen=True, kw_only=True)
class Column:
    """Any claim that names the column inherits these. The formulas are in the axes and the conditions."""

    low: float = -inf  # its range
    high: float = inf
    floor: str | None = None  # a formula: up to this size it is numerical error
    zero_if: str | None = None  # a condition under which it is zero in theory
    error_freedom: float | None = None  # if each value has an error, in NAME_stderr: the degrees of freedom of that
    definition: str | None = None  # a formula in other columns, if it is not measured itself
    label: str | None = None  # for a figure


@dataclass(frozen=True, kw_only=True)
class MeasuredAxis:
    """An axis that grows, and that the grid does not set: in each cell it is the mean of a condition."""

    condition: str
    stands_for: tuple[str, ...]  # the axes that act only through it
    leeway: float  # times a rate's tolerance, along an edge on which it grows
