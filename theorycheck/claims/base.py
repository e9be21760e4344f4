"""What every claim provides, and what is done for all of them alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict

from theorycheck.claims.premises import MET, Premise, doubts_about
from theorycheck.claims.sample import OK, Columns, Sample
from theorycheck.stats.estimate import Estimate, jackknife
from theorycheck.stats.verdict import Verdict

MOST_FAILURES = 0.01  # in any cell. Failures are the hardest data sets, so more of them forbid `holds`.
KEYS = ["n", "p", "block", "replicate", "status"]
SIZE_LABEL, DIMENSION_LABEL = "sample size $n$", "effective dimension $p_G$"


@dataclass(frozen=True)
class Panel:
    """One plot of a finding's points: those of one `statistic`, against the column `x`."""

    statistic: str
    y_label: str
    x: str = "n"
    x_label: str = SIZE_LABEL
    series: str | None = "p"  # the column whose values each get a line
    slope: float | None = None  # the bound's, drawn as a guide
    reference: str | None = None  # the label for a curve through the column "reference"
    log_y: bool = True


@dataclass(frozen=True, eq=False)
class Finding:
    """What one experiment says about one claim. `points` has the rows made by `point`."""

    verdict: Verdict
    measured: str
    sharpness: str
    reading: str
    points: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    exponents: dict[str, Estimate] = field(default_factory=dict)
    premises: str = ""
    measurements: int = 0
    failures: int = 0


class Claim(BaseModel, ABC):
    """The fields of a subclass are the options that an experiment file may set."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: ClassVar[str]
    title: ClassVar[str]
    statement: ClassVar[str]  # Markdown
    formula: ClassVar[str]  # the bound alone, in TeX
    premises: ClassVar[tuple[Premise, ...]]
    least_sizes: ClassVar[int] = 1  # how many values of n it needs

    @abstractmethod
    def measure(self, sample: Sample) -> Columns:
        """What to store for one block of replicates."""

    @abstractmethod
    def judge(self, table: pd.DataFrame) -> Finding:
        """Judge the rows that have a measurement. Each also carries the conditions of its design."""

    @classmethod
    @abstractmethod
    def panels(cls) -> tuple[Panel, ...]: ...

    def doubts(self, conditions: pd.DataFrame) -> list[str]:
        return doubts_about(self.premises, conditions)

    def conclude(self, table: pd.DataFrame, conditions: pd.DataFrame) -> Finding:
        """The finding, with its premises and its failed replicates taken into account."""
        measures = table.drop(columns=KEYS)
        usable = table[measures.notna().all(axis=1) & (not measures.empty)]
        blocks = usable.groupby(["n", "p"]).block.nunique()
        if len(blocks) < table.groupby(["n", "p"]).ngroups or blocks.min() < 2:
            finding = Finding(Verdict.INCONCLUSIVE, "nothing", "", "Some cell has too few measurements to be judged.")
        else:
            finding = self.judge(usable.merge(conditions, on=["n", "p", "block"]))

        failed = table.status != OK
        premises = "; ".join(self.doubts(conditions)) or MET
        finding = replace(finding, premises=premises, measurements=len(table), failures=int(failed.sum()))
        if not failed.any():
            return finding
        worst = failed.groupby([table.n, table.p]).mean().max()
        reading = (
            f"{finding.reading} {failed.sum():,} of {len(table):,} measurements failed, {worst:.0%} in the worst cell; "
            f"most often: {table.status[failed].mode()[0]}."
        )
        # The rows that are left are a biased sample, and untrusted values can break a bound as well as meet it.
        verdict = Verdict.INCONCLUSIVE if worst > MOST_FAILURES else finding.verdict
        return replace(finding, verdict=verdict, reading=reading)


@dataclass(frozen=True, eq=False)
class Cell:
    """The rows of one point of the grid."""

    n: int
    p: int
    rows: pd.DataFrame

    @property
    def effective_dimension(self) -> float:
        return float(self.rows.effective_dimension.mean())

    def estimate(self, statistic: Callable[..., float], *columns: str) -> Estimate:
        """`statistic` of the named columns. Its error includes the noise of designs and of posterior draws."""
        return jackknife(
            statistic, *(self.rows[name].to_numpy() for name in columns), blocks=self.rows.block.to_numpy()
        )

    def point(self, statistic: str, estimate: Estimate, **more: Any) -> dict[str, Any]:
        return point(statistic, estimate, n=self.n, p=self.p, p_G=self.effective_dimension, **more)


def cells(table: pd.DataFrame) -> Iterator[Cell]:
    for (n, p), rows in table.groupby(["n", "p"]):
        yield Cell(int(n), int(p), rows)


def point(statistic: str, estimate: Estimate, **more: Any) -> dict[str, Any]:
    """One row of a figure's table: an estimate with its 95% interval, and where it was measured."""
    low, high = estimate.interval()
    return {
        "statistic": statistic,
        "value": estimate.value,
        "stderr": estimate.stderr,
        "low": low,
        "high": high,
        **more,
    }


def with_interval(estimate: Estimate, digits: int = 2) -> str:
    value, low, high = (signed(number, digits) for number in (estimate.value, *estimate.interval()))
    return f"{value} [{low}, {high}]"


def signed(number: float, digits: int = 2) -> str:
    return f"{number:z.{digits}f}".replace("-", "−")
