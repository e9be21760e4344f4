"""The appendix's tables of conditions: by model, and by cell."""

from dataclasses import dataclass

import pandas as pd

from theorycheck.engine.cells import Axes, cells, describe
from theorycheck.engine.claims.premises import Premise, PremiseState
from theorycheck.engine.columns import CONDITIONS
from theorycheck.engine.findings.wording import STATE_OF_PREMISE
from theorycheck.engine.store.results import Run, Study
from theorycheck.reporting.text import as_text
from theorycheck.theories.bayes import definitions

CORE_CLAIMS = (
    *("score-deviation", "pmle-concentration", "fisher", "wilks", "wilks-local", "posterior-contraction"),
    *("gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean", "gaussian-theorem"),
)


@dataclass(frozen=True)
class ModelTable:
    claims: list[str]
    runs: list[Run]
    premises = definitions.CONDITIONS

    @classmethod
    def of(cls, study: Study) -> ModelTable:
        claims = [claim for claim in CORE_CLAIMS if claim in study.theorems.claims]
        return cls(claims, [run for run in study.theorems.runs if set(claims) & set(run.experiment.claims)])

    @staticmethod
    def state(run: Run, premise: Premise) -> str:
        """Over the whole grid, or else from the n on which it is met."""
        conditions = run.tables[CONDITIONS]
        if (state := premise.state(conditions)) is not PremiseState.MET and premise != definitions.PREMISES["E"]:
            for n in sorted(set(conditions.n)):
                if premise.state(conditions[conditions.n >= n]) is PremiseState.MET:
                    return f"met from n = {n:,}"
        return STATE_OF_PREMISE[state]

    @staticmethod
    def nonlinearity(run: Run) -> str:
        by_size = run.tables[CONDITIONS].groupby("n").nonlinearity.max()
        ends = by_size.iloc[[0, -1]].drop_duplicates()
        return " and ".join(f"{value:.1g} at n = {n:,}" for n, value in ends.items())


def condition_rows(run: Run) -> list[list[str]]:
    """A row for each cell. Where its blocks have different designs, the least favourable one speaks."""

    def between(cell: pd.DataFrame, name: str, suffix: str = "", digits: int = 2) -> str:
        low, high = (f"{cell[f'{name}_{end}{suffix}'].max():.{digits}g}" for end in ("low", "high"))
        return low if low == high else f"{low} to {high}"

    def row(axes: Axes, cell: pd.DataFrame) -> list[str]:
        n, others = int(axes["n"]), {axis: value for axis, value in axes.items() if axis not in {"n", "p", "c"}}
        p_g, states = cell.effective_dimension.mean(), {each.name: each.state(cell) for each in ModelTable.premises}
        unmet = [
            f"{premise} {STATE_OF_PREMISE[state]}" for premise, state in states.items() if state != PremiseState.MET
        ]
        return [
            f"{n:,}",
            f"{axes['p']}" + (f" ({as_text(describe(others))})" if others else ""),
            f"{p_g:.1f}",
            ", ".join(f"{p_g**power / n:.1e}" for power in (1, 2, 3)),
            f"{cell.score_trace.max():.1f}, {cell.score_norm.max():.2f}",
            f"{cell.nonlinearity.max():.0e}",
            f"{between(cell, 'nu0', digits=4)} ({cell.moment_range.max():.0f})",
            f"{cell.least_curvature_low.min():.2g}",
            f"{cell.radius.max():.3g}",
            between(cell, "omega3"),
            between(cell, "omega3", "_d"),
            between(cell, "omega4", "_d"),
            f"{cell.tau_low.max() * n**0.5:.2g}",
            "; ".join(unmet) or PremiseState.MET,
        ]

    return [row(cell.axes, cell.rows) for cell in cells(run.tables[CONDITIONS])]
