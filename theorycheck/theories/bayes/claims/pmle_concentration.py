import numpy as np
import pandas as pd

from theorycheck.engine.cells import axes_of, cells
from theorycheck.engine.columns import Columns
from theorycheck.engine.judges.comparisons import (
    judge_every,
    with_constant,
)
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, undecided
from theorycheck.inference.conditions import concavity_constant
from theorycheck.stats.estimate import Estimate
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.columns.floors import resolution
from theorycheck.theories.bayes.definitions import premises_of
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
    premises = premises_of("estimate")
    square_matrices = False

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

    def judge(self, table: pd.DataFrame) -> Judgement:
        radius = np.minimum(table.common_radius, table.own_radius)
        if not (covered := np.isfinite(radius)).any():
            return undecided(Reason.NOTHING_SELECTED)
        excess = (table.distance - radius - resolution(table))[covered]
        worst = table.loc[(table.distance / radius)[covered].fillna(0).idxmax()]
        table = table.assign(share=table.distance / table.common_radius, room=1 - table.distance / table.own_radius)

        points = [
            cell.point("share of r_G", cell.estimate(lambda share: np.quantile(share, 0.9), "share"), reference=1.0)
            for cell in cells(table[np.isfinite(table.common_radius)])
        ]
        with_own = table[np.isfinite(table.own_radius) & (table.own_radius > 0)]
        points += [
            cell.point("room left", cell.estimate(np.mean, "room")) for cell in cells(with_own[with_own.tau_high > 0])
        ]
        details: dict[str, object] = {
            "replicates with a radius of their own": len(with_own),
            "outside r_G": int(np.sum(table.distance > table.common_radius)),
        }
        if len(with_own):
            details["least room within their own radius"] = float(with_own.room.min())
        every = judge_every("", int(np.sum(excess > 0)), len(excess), worst[axes_of(table)].to_dict())
        return combine(
            with_constant(every, Estimate(_allowance_used(with_own), 0.0)),
            constant=Estimate(table.share.max(), 0.0),
            details=details,
            points=points,
        )


def _allowance_used(rows: pd.DataFrame) -> float:
    """Of the room beyond ‖ξ‖. The distance is always near ‖ξ‖, so it nears r_G by the choice of event alone."""
    allowance = rows.tau_high * rows.own_radius**2 / 2
    resolved = allowance > resolution(rows)
    return float((1 - (rows.own_radius - rows.distance) / allowance)[resolved].max())
