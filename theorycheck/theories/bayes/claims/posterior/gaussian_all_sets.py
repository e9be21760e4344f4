from theorycheck.theories.bayes.claims.posterior.gaussian_distance import GaussianDistance
from theorycheck.theories.bayes.claims.power_bound import PowerBound


class GaussianAllSets(GaussianDistance):
    id = "gaussian-all-sets"
    title = "Gaussian approximation, all sets"
    statement = r"""
The posterior is close to the Gaussian fitted at its mode, on every Borel set $A$:

$$
\sup_A \left| P(v - \tilde v \in A \mid Y) - P(\tilde D_G^{-1} \gamma \in A) \right|
\lesssim \delta_3(r_0) \lesssim \sqrt{p_G^3/n} .
$$

Measured: the supremum itself, which is the total variation distance, averaged over data sets. $\delta_3$ is taken
at its smallest: at $r_0 = 2\sqrt{p_G} + \sqrt{x}$, with the lower bound on $\omega_3$.
"""
    formula = r"\sqrt{p_G^3/n}"
    bound = PowerBound(dimension_power=3, exponent=1 / 2)
    distance = "tv"
    explicit_bound = "delta3", "δ₃"
    y_label = "error on all sets"
    explicit_label = r"$\delta_3(r_0)$"
