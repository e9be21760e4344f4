"""Whether a theorem's conditions are met, read from their measured bounds."""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.cells import axes_of, cells
from theorycheck.engine.claim import PremiseState
from theorycheck.engine.judges import DIMENSION_MARGIN, MARGIN
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import PowerLaw
from theorycheck.stats.verdict import Verdict, at_most, jointly

ROUNDING_MARGIN = 100  # rounding errors add up over rows and coordinates
NEGLIGIBLE_SKEW = 1e-8
INDEFINITE = -1e-8  # an eigenvalue of the whitened F
LEAST_SPREAD = 0.05  # of log p_G at fixed n, for its exponent to be fitted


class Premise(StrEnum):
    LINEAR_NOISE = "(E)"
    EXPONENTIAL_MOMENTS = "(ED0)"
    CONCAVITY = "(L)"
    SMOOTHNESS = "(L0) in D_G"
    UNPENALISED_SMOOTHNESS = "(L0) in D"

    def check(self, conditions: pd.DataFrame) -> Verdict:
        """Is the premise met on every design in `conditions`?"""

        def below(low: str, high: str, limit: float) -> Verdict:
            return at_most((conditions[low].max(), conditions[high].max(skipna=False)), limit)

        match self:
            case Premise.LINEAR_NOISE:
                drift = conditions.nonlinearity / conditions.rounding
                return at_most((drift.max(), drift.max(skipna=False)), ROUNDING_MARGIN)
            case Premise.EXPONENTIAL_MOMENTS:
                return below("nu0_low", "nu0_high", np.finfo(float).max)
            case Premise.CONCAVITY:
                return Verdict.HOLDS if (conditions.least_curvature_low > 0).all() else Verdict.INCONCLUSIVE
        norm = "" if self is Premise.SMOOTHNESS else "_d"
        limits = {"omega3": 1 / 6, "omega4": 1 / 3}
        return jointly(below(f"{name}_low{norm}", f"{name}_high{norm}", limit) for name, limit in limits.items())


STATE_OF_PREMISE = {Verdict.HOLDS: "met", Verdict.VIOLATED: "failed", Verdict.INCONCLUSIVE: "undetermined"}

FOR_THE_SCORE = (Premise.LINEAR_NOISE, Premise.EXPONENTIAL_MOMENTS)
FOR_THE_ESTIMATE = (*FOR_THE_SCORE, Premise.CONCAVITY, Premise.SMOOTHNESS)
FOR_THE_POSTERIOR = (*FOR_THE_ESTIMATE, Premise.UNPENALISED_SMOOTHNESS)


def varied_sizes(n: Array, effective_dimension: Array) -> dict[str, Array]:
    """n if it varies, and p_G if it varies at a fixed n."""
    spread = np.mean([np.std(np.log(effective_dimension[n == value])) for value in np.unique(n)])
    return ({"n": n} if np.ptp(n) else {}) | ({"p_G": effective_dimension} if spread >= LEAST_SPREAD else {})


def scaled_smoothness_growth(conditions: pd.DataFrame) -> str | None:
    """The rates assume that τ√n stays bounded. Says how it grows across the grid, if it does."""
    means = conditions.groupby(axes_of(conditions), as_index=False)[["tau_low", "effective_dimension"]].mean()
    scaled = means.tau_low * np.sqrt(means.n)
    if means.empty or not (scaled > NEGLIGIBLE_SKEW).all():
        return None
    sizes = varied_sizes(means.n.to_numpy(), means.effective_dimension.to_numpy())
    exponents = PowerLaw(sizes, [Estimate(value, 0.0) for value in scaled]).exponents
    margins = {"n": MARGIN, "p_G": DIMENSION_MARGIN}
    growth = [f"{name}^{each.value:.2f}" for name, each in exponents.items() if each.value > margins[name]]
    return f"τ√n grows as {' '.join(growth)}" if growth else None


def unmet_among(premises: Iterable[Premise], conditions: pd.DataFrame) -> dict[str, PremiseState]:
    """Which premises are not met, and in how many cells."""
    unmet: dict[str, PremiseState] = {}
    for premise in premises:
        if premise.check(conditions) is Verdict.HOLDS:
            continue
        states = [premise.check(cell.rows) for cell in cells(conditions)]
        for state in (Verdict.VIOLATED, Verdict.INCONCLUSIVE):
            if state in states:
                share = f" in {states.count(state)} of {len(states)} cells" if len(states) > 1 else ""
                unmet[f"{premise} {STATE_OF_PREMISE[state]}{share}"] = (
                    "failed" if state is Verdict.VIOLATED else "unproven"
                )
    return unmet
