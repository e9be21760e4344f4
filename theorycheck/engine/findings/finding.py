"""What one experiment says about one claim, in numbers and in words."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from theorycheck.engine.cells import Axes
from theorycheck.engine.judges.outcomes import Check
from theorycheck.engine.panels import AnyPanel
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.verdict import Verdict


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
        The explanation, for the report.
    points
        What the figure draws: the rows made by `cell.point`.
    exponents
        Of a rate, by axis.
    constant
        The largest statistic/bound on the grid.
    details
        More columns for the claim's table in the appendix, by heading.
    reason
        Why the verdict is `inconclusive`, and what would decide it. It is empty for any other verdict.
    worst_cell
        The axes of the cell that is farthest beyond the claim, or else nearest to that.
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
    sharpness: str = ""
    reading: str = ""
    points: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    exponents: dict[str, Estimate] = field(default_factory=dict)
    constant: float | None = None
    constant_stderr: float = 0.0  # 0 for the largest over single replicates
    details: dict[str, str] = field(default_factory=dict, repr=False)
    reason: str = field(default="", repr=False)
    worst_cell: Axes = field(default_factory=dict)
    premises: str = ""
    premise_state: str | None = None
    ranges: dict[str, list[Any]] = field(default_factory=dict, repr=False)  # of each axis
    data_sets: int = 0
    measurements: int = 0
    failures: int = 0
    checks: tuple[Check, ...] = field(default=(), repr=False)  # the numbers behind the verdict
    panels: tuple[AnyPanel, ...] = field(default=(), repr=False)  # in place of the claim's own
    # The parts of `measured`, `reading` and `premises`, for a table to lay out.
    lines: tuple[str, ...] = field(default=(), repr=False)
    sentences: tuple[str, ...] = field(default=(), repr=False)
    premise_lines: tuple[str, ...] = field(default=(), repr=False)

    @property
    def needs_replicates(self) -> bool:
        """Whether it is inconclusive, and more replicates could change that."""
        return self.verdict is Verdict.INCONCLUSIVE and any(each.needs_replicates for each in self.checks)

    @property
    def constant_estimate(self) -> Estimate | None:
        return None if self.constant is None else Estimate(self.constant, self.constant_stderr)
