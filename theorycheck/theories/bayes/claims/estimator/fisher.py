import pandas as pd

from theorycheck.engine.simulator import Columns
from theorycheck.theories.bayes.claims.rate import RemainderClaim
from theorycheck.theories.bayes.premises import FOR_THE_ESTIMATE
from theorycheck.theories.bayes.resolution import resolution
from theorycheck.theories.bayes.sample import Sample


class Fisher(RemainderClaim):
    id = "fisher"
    title = "Fisher expansion"
    statement = r"""
The error of the pMLE is the whitened score, up to a small remainder:

$$
\|D_G(\tilde v - v^*_G) - \xi\|^2 \lesssim \sqrt{p_G/n}\, \|\xi\|^2 .
$$

Measured: the mean remainder over the mean of $\|\xi\|^2$, and the 90% quantile of their ratio. The bound speaks only of
$p_G \le n$, so a slope in $p_G$ above $1/2$ does not break it where the slope in $n$ is steeper to match.
"""
    formula = r"\sqrt{p_G/n}"
    premises = FOR_THE_ESTIMATE
    y_label = r"Fisher remainder / $\|\xi\|^2$"

    def measure(self, sample: Sample) -> Columns:
        return sample.rows(remainder=sample.fisher_remainder(), scale=sample.squared_score)

    def floor(self, rows: pd.DataFrame) -> float:
        return resolution(rows) ** 2
