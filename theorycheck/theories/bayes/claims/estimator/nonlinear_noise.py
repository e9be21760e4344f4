import numpy as np
import pandas as pd

from theorycheck.engine.claim import Finding
from theorycheck.engine.simulator import Columns
from theorycheck.stats.verdict import Verdict
from theorycheck.theories.bayes.claims.rate import RemainderClaim
from theorycheck.theories.bayes.premises import Premise
from theorycheck.theories.bayes.resolution import exactly_zero, resolution
from theorycheck.theories.bayes.sample import Sample


class NonlinearNoise(RemainderClaim):
    id = "nonlinear-noise"
    title = "How far (E) fails"
    statement = r"""
Under (E) the noise $\zeta = L - E L$ has the same gradient everywhere. Where it does not, the change
between $v^*_G$ and the pMLE adds to the Fisher remainder. It is harmless if

$$
\|D_G^{-1} (\nabla\zeta(\tilde v) - \nabla\zeta(v^*_G))\| \lesssim \sqrt{p_G/n}\, \|\xi\| .
$$

Measured: the mean change over the mean of $\|\xi\|$, and the 90% quantile of their ratio.
"""
    formula = r"\sqrt{p_G/n}"
    premises = (Premise.LINEAR_NOISE,)
    y_label = r"change of the noise / $\|\xi\|$"

    def measure(self, sample: Sample) -> Columns:
        target, modes = sample.target, sample.estimator.modes
        fitted = ~np.isnan(modes[:, 0])
        points = np.where(fitted[:, None], modes, target.mode)
        noise = target.metric.whiten_gradient(
            sample.replicates.gradient(points) - target.log_likelihood.gradient(points)
        )
        change = np.linalg.norm(noise - sample.whitened_score, axis=1)
        return sample.rows(remainder=np.where(fitted, change, np.nan), scale=np.sqrt(sample.squared_score))

    def judge(self, table: pd.DataFrame) -> Finding:
        if Premise.LINEAR_NOISE.check(table) is Verdict.HOLDS:
            return exactly_zero(table.remainder.mean(), resolution(table))
        return super().judge(table)
