import numpy as np
import pandas as pd

from theorycheck.claims.base import Claim, Finding, Panel, cells
from theorycheck.claims.premises import FOR_THE_SCORE
from theorycheck.claims.sample import OK, Columns, Sample
from theorycheck.inference.conditions import deviation_radius
from theorycheck.stats.estimate import ALPHA, Estimate, binomial_interval
from theorycheck.stats.verdict import Verdict, at_most, jointly

LEVELS = (0.125, 0.25, 0.5, *range(1, 31))
LEAST_EXPECTED = 10  # exceedances if the bound were exact, for a level x to be resolved


class ScoreDeviation(Claim):
    id = "score-deviation"
    title = "Deviation of the score"
    statement = r"""
The whitened score $\xi = D_G^{-1}(S - ES)$ is as concentrated as a Gaussian vector with covariance $B$:

$$
P(\|\xi\| > \nu_0 z) \le e^{-x}, \qquad z = \sqrt{\mathrm{tr}\, B} + \sqrt{2x\|B\|} .
$$

Measured: the share of replicates that exceed it, with an exact binomial interval, in each cell and at each $x$ that the
replicates can resolve. The figure shows the smallest $n$, where the score is least Gaussian; an open triangle is the
upper limit for a count of zero.
"""
    formula = r"e^{-x}"
    premises = FOR_THE_SCORE

    def measure(self, sample: Sample) -> Columns:
        return {"replicate": range(len(sample)), "status": OK, "score_length": np.sqrt(sample.squared_score)}

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return (Panel("smallest n", r"$P(\|\xi\| > \nu_0 z)$", "x", "$x$", reference="bound $e^{-x}$"),)

    def judge(self, table: pd.DataFrame) -> Finding:
        if not np.isfinite(table.nu0_high).all():
            return Finding(Verdict.INCONCLUSIVE, "nothing", "", "No finite ν0 is known here, so there is no bound.")
        tests = [(cell, x) for cell in cells(table) for x in LEVELS if len(cell.rows) * np.exp(-x) >= LEAST_EXPECTED]
        if not tests:
            return Finding(Verdict.INCONCLUSIVE, "nothing", "", "There are too few replicates to resolve any x.")

        verdicts, rows = [], []
        for cell, x in tests:
            radius = cell.rows.nu0_high * deviation_radius(cell.rows.score_trace, cell.rows.score_norm, x)
            count, trials = int((cell.rows.score_length > radius).sum()), len(cell.rows)
            low, high = binomial_interval(count, trials)
            verdicts.append(at_most((binomial_interval(count, trials, ALPHA / len(tests))[0], high), np.exp(-x)))
            share = Estimate(count / trials, np.sqrt(count * (1 - count / trials)) / trials)
            name = "smallest n" if cell.n == table.n.min() else "larger n"
            rows.append(cell.point(name, share, x=x, low=low, high=high, reference=np.exp(-x)))

        points = pd.DataFrame(rows)
        closest = points.loc[(points.value / points.reference).idxmax()]
        use, last = closest.value / closest.reference, points[points.x == points.x.max()]
        return Finding(
            jointly(verdicts),
            f"closest: {closest.value:.2f} [{closest.low:.2f}, {closest.high:.2f}] against {closest.reference:.2f}",
            "sharp" if closest.high >= closest.reference else "loose",
            f"Over {len(points)} tests up to x = {points.x.max():g}, exceedances reach {use:.0%} of the bound, at "
            f"x = {closest.x:g}, n = {closest.n:,} and p = {closest.p}. At the largest x no upper limit is above "
            f"{last.high.max():.2g}, against {last.reference.max():.2g}. ν0 is at most {table.nu0_high.max():.3f}.",
            points,
        )
