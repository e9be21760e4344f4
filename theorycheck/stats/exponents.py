"""Power laws fitted to estimates: log statistic = c + Σ exponent × log size."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.stats.estimate import Estimate


class PowerLaw:
    """Least squares on the logarithms of independent, positive estimates.

    Every cell has the same weight, since weights from noisy errors would bias the fit. Each exponent is then a fixed
    combination of the cells, whose own errors give its error.
    """

    def __init__(self, sizes: Mapping[str, ArrayLike], estimates: Sequence[Estimate]) -> None:
        design = np.column_stack([np.ones(len(estimates)), *(np.log(np.asarray(v, float)) for v in sizes.values())])
        self._weights = dict(zip(sizes, np.linalg.pinv(design)[1:], strict=True))
        self._logs = np.log([estimate.value for estimate in estimates])
        self._variances = np.array([(estimate.stderr / estimate.value) ** 2 for estimate in estimates])
        self._freedom = np.array([estimate.degrees_of_freedom for estimate in estimates])

    @property
    def exponents(self) -> dict[str, Estimate]:
        return {name: self.contrast({name: 1}) for name in self._weights}

    def contrast(self, coefficients: Mapping[str, float], constant: float = 0.0) -> Estimate:
        """constant + Σ coefficient × exponent, with Satterthwaite's degrees of freedom."""
        weights = np.sum([coefficient * self._weights[name] for name, coefficient in coefficients.items()], axis=0)
        parts = weights**2 * self._variances
        scatter = np.sum(parts**2 / self._freedom)
        freedom = parts.sum() ** 2 / scatter if scatter > 0 else np.inf
        return Estimate(float(constant + weights @ self._logs), float(np.sqrt(parts.sum())), float(freedom))


def local_slopes(sizes: Sequence[float], levels: Sequence[Estimate]) -> list[Estimate]:
    """The exponent between each pair of neighbouring sizes. They differ where the power law bends."""
    return [
        PowerLaw({"size": size_pair}, level_pair).exponents["size"]
        for size_pair, level_pair in zip(pairwise(sizes), pairwise(levels), strict=True)
    ]


def geometric_mean(estimates: Sequence[Estimate]) -> Estimate:
    value = np.exp(np.mean([np.log(estimate.value) for estimate in estimates]))
    relative_error = np.linalg.norm([estimate.stderr / estimate.value for estimate in estimates]) / len(estimates)
    freedom = sum(estimate.degrees_of_freedom for estimate in estimates)
    return Estimate(float(value), float(value * relative_error), freedom)
