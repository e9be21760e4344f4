"""What every claim provides, and what is done for all of them alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict

from theorycheck.claims.looseness import Looseness
from theorycheck.claims.panels import AnyPanel
from theorycheck.claims.premises import FOR_THE_POSTERIOR, MET, Premise, doubts_about
from theorycheck.claims.sample import OK, Batch, Columns, Sample
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model
from theorycheck.models.scores import ScoreLaw
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.verdict import Verdict

MOST_FAILURES = 0.01  # in any cell
KEYS = ["n", "p", "block", "replicate", "status"]


@dataclass(frozen=True, eq=False)
class Finding:
    """What one experiment says about one claim. `points` has the rows made by `cells.point`."""

    verdict: Verdict
    measured: str
    sharpness: str = ""  # empty where the claim is not a bound
    reading: str = ""
    points: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    exponents: dict[str, Estimate] = field(default_factory=dict)
    looseness: tuple[Looseness, ...] = ()
    premises: str = ""
    data_sets: int = 0  # in the cell with fewest
    measurements: int = 0
    failures: int = 0


def undecided(reason: str) -> Finding:
    return Finding(Verdict.INCONCLUSIVE, "nothing", "", reason)


class Claim(BaseModel, ABC):
    """The fields of a subclass are the options that an experiment file may set."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: ClassVar[str]
    title: ClassVar[str]
    statement: ClassVar[str]  # Markdown
    formula: ClassVar[str]  # the bound alone, in TeX
    premises: ClassVar[tuple[Premise, ...]] = FOR_THE_POSTERIOR  # all of them
    needs: ClassVar[dict[str, int]] = {}  # how many values the grid must have, by key
    side_by_side: ClassVar[bool] = False  # its panels come in pairs to be compared, and show one experiment

    @abstractmethod
    def measure(self, sample: Sample) -> Columns:
        """What to store for one block of replicates."""

    @abstractmethod
    def judge(self, table: pd.DataFrame) -> Finding:
        """Judge the rows that have a measurement. Each also carries the conditions of its design."""

    @classmethod
    def panels(cls) -> tuple[AnyPanel, ...]:
        """What to draw of the finding's points. Without panels the claim has no figure."""
        return ()

    def check(self, law: ScoreLaw, prior: Penalty) -> None:
        """Raise InputError, before any work, if the claim cannot be measured on such a model."""

    def check_model(self, model: Model) -> None:
        """The same, for a claim that needs more of a model than its log-densities."""

    def doubts(self, conditions: pd.DataFrame) -> list[str]:
        return doubts_about(self.premises, conditions)

    def conclude(self, table: pd.DataFrame, conditions: pd.DataFrame) -> Finding:
        """The finding, with its premises and its failed replicates taken into account."""
        measures = table.drop(columns=KEYS)
        usable = table[measures.notna().all(axis=1) & (not measures.empty)]
        blocks = usable.groupby(["n", "p"]).block.nunique()
        data_sets = table.drop_duplicates(["n", "p", "block", "replicate"]).groupby(["n", "p"]).size()
        if len(blocks) < len(data_sets) or blocks.min() < 2:
            finding = undecided("Some cell has too few measurements to be judged.")
        else:
            finding = self.judge(usable.merge(conditions, on=["n", "p", "block"], suffixes=("", "_condition")))

        failed = table.status != OK
        finding = replace(
            finding,
            premises="; ".join(self.doubts(conditions)) or MET,
            data_sets=int(data_sets.min()),
            measurements=len(table),
            failures=int(failed.sum()),
        )
        if not failed.any():
            return finding
        # By data set, since one that failed may have fewer rows than the others.
        by_data_set = failed.groupby([table.n, table.p, table.block, table.replicate]).mean()
        worst = by_data_set.groupby(["n", "p"]).mean().max()
        reading = (
            f"{finding.reading} {failed.sum():,} of {len(table):,} measurements failed, {worst:.1%} in the worst cell; "
            f"most often: {table.status[failed].mode()[0]}."
        )
        if worst <= MOST_FAILURES:
            return replace(finding, reading=reading)
        # Failures are the hardest data sets: what is left is a biased sample, which can break a bound or meet it.
        measured = f"{worst:.0%} of a cell failed"
        return replace(finding, verdict=Verdict.INCONCLUSIVE, measured=measured, sharpness="", reading=reading)


class ModelFreeClaim(Claim):
    """A claim that makes its own test functions. Its experiment has no model and no prior."""

    premises = ()

    @abstractmethod
    def measure(self, sample: Batch) -> Columns: ...
