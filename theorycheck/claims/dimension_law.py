"""The Gaussian approximation's errors against p_G³/n, which the talk proves, and against p_G²/n."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from theorycheck.claims.base import Finding, Panel
from theorycheck.claims.gaussian_all_sets import GaussianAllSets
from theorycheck.claims.gaussian_symmetric_sets import GaussianSymmetricSets

POWERS = (3, 2)
DISTANCES = (GaussianAllSets, GaussianSymmetricSets)
PANELS = tuple(
    Panel(claim.id, claim.y_label, f"p_G^{power}/n", f"$p_G^{power}/n$", slope=claim.bound.exponent)
    for claim in DISTANCES
    for power in POWERS
)


def points(findings: Mapping[str, Finding]) -> pd.DataFrame:
    """From one experiment's findings, by claim. Empty unless its grid varies p_G."""
    tables = [
        findings[claim.id].points.assign(statistic=claim.id)
        for claim in DISTANCES
        if claim.id in findings and "p_G" in findings[claim.id].exponents
    ]
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    return table.assign(**{f"p_G^{power}/n": table.p_G**power / table.n for power in POWERS})


def spreads(table: pd.DataFrame) -> dict[str, dict[int, float]]:
    """For each distance and power: the largest over the smallest error/bound. The right law brings it near 1."""
    return {
        claim.y_label: {
            power: float(np.exp(np.ptp(np.log(rows.value / rows[f"p_G^{power}/n"] ** claim.bound.exponent))))
            for power in POWERS
        }
        for claim in DISTANCES
        if len(rows := table[table.statistic == claim.id])
    }
