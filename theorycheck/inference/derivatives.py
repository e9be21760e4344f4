"""The third and fourth derivatives of a fit's log-likelihood, at its mode."""

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.fit.result import Fit
from theorycheck.models.densities import Contraction

STEP = 0.5  # posterior sds: the relative truncation error falls as 1/n, while rounding grows with n


def higher_derivative(fit: Fit, order: int) -> Contraction:
    """The log-likelihood's own where it has one, or else central differences of its gradient."""
    density, mode = fit.log_likelihood, fit.mode
    if (own := density.derivative(mode, order)) is not None:
        return own
    gradient, information = density.gradient(mode), density.information(mode)

    def by_differences(steps: Array) -> Array:
        factors = np.linalg.norm(fit.metric.whiten(steps), axis=1, keepdims=True) / STEP
        short = steps / np.where(factors > 0, factors, 1.0)
        ahead, behind = density.gradient(mode + short), density.gradient(mode - short)
        if order == 3:
            return (ahead + behind - 2 * gradient) * factors**2
        return 3 * (ahead - behind + 2 * short @ information) * factors**3

    return by_differences
