import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells, pooled
from theorycheck.engine.claim import Finding, Looseness, undecided
from theorycheck.engine.judges import (
    combine,
    judge_every,
)
from theorycheck.engine.simulator import Columns
from theorycheck.inference.conditions import concavity_constant
from theorycheck.stats.estimate import ratio_of_means
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.claims.looseness import SMOOTH_ENOUGH, corner, looseness, size_where
from theorycheck.theories.bayes.premises import FOR_THE_ESTIMATE
from theorycheck.theories.bayes.resolution import resolution
from theorycheck.theories.bayes.sample import Sample


class PmleConcentration(Claim):
    id = "pmle-concentration"
    title = "Concentration of the pMLE"
    statement = r"""
Wherever $\|\xi\| \le \nu_0 z$, the pMLE lies in an ellipsoid around $v^*_G$:

$$
\|D_G(\tilde v - v^*_G)\| \le r_G, \qquad (1 - 3\omega_3)\, r_G = \nu_0 z .
$$

The same proof gives each data set its own radius, $r_\xi = (1 - \sqrt{1 - 2\tau\|\xi\|})/\tau$, which a 5% error in
$D_G^2$ would break. Both are checked on every replicate, and one exception is a violation.
"""
    formula = r"\nu_0 z/(1 - 3\omega_3)"
    premises = FOR_THE_ESTIMATE

    def measure(self, sample: Sample) -> Columns:
        conditions, score = sample.conditions, np.sqrt(sample.squared_score)
        with np.errstate(invalid="ignore"):
            own_radius = 2 * score / (1 + np.sqrt(1 - 2 * conditions.tau_high * score))
        # An infinite radius means that the theorem says nothing about this data set.
        return sample.rows(
            distance=np.linalg.norm(sample.whitened_error, axis=1),
            common_radius=np.where(
                sample.in_likely_set, sample.score_radius / concavity_constant(conditions.omega3_high), np.inf
            ),
            own_radius=np.where(own_radius <= conditions.radius, own_radius, np.inf),
        )

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (
            Panel("share of r_G", r"distance / $r_G$, 90% quantile", reference="bound", log_y=False),
            Panel("room left", r"$1 -$ distance / $r_\xi$, mean"),
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        radius = np.minimum(table.common_radius, table.own_radius)
        if not (covered := np.isfinite(radius)).any():
            return undecided("The theorem covers none of the replicates.")
        outside = (table.distance > radius + resolution(table))[covered]
        table = table.assign(share=table.distance / table.common_radius, room=1 - table.distance / table.own_radius)

        points = [
            cell.point("share of r_G", cell.estimate(lambda share: np.quantile(share, 0.9), "share"), reference=1.0)
            for cell in cells(table[np.isfinite(table.common_radius)])
        ]
        with_own = table[np.isfinite(table.own_radius) & (table.own_radius > 0)]
        points += [
            cell.point("room left", cell.estimate(np.mean, "room")) for cell in cells(with_own[with_own.tau_high > 0])
        ]
        details = {"replicates with a radius of their own": f"{len(with_own):,}"}
        if len(with_own):
            details["largest distance over that radius"] = f"{1 - with_own.room.min():.7f}"
        only_own = outside.any() and not (table.distance > table.common_radius).any()
        loose = _looseness(corner(table[np.isfinite(table.common_radius)]))
        return combine(
            judge_every(outside, _allowance_used(with_own)),
            constant=table.share.max(),
            reading="No estimate is outside r_G: only the data set's own radius fails." if only_own else "",
            details=details,
            points=points,
            looseness=loose,
        )


def _allowance_used(rows: pd.DataFrame) -> float:
    """Of the room beyond ‖ξ‖. The distance is always near ‖ξ‖, so it nears r_G by the choice of event alone."""
    allowance = rows.tau_high * rows.own_radius**2 / 2
    resolved = allowance > resolution(rows)
    return float((1 - (rows.own_radius - rows.distance) / allowance)[resolved].max())


def _looseness(rows: pd.DataFrame) -> tuple[Looseness, ...]:
    if rows.empty:
        return ()
    factor = pooled(rows, ratio_of_means, "common_radius", "distance")
    return (looseness("radius r_G", rows, factor, size_where(rows, rows.curvature_rate * rows.radius, SMOOTH_ENOUGH)),)
