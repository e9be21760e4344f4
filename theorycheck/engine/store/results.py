"""Tables of replicates, and the verdicts that follow from them."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from theorycheck.engine.cells import axes_of
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.columns import CONDITIONS, OK
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.config.user_code import is_reference
from theorycheck.engine.findings.conclusion import conclude
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.findings.latex import verdict_table
from theorycheck.engine.run.failures import RAISED
from theorycheck.engine.store.verdicts import finding_record
from theorycheck.errors import InputError, unknown

PLACE = ["block", "replicate", "status"]
KINDS_OF_VERDICT = ("met", "unproven", "failed", "none", "exact", "control")
SUMMARY = ["claim", "experiment", "verdict", "measured"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """One experiment, run once."""

    experiment: Experiment
    profile: ProfileName
    seed: int
    tables: dict[str, pd.DataFrame] = field(repr=False)
    provenance: dict[str, str] = field(repr=False)

    @cached_property
    def outside_theorem(self) -> bool:
        return self.experiment.simulator.outside_theorem(self.tables[CONDITIONS])

    @cached_property
    def findings(self) -> dict[str, Finding]:
        experiment, findings = self.experiment, {}
        for name, definition in experiment.claims.items():
            with experiment.user_code().importable() if is_reference(definition) else nullcontext():
                findings[name] = conclude(name, experiment.claim(name), self.evidence(name))
        return findings

    def evidence(self, claim: str) -> Evidence:
        grid = self.experiment.grid_of(self.profile)
        return self.experiment.simulator.evidence(self.tables[claim], self.tables[CONDITIONS], grid)

    @cached_property
    def group(self) -> str | None:
        return self.experiment.simulator.group(self.tables[CONDITIONS])

    def role(self, claim: str) -> str:
        if self.breaks(claim):
            return "control"
        return "exact" if self.experiment.simulator.is_exact(self.tables[CONDITIONS]) else "evidence"

    def algorithm(self, claim: str) -> str | None:
        definition = self.experiment.claims[claim]
        stated = self.experiment.shipped.claims.get(definition) if isinstance(definition, str) else definition
        return (stated and stated.algorithm) or self.experiment.simulator.algorithm(
            self.experiment.grid_of(self.profile)
        )

    def breaks(self, claim: str) -> str | None:
        """The fault that was planted, in the experiment or in this claim."""
        return self.experiment.breaks or getattr(self.experiment.claims[claim], "breaks", None)

    def with_claims_of(self, kind: type) -> Run:
        """Only those whose definition is of this type."""
        claims = {name: each for name, each in self.experiment.claims.items() if isinstance(each, kind)}
        part = replace(self, experiment=self.experiment.model_copy(update={"claims": claims}))
        vars(part)["findings"] = {name: self.findings[name] for name in claims}
        return part


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The runs of one or more experiments, as `run` and `load_results` return them.

    Attributes
    ----------
    skipped
        Why each experiment that was not run was skipped, by its name.

    Examples
    --------
    >>> study = tc.run("reinforce-dimension", jobs=1)
    >>> list(study.verdicts.verdict), study.unexpected, len(study.failures)
    (['holds'], [], 0)
    """

    runs: tuple[Run, ...]
    skipped: dict[str, str] = field(default_factory=dict)  # why each was not run, by the experiment's name

    def __repr__(self) -> str:
        table = [self.verdicts[SUMMARY].to_string(index=False)] if self.runs else []
        return "\n".join([*table, *self.remarks()])

    def remarks(self) -> list[str]:
        """Why each inconclusive verdict is so, and why each skipped experiment was skipped."""
        doubts = [
            f"{claim} is inconclusive in {run.experiment.name}. {run.findings[claim].reason}"
            for run, claim in self.entries
            if run.findings[claim].reason
        ]
        return [*doubts, *(f"Skipped {name}: {reason}" for name, reason in self.skipped.items())]

    @cached_property
    def theorems(self) -> Study:
        """The runs that are not controls."""
        return Study(tuple(run for run in self.runs if not run.experiment.breaks))

    @cached_property
    def controls(self) -> Study:
        return Study(tuple(run for run in self.runs if run.experiment.breaks))

    @cached_property
    def named(self) -> Study:
        """Of the claims that go by an id. Each is the same statement in every experiment."""
        return Study(tuple(part for run in self.runs if (part := run.with_claims_of(str)).experiment.claims))

    @cached_property
    def formulas(self) -> Study:
        """Of the claims that an experiment writes out, and that belong to it alone."""
        return Study(tuple(part for run in self.runs if (part := run.with_claims_of(FormulaClaim)).experiment.claims))

    @property
    def claims(self) -> list[str]:
        shipped = [claim for run in self.runs for claim in run.experiment.shipped.claims]
        checked = [claim for run in self.runs for claim in run.experiment.claims]
        return [claim for claim in dict.fromkeys([*shipped, *checked]) if claim in checked]

    @property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(axis for run in self.runs for axis in axes_of(run.tables[CONDITIONS])))

    def statement(self, claim: str) -> Claim:
        return next(run.experiment.claim(claim) for run in self.runs if claim in run.experiment.claims)

    def findings(self, claim: str) -> dict[str, Finding]:
        """What each experiment found about a claim.

        Parameters
        ----------
        claim
            Its id or name.

        Returns
        -------
        dict
            The `Finding`, by the experiment's name.

        Examples
        --------
        >>> findings = tc.run("reinforce-dimension", jobs=1).findings("reinforce-dimension")
        >>> [finding.verdict.value for finding in findings.values()]
        ['holds']
        """
        if claim not in self.claims:
            raise InputError(unknown("claim", claim, self.claims))
        return {run.experiment.name: run.findings[claim] for run in self.runs if claim in run.experiment.claims}

    @cached_property
    def outside_theorem(self) -> set[str]:
        """The names of the experiments of which nobody has promised the conclusions."""
        return {run.experiment.name for run in self.runs if run.outside_theorem}

    def table(self, name: str) -> pd.DataFrame:
        """A stored table, over all experiments.

        Parameters
        ----------
        name
            A claim's, for a row per replicate; or "conditions", for one per block.

        Returns
        -------
        pandas.DataFrame
            The experiment and the axes come first.

        Examples
        --------
        >>> list(tc.run("reinforce-dimension", jobs=1).table("reinforce-dimension"))
        ['experiment', 'n', 'p', 'block', 'replicate', 'status', 'reinforce', 'per_coordinate']
        """
        tables = {run.experiment.name: run.tables[name] for run in self.runs if name in run.tables}
        if not tables:
            raise InputError(unknown("table", name, sorted({each for run in self.runs for each in run.tables})))
        table = pd.concat(tables, names=["experiment"]).reset_index(level=0).reset_index(drop=True)
        first = [
            "experiment",
            *dict.fromkeys(axis for each in tables.values() if "block" in each for axis in axes_of(each)),
        ]
        return table[[*first, *table.columns.drop(first)]]

    @cached_property
    def failures(self) -> pd.DataFrame:
        """The experiment, claim, place and status of every replicate that failed."""
        columns = ["experiment", "claim", *self.axes, *PLACE]
        tables = [
            run.tables[claim]
            .loc[failed, [*axes_of(run.tables[claim]), *PLACE]]
            .assign(experiment=run.experiment.name, claim=claim)
            for run in self.runs
            for claim in run.experiment.claims
            if (failed := run.tables[claim].status != OK).any()
        ]
        return (
            pd.concat(tables).reindex(columns=columns).drop_duplicates(ignore_index=True)
            if tables
            else pd.DataFrame(columns=columns)
        )

    @property
    def errors(self) -> pd.DataFrame:
        """Those of the `failures` in which something raised."""
        return self.failures[self.failures.status.str.startswith(RAISED, na=False)]

    @cached_property
    def entries(self) -> list[tuple[Run, str]]:
        """Each run with each of its claims, in the order of the report."""
        named = [
            (run, claim) for claim in self.named.claims for run in self.named.runs if claim in run.experiment.claims
        ]
        return named + [(run, claim) for run in self.formulas.runs for claim in run.experiment.claims]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The verdicts as plain data."""
        return [_record(run, claim) for run, claim in self.entries]

    @property
    def verdicts(self) -> pd.DataFrame:
        """One row per claim and experiment. Exponents are in columns such as `n_estimate`, `n_low` and `n_high`."""
        records = [
            {key: value for key, value in each.items() if key not in {"levels", "worst_cell"}} for each in self.records
        ]
        table = pd.json_normalize(records, sep="_") if self.runs else pd.DataFrame(columns=[*SUMMARY, "expected"])
        return table.rename(columns=lambda column: column.removeprefix("exponents_"))

    def to_latex(self, claim: str | None = None) -> str:
        """The verdicts as a `tabular` for the package booktabs, in ASCII.

        Parameters
        ----------
        claim
            By default, all claims.

        Returns
        -------
        str
            To put in a `table` environment.

        Examples
        --------
        >>> "toprule" in tc.run("reinforce-dimension", jobs=1).to_latex()
        True
        """
        if claim not in {None, *self.claims}:
            raise InputError(unknown("claim", str(claim), self.claims))
        chosen = [(run, name) for run, name in self.entries if claim in {None, name}]
        return verdict_table([(name, run.experiment.name, run.findings[name]) for run, name in chosen])

    def tally(self, *claims: str) -> dict[str, Counter[str]]:
        """The verdicts of these claims or of all, by the state of their premises, or by their role if not evidence."""
        counts: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS_OF_VERDICT}
        for record in self.records:
            if not claims or record["claim"] in claims:
                kind = record["role"] if record["role"] != "evidence" else record["premise_state"] or "none"
                counts[kind][record["verdict"]] += 1
        return {kind: counter for kind, counter in counts.items() if counter}

    @property
    def unexpected(self) -> list[dict[str, Any]]:
        """The verdicts that differ from those which their experiments expect."""
        return [record for record in self.records if record["expected"] not in {None, record["verdict"]}]


def _record(run: Run, claim: str) -> dict[str, Any]:
    finding, expected = run.findings[claim], run.experiment.expect.get(claim)
    return {
        "claim": claim,
        "experiment": run.experiment.name,
        "verdict": str(finding.verdict),
        "expected": expected and str(expected),
        "role": run.role(claim),
        "breaks": run.breaks(claim),
        "outside_theorem": run.outside_theorem,
        "algorithm": run.algorithm(claim),
        **finding_record(finding, axes_of(run.tables[CONDITIONS])),
    }
