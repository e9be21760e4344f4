"""Power laws fitted to estimates: log statistic = c + Σ exponent × log size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array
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


def spread_within(values: Array, others: Iterable[Array]) -> float:
    """The mean standard deviation of the logarithms of `values`, among cells that agree in all the other sizes."""
    groups = np.unique(np.column_stack([np.zeros(len(values)), *others]), axis=0, return_inverse=True)[1].ravel()
    return float(np.mean([np.std(np.log(values[groups == group])) for group in range(groups.max() + 1)]))


def local_exponents(axis: str, sizes: Mapping[str, Array], estimates: Sequence[Estimate]) -> list[list[Estimate]]:
    """The exponents between neighbouring values of `axis`, which differ where the power law bends.

    Each line of the grid along that axis has a list. If they are several and alike, their mean comes first.
    """
    lines: dict[tuple[float, ...], dict[float, Estimate]] = {}
    for row in np.argsort(sizes[axis], kind="stable"):
        others = tuple(values[row] for name, values in sizes.items() if name != axis)
        lines.setdefault(others, {})[sizes[axis][row]] = estimates[row]
    levels = [line for line in lines.values() if len(line) > 1]
    if len(levels) > 1 and all(line.keys() == levels[0].keys() for line in levels):
        levels.insert(0, {size: geometric_mean([line[size] for line in levels]) for size in levels[0]})
    return [[slope(*pairs) for pairs in zip(pairwise(line), pairwise(line.values()), strict=True)] for line in levels]


def geometric_mean(estimates: Sequence[Estimate]) -> Estimate:
    log_mean = combination(np.full(len(estimates), 1 / len(estimates)), [logarithm(each) for each in estimates])
    return replace(log_mean, value=1.0).scaled(np.exp(log_mean.value))


def slope(sizes: ArrayLike, estimates: Sequence[Estimate]) -> Estimate:
    """The exponent of one size; NaN, which decides nothing, unless there are two estimates and all are positive."""
    if len(estimates) < 2 or not all(0 < estimate.value < np.inf for estimate in estimates):
        return Estimate(np.nan, np.nan)
    return PowerLaw({"size": sizes}, estimates).exponents["size"]
