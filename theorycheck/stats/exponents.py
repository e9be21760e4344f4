"""Power laws fitted to estimates: log statistic = c + Σ exponent × log size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, combination, with_limits


class PowerLaw:
    """Least squares on the logarithms of independent, positive estimates.

    Every cell has the same weight, since weights from noisy errors would bias the fit. Each exponent is then a fixed
    combination of the cells, whose own errors give its error.
    """

    def __init__(
        self, sizes: Mapping[str, ArrayLike], estimates: Sequence[Estimate], extremes: ArrayLike | None = None
    ) -> None:
        """`extremes` has a row for each estimate, with the least and the greatest that it could be, noise apart."""
        self.sizes, self.count = {name: np.asarray(each, float) for name, each in sizes.items()}, len(estimates)
        self._design = np.column_stack([np.ones(self.count), *map(np.log, self.sizes.values())])
        self.logs = [logarithm(estimate) for estimate in estimates]
        values = np.array([[each.value] for each in estimates])
        with np.errstate(divide="ignore"):
            self._unknown = np.log(np.maximum(values if extremes is None else extremes, 0) / values)

    @property
    def exponents(self) -> dict[str, Estimate]:
        """Of the estimates as they are."""
        return {name: combination(self._weights({name: 1}), self.logs) for name in self.sizes}

    def contrast(self, coefficients: Mapping[str, float]) -> Estimate:
        """Σ coefficient × exponent."""
        return self.combined(self._weights(coefficients))

    def combined(self, weights: Array) -> Estimate:
        """Σ weight × logarithm, with an interval that allows for the extremes."""
        estimate, used = combination(weights, self.logs), np.abs(weights) > 1e-12
        if not (moves := weights[used, None] * self._unknown[used]).any():
            return estimate
        below, above = moves.min(axis=1).sum(), moves.max(axis=1).sum()
        return with_limits(estimate, lambda: (estimate.low + below, estimate.high + above))

    def weights(self, coefficients: Mapping[str, float], cells: Array) -> Array | None:
        """Those of a contrast that is fitted on these cells alone. None if they do not determine it."""
        weights = self._weights(coefficients, cells)
        return weights if np.allclose(weights @ self._design, self._row(coefficients), atol=1e-6) else None

    def _weights(self, coefficients: Mapping[str, float], cells: Array | slice = slice(None)) -> Array:
        weights = np.zeros(self.count)
        weights[cells] = self._row(coefficients) @ np.linalg.pinv(self._design[cells], rcond=1e-10)
        return weights

    def _row(self, coefficients: Mapping[str, float]) -> Array:
        return np.array([0, *(coefficients.get(name, 0) for name in self.sizes)])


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
