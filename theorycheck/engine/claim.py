"""What every claim provides, and what is done for all of them alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import pandas as pd
from pydantic import BaseModel, ConfigDict

from theorycheck.engine.cells import Axes, axes_of
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.panels import AnyPanel
from theorycheck.engine.simulator import OK, Columns
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.verdict import Verdict

PremiseState: TypeAlias = Literal["met", "unproven", "failed"]
MET: PremiseState = "met"
MOST_FAILURES = 0.01  # in any cell


@dataclass(frozen=True, kw_only=True)
class Looseness:
    """Of a bound with explicit constants, in one cell."""

    bound: str
    cell: str
    factor: Estimate  # by which the bound exceeds what was measured
    informative_from: float  # the size from which it says anything; 0 if it always does


@dataclass(frozen=True, eq=False)
class Finding:
    """What one experiment says about one claim.

    Parameters
    ----------
    verdict
        On the claim's conclusion.
    measured
        What was measured, in a few words.
    sharpness
        Whether the bound is attained; empty where the claim is no bound.
    reading
        A sentence of explanation, for the report.
    points
        What the figure draws: the rows made by `cell.point`.
    exponents
        Of a rate, by axis.
    constant
        The largest statistic/bound on the grid.
    details
        More columns for the claim's table in the appendix, by heading.
    premises, premise_state, ranges, data_sets, measurements, failures
        Filled in by the run, and written to `verdicts.json`, but for `data_sets`: those of the cell with fewest.

    Examples
    --------
    >>> finding = tc.testing.assert_rate(lambda n, rng: rng.exponential() / n, [10, 1000], exponent=-1)
    >>> finding.verdict.value, round(finding.exponents["n"].value, 1)
    ('holds', -1.0)
    """

    verdict: Verdict
    measured: str
    sharpness: str = ""  # empty where the claim is not a bound
    reading: str = ""  # the explanation in the report
    points: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    exponents: dict[str, Estimate] = field(default_factory=dict)
    looseness: tuple[Looseness, ...] = ()
    premises: str = ""
    data_sets: int = 0  # in the cell with fewest
    measurements: int = 0
    failures: int = 0
    constant: float | None = None  # the largest statistic/bound
    constant_stderr: float = 0.0  # 0 for the largest over single replicates
    premise_state: PremiseState | None = None
    ranges: dict[str, list[Any]] = field(default_factory=dict, repr=False)  # of each axis
    panels: tuple[AnyPanel, ...] = field(default=(), repr=False)  # in place of the claim's own
    details: dict[str, str] = field(default_factory=dict, repr=False)  # more columns for the appendix, by heading

    @property
    def constant_estimate(self) -> Estimate | None:
        return None if self.constant is None else Estimate(self.constant, self.constant_stderr)


def undecided(reason: str) -> Finding:
    return Finding(Verdict.INCONCLUSIVE, "nothing", reading=reason)


def worst_state(states: Iterable[PremiseState | None]) -> PremiseState | None:
    return max(states, key=[None, "met", "unproven", "failed"].index)


class Claim(BaseModel, ABC):
    """Measures columns from a sample, and judges them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    simulators: ClassVar[tuple[str | None, ...]] = (None,)  # the keys of those whose samples it can measure
    needs: ClassVar[dict[str, int]] = {}  # how many values the grid must have, by axis
    algorithm: ClassVar[str | None] = None  # that which it runs, if any
    side_by_side: ClassVar[bool] = False  # its panels come in pairs to be compared, and show one experiment

    @abstractmethod
    def measure(self, sample: Any) -> Columns:
        """What to store for one block of replicates."""

    @abstractmethod
    def judge(self, table: pd.DataFrame) -> Finding:
        """Judge the rows that have a measurement. Each also carries the conditions of its block."""

    @classmethod
    def panels(cls) -> tuple[AnyPanel, ...]:
        """What to draw of the finding's points. Without panels the claim has no figure."""
        return ()

    def unmet_premises(self, conditions: pd.DataFrame) -> dict[str, PremiseState] | None:
        """The state of each, by its description. None for a claim without premises."""
        return None

    def at(self, cell: Axes) -> Self:
        """The claim with any of its options that the cell sets."""
        return self

    def on(self, grid: Grid) -> Self:
        """The claim, ready to be judged on this grid."""
        return self

    def select(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of the cells that it speaks of."""
        return table

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        """The axes for each of whose values it is judged apart."""
        return []

    def is_measured(self, table: pd.DataFrame) -> "pd.Series[bool]":
        measures = table.drop(columns=[*axes_of(table), "block", "replicate", "status"])
        return measures.notna().all(axis=1) & (not measures.empty)

    def conclude(self, table: pd.DataFrame, conditions: pd.DataFrame) -> Finding:
        """The finding, with its premises and its failed replicates taken into account."""
        axes, usable, failed = axes_of(table), table[self.is_measured(table)], table.status != OK
        # By data set, since one that failed may have fewer rows than the others.
        by_data_set = failed.groupby([table[key] for key in (*axes, "block", "replicate")], dropna=False).mean()
        by_cell = by_data_set.groupby(axes, dropna=False)
        blocks = usable.groupby(axes).block.nunique()
        if len(blocks) < by_cell.ngroups or blocks.min() < 2:
            finding = undecided("Some cell has too few measurements to be judged.")
        elif conditions.columns[-1] == "block":
            finding = self.judge(usable)
        else:
            finding = self.judge(usable.merge(conditions, on=[*axes, "block"], suffixes=("", "_condition")))

        if (unmet := self.unmet_premises(conditions)) is not None:
            finding = replace(
                finding, premises="; ".join(unmet) or MET, premise_state=worst_state([MET, *unmet.values()])
            )
        finding = replace(
            finding,
            data_sets=int(by_cell.size().min()),
            measurements=len(table),
            failures=int(failed.sum()),
        )
        if not failed.any():
            return finding
        worst = by_cell.mean().max()
        explanation = (
            f"{finding.reading} {failed.sum():,} of {len(table):,} measurements failed, {worst:.1%} in the worst cell; "
            f"most often: {table.status[failed].mode()[0]}."
        )
        if worst <= MOST_FAILURES:
            return replace(finding, reading=explanation)
        # Failures are the hardest data sets: what is left is a biased sample, which can break a bound or meet it.
        measured = f"{worst:.0%} of a cell failed"
        return replace(
            finding, verdict=Verdict.INCONCLUSIVE, measured=measured, sharpness="", constant=None, reading=explanation
        )


class NamedClaim(Claim):
    """A claim that is a class. Its fields are the options that an experiment file may set."""

    id: ClassVar[str]
    title: ClassVar[str]
    statement: ClassVar[str]  # Markdown
    formula: ClassVar[str]  # the bound alone, in TeX

    def at(self, cell: Axes) -> Self:
        start = f"options.{self.id}."
        options = {axis.removeprefix(start): value for axis, value in cell.items() if axis.startswith(start)}
        return self.model_validate(self.model_dump() | options) if options else self
