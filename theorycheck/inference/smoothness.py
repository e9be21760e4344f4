"""How fast E L's curvature changes: lower bounds from a search over directions, and upper ones from the model."""

from dataclasses import dataclass
from math import factorial
from typing import Self

import numpy as np

from theorycheck.arrays import Array, row_dot
from theorycheck.inference.derivatives import higher_derivative
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.inference.fit.low_rank_metric import LowRankMetric
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.sphere import climb
from theorycheck.metric import Metric
from theorycheck.models.glm.sums import row_lengths

STARTS_OF_EACH_KIND = 2
NUMERICAL_SLACK = 1e-4
LEAST_REACH = 0.5  # the exact inequalities use the bound up to k r = 0.43


@dataclass(frozen=True, eq=False)
class Smoothness:
    """The third and fourth derivatives of E L, whitened by one metric."""

    rate: float  # k: F changes by at most the factor exp(k r) within radius r
    reach: float  # the largest k r for which that is proven
    concave: bool  # beyond it
    found_norms: dict[int, float]
    skew_directions: Array

    @classmethod
    def search(cls, target: Fit, metric: Metric, guesses: Array, steps: int) -> Self:
        """Climb from the whitened `guesses`, and from the directions in which curvature can change fastest."""
        rate, reach, steepest = np.inf, 0.0, guesses[:0]
        if bound := target.log_likelihood.curvature_bound(target.mode):
            sizes = row_lengths(bound.rates, metric.axes)
            order = np.argsort(-sizes)[:STARTS_OF_EACH_KIND]
            # Larger rates prove as much, on a reach that is longer in proportion.
            rate, reach = float(sizes.max()) * max(1.0, LEAST_REACH / bound.reach), max(bound.reach, LEAST_REACH)
            steepest = metric.whiten_gradient(bound.rates[order[sizes[order] > 0]])
        third, skew_directions = _operator_norm(target, metric, 3, np.vstack([steepest, guesses]), steps)
        fourth, _ = _operator_norm(target, metric, 4, np.vstack([steepest, skew_directions[:1]]), steps // 2)
        if max(third, fourth**0.5) > rate * np.exp(min(rate, 100.0)) + NUMERICAL_SLACK:
            bound, rate, reach = None, np.inf, 0.0  # the search has refuted it
        return cls(rate, reach, bound is not None and bound.concave, {3: third, 4: fourth}, skew_directions)

    def least_curvature(self, target: Fit, radius: float) -> float:
        """A lower bound on that of F + G². Where nothing is proven, F may even turn negative."""
        proven = self.rate * radius <= self.reach
        if not (proven or self.concave):
            return 0.0
        return max(least_curvature(target, np.exp(-self.rate * radius) if proven else 0.0), 0.0)

    @property
    def rate_or_found(self) -> float:
        return self.rate if np.isfinite(self.rate) else self.found_norms[3]

    def norm_bounds(self, order: int, radius: float) -> tuple[float, float]:
        with np.errstate(over="ignore"):
            proven = float(self.rate ** (order - 2) * np.exp(self.rate * radius))
        return self.found_norms[order], proven if self.rate * radius <= self.reach else np.inf

    def omega_bounds(self, radius: float, suffix: str) -> dict[str, float]:
        """ω_3 = r τ_3/6 and ω_4 = r² τ_4/24, by their names in `Conditions`."""
        return {
            f"omega{order}_{end}{suffix}": float(radius) ** (order - 2) * float(norm) / factorial(order)
            for order in (3, 4)
            for end, norm in zip(("low", "high"), self.norm_bounds(order, radius), strict=True)
        }


def least_curvature(target: Fit, share: float) -> float:
    """The least eigenvalue of share × F + G²."""
    if not isinstance(target, LowRankFit):
        return float(np.linalg.eigvalsh(share * target.information + target.penalty.precision)[0])
    if share < np.finfo(float).eps:
        return float(np.min(target.penalty.times(np.ones(len(target.mode)))))
    return LowRankMetric(target.model.X, share * target.metric.curvatures, target.subspace).least_eigenvalue()


def _operator_norm(target: Fit, metric: Metric, order: int, starts: Array, steps: int) -> tuple[float, Array]:
    """The largest |L^(order)[u, ..., u]| that power iteration finds, and where it ended, best first."""
    derivative = higher_derivative(target, order)

    def form(directions: Array) -> tuple[Array, Array]:
        gradients = metric.whiten_gradient(derivative(metric.unwhiten(directions)))
        return row_dot(gradients, directions), gradients

    def outward(directions: Array) -> Array:
        values, gradients = form(directions)
        return np.sign(values)[:, None] * gradients

    directions = climb(outward, starts, steps)
    sizes = np.abs(form(directions)[0])
    return float(sizes.max()), directions[np.argsort(-sizes)]
