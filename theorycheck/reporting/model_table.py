"""The report's table of models against conditions and claims."""

from dataclasses import dataclass

from theorycheck.engine.run.blocks import CONDITIONS
from theorycheck.engine.store.results import Run, Study
from theorycheck.stats.verdict import Verdict
from theorycheck.theories.bayes.premises import STATE_OF_PREMISE, Premise

CORE_CLAIMS = (
    *("score-deviation", "pmle-concentration", "fisher", "wilks", "wilks-local", "posterior-contraction"),
    *("gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean", "gaussian-theorem"),
)


@dataclass(frozen=True)
class ModelTable:
    claims: list[str]
    runs: list[Run]
    premises = tuple(Premise)

    @classmethod
    def of(cls, study: Study) -> "ModelTable":
        claims = [claim for claim in CORE_CLAIMS if claim in study.theorems.claims]
        return cls(claims, [run for run in study.theorems.runs if set(claims) & set(run.experiment.claims)])

    @staticmethod
    def state(run: Run, premise: Premise) -> str:
        """Over the whole grid, or else from the n on which it is met."""
        conditions = run.tables[CONDITIONS]
        if (state := premise.check(conditions)) is not Verdict.HOLDS and premise is not Premise.LINEAR_NOISE:
            for n in sorted(set(conditions.n)):
                if premise.check(conditions[conditions.n >= n]) is Verdict.HOLDS:
                    return f"met from n = {n:,}"
        return STATE_OF_PREMISE[state]

    @staticmethod
    def nonlinearity(run: Run) -> str:
        by_size = run.tables[CONDITIONS].groupby("n").nonlinearity.max()
        ends = by_size.iloc[[0, -1]].drop_duplicates()
        return " and ".join(f"{value:.1g} at n = {n:,}" for n, value in ends.items())
