import numpy as np
import pandas as pd

from theorycheck.engine.cells import cells, pooled
from theorycheck.engine.claim import Finding, undecided
from theorycheck.engine.judges import (
    combine,
    judge_every,
)
from theorycheck.engine.simulator import Columns
from theorycheck.stats.estimate import ratio_of_means
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.claims.looseness import corner, looseness, size_where
from theorycheck.theories.bayes.premises import Premise
from theorycheck.theories.bayes.resolution import resolution
from theorycheck.theories.bayes.sample import Sample

PREMISE = 4 / 9  # on τ‖ξ‖
LARGEST_RATE = 0.2883  # k‖ξ‖ at which τ‖ξ‖ = k‖ξ‖ exp(1.5 k‖ξ‖) reaches the premise
BOUNDS = {"distance": "distance", "fisher": "Fisher remainder", "wilks": "Wilks remainder"}


class ExactInequalities(Claim):
    id = "exact-inequalities"
    title = "Inequalities for every data set"
    statement = r"""
Let $u = D_G(\tilde v - v^*_G)$, and let $\tau$ hold within radius $1.5\|\xi\|$. Every single data set
with $\tau\|\xi\| < 4/9$ has $\|u\| \le 1.5\|\xi\|$, $\|u - \xi\| \le (9/8)\,\tau\|\xi\|^2$ and

$$
-\tau\|\xi\|^3/3 \le 2L_G(\tilde v) - 2L_G(v^*_G) - \|\xi\|^2 \le (9/16)\,\tau\|\xi\|^3 .
$$

One exception is a violation. The figure shows the share of each remainder's bound that is used, on average.
"""
    formula = r"\tau\Vert\xi\Vert^2"
    premises = (Premise.LINEAR_NOISE, Premise.CONCAVITY)

    def measure(self, sample: Sample) -> Columns:
        return sample.rows(
            score_length=np.sqrt(sample.squared_score),
            distance=np.linalg.norm(sample.whitened_error, axis=1),
            fisher=np.sqrt(sample.fisher_remainder()),
            wilks=sample.wilks_remainder(),
        )

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return tuple(
            Panel(name, f"{label} / bound", reference="bound") for name, label in BOUNDS.items() if name != "distance"
        )

    def judge(self, table: pd.DataFrame) -> Finding:
        if np.isinf(table.curvature_rate).all():
            return undecided("The model offers no bound on τ.")
        score = table.score_length
        tau = table.curvature_rate * np.exp(np.minimum(1.5 * table.curvature_rate * score, 100))
        covered = table.assign(
            distance_bound=1.5 * score,
            fisher_bound=9 / 8 * tau * score**2,
            wilks_bound=np.where(table.wilks > 0, 9 / 16, 1 / 3) * tau * score**3,
            wilks=table.wilks.abs(),
            slack=resolution(table) * (1 + score),
        )[tau * score < PREMISE]
        if covered.empty:
            return undecided("No replicate has τ‖ξ‖ < 4/9.")
        broken = np.any([covered[name] > covered[f"{name}_bound"] + covered.slack for name in BOUNDS], axis=0)

        shares, points, loose = {}, [], []
        for name, label in BOUNDS.items():
            rows = covered[covered[f"{name}_bound"] > covered.slack]
            if rows.empty:
                continue
            shares[label] = (rows[name] / rows[f"{name}_bound"]).max()
            points += [
                cell.point(name, cell.estimate(ratio_of_means, name, f"{name}_bound"), reference=1.0)
                for cell in cells(rows)
            ]
            rows = corner(rows)
            factor = pooled(rows, ratio_of_means, f"{name}_bound", name)
            start = size_where(rows, rows.curvature_rate * rows.score_length, LARGEST_RATE)
            loose.append(looseness(f"{label}, for one data set", rows, factor, start))
        used = ", ".join(f"{share:.2g} for the {label}" for label, share in shares.items())
        return combine(
            judge_every(broken, min(shares.values(), default=0)),  # sharp only if all three are
            reading=f"The premise covers {len(covered):,} of {len(table):,} replicates. "
            f"The largest shares used are {used}.",
            points=points,
            looseness=tuple(loose),
            constant=max(shares.values(), default=None),
        )
