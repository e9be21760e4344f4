"""For each bound with explicit constants: how loose it is, and from which n it says anything."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.claims.selection import select
from theorycheck.engine.columns import OK
from theorycheck.engine.store.results import Run, Study
from theorycheck.stats.estimate import Estimate

SHOWN = 2  # experiments for each bound
# ω_3 ≤ r k exp(kr)/6 is at most 1/6 up to this kr, which is Lambert's W(1).
SMOOTH_ENOUGH = 0.5671432904097838
LARGEST_RATE = 0.2883  # k‖ξ‖ at which τ‖ξ‖ = k‖ξ‖ exp(1.5 k‖ξ‖) reaches 4/9


@dataclass(frozen=True)
class ExplicitBound:
    """Its formulas are in the claim's columns. Each n follows from τ and k falling as n^-1/2."""

    claim: str
    name: str
    factor: str  # by which the bound exceeds what was measured
    informative_from: str  # the n from which it says anything; 0 if it always does
    where: str = "n > 0"


_ONE_DATA_SET = f"n * (mean(curvature_rate * score_length) / {LARGEST_RATE})**2"
BOUNDS = (
    ExplicitBound(
        "score-deviation",
        "probability, at x = 1",
        "exp(-1) / mean(score_length > nu0_high * (sqrt(score_trace) + sqrt(2 * score_norm)))",
        "0",
    ),
    ExplicitBound(
        "pmle-concentration",
        "radius r_G",
        "mean(common_radius) / mean(distance)",
        f"n * (mean(curvature_rate * radius) / {SMOOTH_ENOUGH})**2",
        where="common_radius < 1e300",
    ),
    ExplicitBound(
        "posterior-contraction",
        "exponent of ρ",
        "mean(log_ratio) / mean(log_bound)",
        f"n * (mean(curvature_rate_d * radius) / {SMOOTH_ENOUGH})**2",
    ),
    ExplicitBound("gaussian-all-sets", "δ₃, with constant 1", "mean(delta3) / mean(tv)", "n * mean(delta3)**2"),
    ExplicitBound(
        "gaussian-symmetric-sets", "◇, with constant 1", "mean(diamond) / mean(tv_symmetric)", "n * mean(diamond)"
    ),
    ExplicitBound(
        "exact-inequalities", "distance, for one data set", "1.5 * mean(score_length) / mean(distance)", _ONE_DATA_SET
    ),
    ExplicitBound(
        "exact-inequalities",
        "Fisher remainder, for one data set",
        "9/8 * mean(tau_at_score * score_length**2) / mean(fisher_distance)",
        _ONE_DATA_SET,
    ),
    ExplicitBound(
        "exact-inequalities",
        "Wilks remainder, for one data set",
        "mean(max(9/16 * (wilks_difference > 0), 1/3) * tau_at_score * score_length**3) / mean(abs(wilks_difference))",
        _ONE_DATA_SET,
    ),
)


@dataclass(frozen=True, kw_only=True)
class Looseness:
    bound: ExplicitBound
    experiment: str
    dimension: int
    factor: Estimate
    informative_from: float


def looseness(study: Study) -> list[Looseness]:
    """From the first experiments that have each bound."""
    return [
        each
        for bound in BOUNDS
        for each in islice((found for run in study.runs for found in _at_the_corner(bound, run)), SHOWN)
    ]


def _at_the_corner(bound: ExplicitBound, run: Run) -> Iterator[Looseness]:
    """At the largest p and n, if the bound can be measured there."""
    if bound.claim not in run.experiment.claims or run.role(bound.claim) != "evidence":
        return
    claim = run.experiment.claim(bound.claim)
    evidence = claim.scope(run.evidence(bound.claim))
    factor, start, where = (
        Formula(text).substituted(claim.definitions(evidence.columns))
        for text in (bound.factor, bound.informative_from, bound.where)
    )
    cells = [replace(cell, rows=cell.rows[cell.rows.status == OK]) for cell in select(evidence, where).cells]
    usable = [cell for cell in cells if cell.rows.block.nunique() > 1 and set(factor.names) <= set(cell.rows)]
    if (corner := max(usable, key=lambda cell: (cell.p, cell.n), default=None)) is not None:
        estimate, size = evidence.estimate(factor, corner), evidence.value(start, corner)
        if np.isfinite(estimate.stderr):
            yield Looseness(
                bound=bound, experiment=run.experiment.name, dimension=corner.p, factor=estimate, informative_from=size
            )
