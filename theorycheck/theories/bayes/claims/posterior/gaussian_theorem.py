import pandas as pd

from theorycheck.engine.simulator import Columns
from theorycheck.theories.bayes.claims.posterior.gaussian_distance import explicit_bounds
from theorycheck.theories.bayes.claims.theorem import TheoremClaim
from theorycheck.theories.bayes.resolution import precision_resolution, resolution
from theorycheck.theories.bayes.sample import Sample


class GaussianTheorem(TheoremClaim):
    id = "gaussian-theorem"
    title = "Gaussian approximation, in the measured smoothness"
    statement = r"""
The theorem itself has no $n$ in it. On all sets and on symmetric sets,

$$
\mathrm{TV} \le C \delta_3(r_0), \qquad \mathrm{TV}_{\mathrm{sym}} \le C \Diamond(r_0) .
$$

It is judged in every cell with $C = 1$, at $r_0 = 2\sqrt{p_G} + \sqrt{x}$, and with the lower bounds on $\omega_3$ and
$\omega_4$ in the norm of $D$. Each choice makes the bound harder to meet.
"""
    formula = r"\delta_3, \Diamond"
    labels = {
        "tv": ("error on all sets", r"$\delta_3(r_0)$"),
        "tv_symmetric": ("error on symmetric sets", r"$4\delta_3^2 + 4\delta_4$"),
    }
    vacuous_from = 1.0

    def measure(self, sample: Sample) -> Columns:
        return sample.laplace_row("tv", "tv_symmetric")

    def bounds(self, table: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
        return dict(zip(self.labels, explicit_bounds(table), strict=True))

    def floor(self, rows: pd.DataFrame) -> float:
        return resolution(rows) + precision_resolution(rows)
