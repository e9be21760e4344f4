import numpy as np
import pandas as pd

from theorycheck.theories.bayes.claims.posterior.gaussian_distance import GaussianDistance
from theorycheck.theories.bayes.claims.power_bound import PowerBound
from theorycheck.theories.bayes.premises import ROUNDING_MARGIN
from theorycheck.theories.bayes.resolution import precision_resolution, resolution


class GaussianSymmetricSets(GaussianDistance):
    id = "gaussian-symmetric-sets"
    title = "Gaussian approximation, symmetric sets"
    statement = r"""
On sets $A = -A$, such as credible ellipsoids, the posterior's skew cancels and the error is squared:

$$
\sup_{A = -A} \left| P(v - \tilde v \in A \mid Y) - P(\tilde D_G^{-1} \gamma \in A) \right|
\lesssim \Diamond(r_0) = 4\delta_3^2 + 4\delta_4 \lesssim p_G^3/n .
$$

Measured: the supremum itself, averaged over data sets.
"""
    formula = r"p_G^3/n"
    bound = PowerBound(dimension_power=3, exponent=1)
    distance = "tv_symmetric"
    explicit_bound = "diamond", "◇"
    explicit_label = r"$4\delta_3^2 + 4\delta_4$"
    y_label = "error on symmetric sets"

    def floor(self, rows: pd.DataFrame) -> float:
        # An error in the mode cancels like the skew. Those in the precision and in the weights themselves do not.
        return resolution(rows) ** 2 + precision_resolution(rows) + ROUNDING_MARGIN * float(np.finfo(float).eps)
