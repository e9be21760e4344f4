"""For a bound with explicit constants: how loose it is, and from which n it says anything."""

import pandas as pd

from theorycheck.engine.cells import at_largest
from theorycheck.engine.claim import Looseness
from theorycheck.stats.estimate import Estimate

# ω_3 ≤ r k exp(kr)/6 is at most 1/6 up to this kr, which is Lambert's W(1).
SMOOTH_ENOUGH = 0.5671432904097838


def corner(table: pd.DataFrame) -> pd.DataFrame:
    return at_largest(table, "p", "n")


def looseness(bound: str, rows: pd.DataFrame, factor: Estimate, informative_from: float) -> Looseness:
    return Looseness(bound=bound, cell=f"p = {rows.p.max()}", factor=factor, informative_from=informative_from)


def size_where(rows: pd.DataFrame, quantity: "pd.Series[float]", limit: float, decay: float = 1 / 2) -> float:
    """The n at which the cell's `quantity`, which falls as n^-decay, equals `limit`."""
    return float(rows.n.max() * (quantity.mean() / limit) ** (1 / decay))
