"""For a bound with explicit constants: how loose it is, and from which n it says anything."""

from dataclasses import dataclass

import pandas as pd

from theorycheck.claims.cells import at_largest
from theorycheck.stats.estimate import Estimate

# ω_3 ≤ r k exp(kr)/6 is at most 1/6 up to this kr, which is Lambert's W(1).
SMOOTH_ENOUGH = 0.5671432904097838


@dataclass(frozen=True)
class Looseness:
    """In the cell with the largest p and n."""

    bound: str
    p: int
    factor: Estimate  # by which the bound exceeds what was measured
    informative_from: float  # 0 if it always is


def corner(table: pd.DataFrame) -> pd.DataFrame:
    return at_largest(table, "p", "n")


def size_where(rows: pd.DataFrame, quantity: "pd.Series[float]", limit: float, decay: float = 1 / 2) -> float:
    """The n at which the cell's `quantity`, which falls as n^-decay, equals `limit`."""
    return float(rows.n.max() * (quantity.mean() / limit) ** (1 / decay))
