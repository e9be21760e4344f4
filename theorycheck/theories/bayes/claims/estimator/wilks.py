from theorycheck.engine.simulator import Columns
from theorycheck.theories.bayes.claims.rate import RemainderClaim
from theorycheck.theories.bayes.premises import FOR_THE_ESTIMATE
from theorycheck.theories.bayes.sample import Sample


class Wilks(RemainderClaim):
    id = "wilks"
    title = "Wilks expansion"
    statement = r"""
Twice the excess of the penalised log-likelihood is the squared score, up to a small remainder:

$$
\left| 2L_G(\tilde v) - 2L_G(v^*_G) - \|\xi\|^2 \right| \lesssim \sqrt{p_G/n}\, \|\xi\|^2 .
$$

Measured: the mean absolute remainder over the mean of $\|\xi\|^2$, and the 90% quantile of their ratio.
"""
    formula = r"\sqrt{p_G/n}"
    premises = FOR_THE_ESTIMATE
    y_label = r"Wilks remainder / $\|\xi\|^2$"

    def measure(self, sample: Sample) -> Columns:
        return sample.rows(remainder=sample.wilks_remainder(), scale=sample.squared_score)
