"""The theorems' conditions, measured for one model, truth and prior.

Suprema over directions cannot be computed exactly. Each has a lower bound from a search, and a proven upper bound.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.inference.fitting import Fit
from theorycheck.inference.sphere import climb
from theorycheck.metric import Metric
from theorycheck.models.linear import ScoreLaw, StochasticallyLinear
from theorycheck.models.protocols import SmoothLogDensity, Truth
from theorycheck.models.row_sums import row_lengths

POWER_STEPS = 10
FURTHER_STEPS = 2  # in the norm of D, from where the search in D_G ended
STARTS_OF_EACH_KIND = 2


@dataclass(frozen=True)
class Conditions:
    """Names that end in `_d` are whitened by D, the others by D_G."""

    effective_dimension: float  # p_G
    score_trace: float  # tr B
    score_norm: float  # ‖B‖
    nonlinearity: float  # (E): how far grad(L - E L) moves across the local set
    moment_range: float  # g in (ED0)
    nu0_low: float
    nu0_high: float
    radius: float  # of the local set
    least_radius: float  # r0 if ω_3 were 0
    least_curvature_low: float  # (L): the least eigenvalue of F + G² over the local set
    least_curvature_high: float
    tau_low: float  # the operator norm of the whitened third derivative over the local set
    tau_high: float
    omega3_low: float  # (L0)
    omega3_high: float
    omega4_low: float
    omega4_high: float
    omega3_low_d: float
    omega3_high_d: float
    omega4_low_d: float
    omega4_high_d: float
    curvature_rate: float  # k: within radius r, F changes by at most the factor exp(k r)
    curvature_rate_d: float
    squared_bias: float  # ‖D(v*_G - v*)‖²
    estimation_variance: float  # E ‖D(pMLE - v*_G)‖², to first order
    rounding: float  # the error that floating point alone puts into a whitened vector


def deviation_radius(score_trace: Any, score_norm: Any, x: Any) -> Any:
    """z(B, x) = √tr B + √(2x‖B‖), for numbers or arrays."""
    return np.sqrt(score_trace) + np.sqrt(2 * x * score_norm)


def contraction_radius(effective_dimension: float, x: float, omega3: float) -> float:
    """The least r0 with C0 r0 ≥ 2√p_G + √x."""
    return (2 * np.sqrt(effective_dimension) + np.sqrt(x)) / concavity_constant(omega3)


def concavity_constant(omega3: float) -> float:
    """C0 = 1 - 3ω_3. Where (L0) fails, the conclusions are tested with the least C0 that the theorems allow."""
    return max(1 - 3 * omega3, 1 / 2)


def measure_conditions(
    model: StochasticallyLinear,
    truth: Truth,
    target: Fit,
    observed: SmoothLogDensity,
    x: float,
    rng: np.random.Generator,
) -> tuple[Conditions, Array]:
    """The conditions around `target`, the fit to E L, at confidence 1 - e^-x. `observed` is L for one data set.

    Also returns the whitened directions that the search found to have the largest third derivative, best first.
    """
    law, metric = model.score_law(truth), target.metric
    score_form = metric.whiten_form(law.variance)
    spectrum = np.linalg.eigvalsh(score_form)
    trace, norm = float(spectrum.sum()), float(spectrum[-1])
    z = deviation_radius(trace, norm, x)
    guesses = rng.standard_normal((STARTS_OF_EACH_KIND, model.dimension))
    derivatives = _Derivatives.search(model, target.mode, metric, guesses, POWER_STEPS)
    skewed_steps = metric.unwhiten(derivatives.skew_directions)
    data_metric = Metric.of_range(target.information)
    unpenalised = _Derivatives.search(model, target.mode, data_metric, data_metric.whiten(skewed_steps), FURTHER_STEPS)

    moment_range = 2 * z / np.sqrt(norm)  # the deviation bound needs g² of order tr B/‖B‖ + x
    nu0_low, nu0_high = _exponential_moment_bounds(law, moment_range, skewed_steps)
    # Wide enough for every theorem, whatever C0 ≥ 1/2 turns out to be.
    finite_nu0 = nu0_high if np.isfinite(nu0_high) else 1.0
    radius = max(contraction_radius(target.effective_dimension, x, omega3=np.inf), 2 * finite_nu0 * z)

    flattest = target.information * np.exp(-derivatives.rate * radius) + target.penalty.precision
    # Farther out the gradients can be so large that their difference is all rounding.
    reach = radius / max(1.0, derivatives.rate * radius)
    boundary = target.mode + reach * metric.unwhiten(unit_rows(rng.standard_normal((4, model.dimension))))
    noise = metric.whiten_gradient(observed.gradient(boundary) - target.log_likelihood.gradient(boundary))
    conditions = Conditions(
        target.effective_dimension,
        trace,
        norm,
        float(np.linalg.norm(noise - noise[0], axis=1).max()),
        moment_range,
        nu0_low,
        nu0_high,
        radius,
        contraction_radius(target.effective_dimension, x, omega3=0.0),
        max(float(np.linalg.eigvalsh(flattest)[0]), 0.0),
        float(np.linalg.eigvalsh(target.precision)[0]),
        *derivatives.norm_bounds(3, radius),
        *derivatives.omega_bounds(radius),
        *unpenalised.omega_bounds(radius),
        derivatives.rate,
        unpenalised.rate,
        float(np.sum(data_metric.whiten(target.mode - truth.parameter) ** 2)),
        float(np.sum(score_form * metric.whiten_form(target.information))),
        _rounding(model, target),
    )
    return conditions, derivatives.skew_directions


@dataclass(frozen=True, eq=False)
class _Derivatives:
    """The third and fourth derivatives of K, whitened by one metric."""

    rate: float  # k: F changes by at most the factor exp(k r) within radius r
    found_norms: dict[int, float]
    skew_directions: Array

    @classmethod
    def search(cls, model: StochasticallyLinear, centre: Array, metric: Metric, guesses: Array, steps: int) -> Self:
        """Climb from the whitened `guesses`, and from the directions in which curvature can change fastest."""
        rates = model.curvature_rates()
        sizes = row_lengths(rates, metric.axes)
        order = np.argsort(-sizes)[:STARTS_OF_EACH_KIND]
        steepest = metric.whiten_gradient(rates[order[sizes[order] > 0]])
        third, skew_directions = _operator_norm(model, centre, metric, 3, np.vstack([steepest, guesses]), steps)
        fourth, _ = _operator_norm(model, centre, metric, 4, np.vstack([steepest, skew_directions[:1]]), steps // 2)
        return cls(float(sizes.max()), {3: third, 4: fourth}, skew_directions)

    def norm_bounds(self, order: int, radius: float) -> tuple[float, float]:
        with np.errstate(over="ignore"):
            return self.found_norms[order], float(self.rate ** (order - 2) * np.exp(self.rate * radius))

    def omega_bounds(self, radius: float) -> tuple[float, float, float, float]:
        """ω_3 = r τ_3/6 and ω_4 = r² τ_4/24, low and high."""
        (third_low, third_high), (fourth_low, fourth_high) = self.norm_bounds(3, radius), self.norm_bounds(4, radius)
        return (
            radius * third_low / 6,
            radius * third_high / 6,
            radius**2 * fourth_low / 24,
            radius**2 * fourth_high / 24,
        )


def _operator_norm(
    model: StochasticallyLinear, centre: Array, metric: Metric, order: int, starts: Array, steps: int
) -> tuple[float, Array]:
    """The largest |K^(order)[u, ..., u]| that power iteration finds, and where it ended, best first."""
    derivative = model.cumulant_derivative(centre, order)

    def form(directions: Array) -> tuple[Array, Array]:
        gradients = metric.whiten_gradient(derivative(metric.unwhiten(directions)))
        return row_dot(gradients, directions), gradients

    def outward(directions: Array) -> Array:
        values, gradients = form(directions)
        return np.sign(values)[:, None] * gradients

    directions = climb(outward, starts, steps)
    sizes = np.abs(form(directions)[0])
    return float(sizes.max()), directions[np.argsort(-sizes)]


def _exponential_moment_bounds(law: ScoreLaw, moment_range: float, candidates: Array) -> tuple[float, float]:
    """ν0, low and high. The cumulant function leaves its quadratic fastest where the third derivative is largest."""
    metric = Metric.of_range(law.variance)
    directions = metric.unwhiten(unit_rows(metric.whiten(np.vstack([candidates, -candidates]))))
    found = 2 * law.cumulant(moment_range * directions).max() / moment_range**2
    proven = law.variance_ratio_bound(moment_range * metric.axes)
    return float(np.sqrt(max(found, 1.0))), float(np.sqrt(max(proven, found, 1.0)))


def _rounding(model: StochasticallyLinear, target: Fit) -> float:
    """One unit in the last place of the mode and of S, whitened."""
    metric, mode = target.metric, target.mode
    largest = np.abs(model.cumulant_gradient(mode)) + np.diag(target.precision) * np.abs(mode).max()
    return float(np.finfo(float).eps * (np.linalg.norm(np.abs(metric.axes) @ largest) + np.sqrt(model.dimension)))
