"""Power laws fitted to estimates: log statistic = c + Σ exponent × log size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.stats.estimate import Estimate, combination


class PowerLaw:
    """Least squares on the logarithms of independent, positive estimates.

    Every cell has the same weight, since weights from noisy errors would bias the fit. Each exponent is then a fixed
    combination of the cells, whose own errors give its error.
    """

    def __init__(self, sizes: Mapping[str, ArrayLike], estimates: Sequence[Estimate]) -> None:
        design = np.column_stack([np.ones(len(estimates)), *(np.log(np.asarray(v, float)) for v in sizes.values())])
        self._weights = dict(zip(sizes, np.linalg.pinv(design)[1:], strict=True))
        self._logs = [logarithm(estimate) for estimate in estimates]

    @property
    def exponents(self) -> dict[str, Estimate]:
        return {name: self.contrast({name: 1}) for name in self._weights}

    def contrast(self, coefficients: Mapping[str, float], constant: float = 0.0) -> Estimate:
        """constant + Σ coefficient × exponent."""
        weights = np.sum([coefficient * self._weights[name] for name, coefficient in coefficients.items()], axis=0)
        return combination(weights, self._logs, constant)


def logarithm(estimate: Estimate) -> Estimate:
    return Estimate(np.log(estimate.value), estimate.stderr / estimate.value, estimate.degrees_of_freedom)


def local_slopes(sizes: Sequence[float], levels: Sequence[Estimate]) -> list[Estimate]:
    """The exponent between each pair of neighbouring sizes. They differ where the power law bends."""
    return [slope(*pairs) for pairs in zip(pairwise(sizes), pairwise(levels), strict=True)]


def geometric_mean(estimates: Sequence[Estimate]) -> Estimate:
    log_mean = combination(np.full(len(estimates), 1 / len(estimates)), [logarithm(each) for each in estimates])
    return replace(log_mean, value=1.0).scaled(np.exp(log_mean.value))


def slope(sizes: ArrayLike, estimates: Sequence[Estimate]) -> Estimate:
    """The exponent of one size; NaN, which decides nothing, unless there are two estimates and all are positive."""
    if len(estimates) < 2 or not all(0 < estimate.value < np.inf for estimate in estimates):
        return Estimate(np.nan, np.nan)
    return PowerLaw({"size": sizes}, estimates).exponents["size"]
