import numpy as np
import pandas as pd

from theorycheck.engine.simulator import Columns
from theorycheck.theories.bayes.claims.theorem import TheoremClaim
from theorycheck.theories.bayes.premises import FOR_THE_ESTIMATE
from theorycheck.theories.bayes.resolution import resolution
from theorycheck.theories.bayes.sample import Sample


class FisherTheorem(TheoremClaim):
    id = "fisher-theorem"
    title = "Fisher expansion, in the measured smoothness"
    statement = r"""
With $\tau$ the norm of the whitened third derivative,

$$
E \Vert D_G(\tilde v - v^*_G) - \xi \Vert \le C \tau E \Vert \xi \Vert^2 .
$$

It is judged in every cell with $C = 1$ and the lower bound on $\tau$, which is taken at $v^*_G$ alone.
"""
    formula = r"\tau\Vert\xi\Vert^2"
    premises = FOR_THE_ESTIMATE
    labels = {"remainder": ("Fisher remainder", r"$\tau\|\xi\|^2$")}

    def measure(self, sample: Sample) -> Columns:
        return sample.rows(remainder=np.sqrt(sample.fisher_remainder()), scale=sample.squared_score)

    def bounds(self, table: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
        return {"remainder": table.tau_low * table.scale}

    def floor(self, rows: pd.DataFrame) -> float:
        return resolution(rows)


class WilksTheorem(FisherTheorem):
    id = "wilks-theorem"
    title = "Wilks expansion, in the measured smoothness"
    statement = r"""
Likewise,

$$
E \left| 2L_G(\tilde v) - 2L_G(v^*_G) - \Vert \xi \Vert^2 \right| \le C \tau E \Vert \xi \Vert^3 .
$$
"""
    formula = r"\tau\Vert\xi\Vert^3"
    labels = {"remainder": ("Wilks remainder", r"$\tau\|\xi\|^3$")}

    def measure(self, sample: Sample) -> Columns:
        return sample.rows(remainder=np.abs(sample.wilks_remainder()), scale=sample.squared_score**1.5)

    def floor(self, rows: pd.DataFrame) -> float:
        return resolution(rows) * (1 + rows.scale.max() ** (1 / 3))
