"""What an audit finds."""

from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.auditing.measures.conflict import Conflict
from theorycheck.auditing.measures.diagnostics import Dispersion
from theorycheck.auditing.measures.forecast import Forecast
from theorycheck.auditing.measures.resampling import Resampling
from theorycheck.inference.distance.laplace import LaplaceError
from theorycheck.inference.distance.search import Search
from theorycheck.inference.fit.quantities import Quantities
from theorycheck.inference.fit.result import Fit
from theorycheck.stats.estimate import Estimate

FORMAT_VERSION = 1
ROWS_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """For a log-density that is not a regression, the fields from `family` on are empty."""

    fit: Fit
    prior: str
    laplace: LaplaceError
    ellipsoid_mass: Estimate
    coefficients: pd.DataFrame
    quantities: Quantities
    confidence: float
    prior_conflict: Conflict | None = None
    family: str | None = None
    aliased: tuple[str, ...] = ()
    rows: int | None = None
    n: int | None = None
    groups: int | None = None  # of a random intercept
    log_likelihood: float | None = None  # at the estimate, with those intercepts integrated out by quadrature
    laplace_log_likelihood: float | None = None  # the same by Laplace's method, at its own estimate
    estimated_variance: float | None = None
    estimated_dispersion: float | None = None  # of a gamma response
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)
    dispersion: Dispersion | None = None
    doubted: str | None = None  # a coefficient whose robust standard error is clearly larger than its own
    skew_shares: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    resampling: Resampling | None = None
    forecast: Forecast | None = None
    notes: tuple[str, ...] = ()

    @property
    def p(self) -> int:
        return len(self.fit.mode)

    @property
    def effective_dimension(self) -> float:
        return self.fit.effective_dimension

    @property
    def overdispersed(self) -> bool:
        return self.dispersion is not None and self.dispersion.overdispersed

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `audit --json` prints it."""
        error, simulation, forecast, conflict = self.laplace, self.resampling, self.forecast, self.prior_conflict
        table = self.coefficients.astype(object).where(np.isfinite(self.coefficients), None)
        return {
            "format_version": FORMAT_VERSION,
            **{name: getattr(self, name) for name in ("family", "prior", "rows", "n", "p", "effective_dimension")},
            "confidence": self.confidence,
            "coefficients": table.estimate.to_dict(),
            "aliased": list(self.aliased),
            "prior_conflict": conflict and {"p_value": conflict.p_value, "pulls": conflict.pulls.to_dict()},
            **{
                name: _plain(getattr(error, name))
                for name in ("tv", "tv_symmetric", "mean_shift", "log_evidence", "evidence_correction")
            },
            "reliable": error.reliable,
            "search": error.search and _plain_search(error.search),
            "mixing": error.mixing and {name: _finite(value) for name, value in vars(error.mixing).items()},
            "ellipsoid_mass": _plain(self.ellipsoid_mass),
            "intervals": table.drop(columns="estimate").to_dict("index"),
            "conditions": self.conditions.to_dict("index"),
            **{name: getattr(self, name) for name in ("groups", "log_likelihood", "laplace_log_likelihood")},
            "estimated_variance": self.estimated_variance,
            "estimated_dispersion": self.estimated_dispersion,
            "dispersion": self.dispersion and _plain(self.dispersion.ratio),
            "overdispersed": self.overdispersed,
            "skewing_rows": [
                {"row": str(row), "share": share} for row, share in self.skew_shares.head(ROWS_NAMED).items()
            ],
            "simulation": simulation
            and {
                "replicates": simulation.replicates,
                "failures": simulation.failures,
                "student": simulation.student,
                "coverage": _plain(simulation.coverage),
                "test_size": _plain(simulation.test_size),
            },
            "forecast": forecast and {**vars(forecast), "simulated_tv": _plain(forecast.simulated_tv)},
            "notes": list(self.notes),
        }


def _plain_search(search: Search) -> dict[str, Any]:
    return {**vars(search), "rival": None if search.rival is None else search.rival.tolist()}


def _finite(value: float) -> float | None:
    return value if isfinite(value) else None


def _plain(estimate: Estimate | None) -> dict[str, float] | None:
    if estimate is None or not isfinite(estimate.stderr):
        return None
    return {"value": estimate.value, "stderr": estimate.stderr}
