"""Tables of replicates, and the verdicts that follow from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.claims.base import Finding
from theorycheck.claims.catalogue import CLAIMS
from theorycheck.errors import InputError, unknown
from theorycheck.stats.verdict import Verdict
from theorycheck.study.blocks import CONDITIONS
from theorycheck.study.experiment import Experiment, ProfileName


@dataclass(frozen=True, eq=False)
class Run:
    """One experiment, run once."""

    experiment: Experiment
    profile: ProfileName
    seed: int
    tables: dict[str, pd.DataFrame] = field(repr=False)
    provenance: dict[str, str] = field(repr=False)

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {
            claim: self.experiment.claim(claim).conclude(self.tables[claim], self.tables[CONDITIONS])
            for claim in self.experiment.claims
        }


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The runs of one or more experiments."""

    runs: tuple[Run, ...]

    def __repr__(self) -> str:
        return self.verdicts[["claim", "experiment", "verdict", "measured"]].to_string(index=False)

    @cached_property
    def theorems(self) -> "Study":
        """The runs that are not controls."""
        return Study(tuple(run for run in self.runs if not run.experiment.breaks))

    @cached_property
    def controls(self) -> "Study":
        return Study(tuple(run for run in self.runs if run.experiment.breaks))

    @property
    def claims(self) -> list[str]:
        return [claim for claim in CLAIMS if any(claim in run.experiment.claims for run in self.runs)]

    def findings(self, claim: str) -> dict[str, Finding]:
        """What each experiment found about `claim`, by the experiment's name."""
        if claim not in self.claims:
            raise InputError(unknown("claim", claim, self.claims))
        return {run.experiment.name: run.findings[claim] for run in self.runs if claim in run.experiment.claims}

    def least_favourable(self, claim: str) -> str:
        """The first of the experiments with the worst verdict on `claim`."""
        findings, worst_first = self.findings(claim), [Verdict.VIOLATED, Verdict.INCONCLUSIVE, Verdict.HOLDS]
        return min(findings, key=lambda name: worst_first.index(findings[name].verdict))

    def table(self, name: str) -> pd.DataFrame:
        """A claim's table with one row per replicate, or "conditions" with one per block, over all experiments."""
        tables = {run.experiment.name: run.tables[name] for run in self.runs if name in run.tables}
        if not tables:
            raise InputError(unknown("table", name, sorted({each for run in self.runs for each in run.tables})))
        return pd.concat(tables, names=["experiment"]).reset_index(level=0).reset_index(drop=True)

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The verdicts as plain data."""
        return [_record(run, claim) for claim in self.claims for run in self.runs if claim in run.experiment.claims]

    @property
    def verdicts(self) -> pd.DataFrame:
        """One row per claim and experiment. Exponents are in columns such as `n_estimate`, `n_low` and `n_high`."""
        table = pd.json_normalize(self.records, sep="_")
        return table.rename(columns=lambda column: column.removeprefix("exponents_"))

    @property
    def unexpected(self) -> list[dict[str, Any]]:
        return [record for record in self.records if record["expected"] not in {None, record["verdict"]}]


def _record(run: Run, claim: str) -> dict[str, Any]:
    finding, expected = run.findings[claim], run.experiment.expect.get(claim)
    record = {
        "claim": claim,
        "experiment": run.experiment.name,
        "verdict": str(finding.verdict),
        "expected": expected and str(expected),
        "breaks": run.experiment.breaks,
        "premises": finding.premises,
        "sharpness": finding.sharpness,
        "measured": finding.measured,
        "measurements": finding.measurements,
        "failures": finding.failures,
    }
    exponents = {
        name: {"estimate": each.value, "stderr": each.stderr, "low": each.low, "high": each.high}
        | {"degrees_of_freedom": min(each.degrees_of_freedom, 1e6)}  # JSON has no infinity
        for name, each in finding.exponents.items()
        if np.isfinite(each.low)
    }
    return {**record, "exponents": exponents} if exponents else record
