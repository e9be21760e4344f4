"""The theorems' conditions, measured for one model, truth and prior.

Suprema over directions cannot be computed exactly. Each has a lower bound from a search, and a proven upper bound.
That is infinite where the model offers no proof.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from theorycheck.arrays import Array, unit_rows
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.smoothness import STARTS_OF_EACH_KIND, Smoothness, least_curvature
from theorycheck.inference.views import View
from theorycheck.metric import Metric
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.protocols import Model, Truth
from theorycheck.models.scores import ScoreLaw
from theorycheck.stats.estimate import root_mean

POWER_STEPS = 10
FURTHER_STEPS = 2  # in the norm of D, from where the search in D_G ended
CLEAR_OF_ROUNDING = 1e4
VANISHING_STEP = 1e-6  # whitened: all that is left of a remainder there is its rounding error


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
    least_information: float  # the least eigenvalue of F, whitened. If it is negative, p_G counts nothing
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
    remainder_rounding: float  # and into a difference of log-likelihoods
    score_trace_error: float = 0.0  # where V² is simulated: the root mean square errors of tr B and ‖B‖
    score_norm_error: float = 0.0
    shared_replicates: float = 0.0  # the data sets behind E L, if all blocks of the cell have that one estimate


def deviation_radius(score_trace: Any, score_norm: Any, x: Any) -> Any:
    """z(B, x) = √tr B + √(2x‖B‖), for numbers or arrays."""
    return np.sqrt(score_trace) + np.sqrt(2 * x * score_norm)


def tested_nu0(low: Any, high: Any) -> Any:
    """Where no finite ν0 is proven, the conclusions are tested with the least that it could be."""
    return np.where(np.isfinite(high), high, low)[()]


def contraction_radius(effective_dimension: float, x: float, omega3: float) -> float:
    """The least r0 with C0 r0 ≥ 2√p_G + √x."""
    return (2 * np.sqrt(effective_dimension) + np.sqrt(x)) / concavity_constant(omega3)


def concavity_constant(omega3: float) -> float:
    """C0 = 1 - 3ω_3. Where (L0) fails, the conclusions are tested with the least C0 that the theorems allow."""
    return max(1 - 3 * omega3, 1 / 2)


def measure_conditions(
    model: Model, truth: Truth, target: Fit, observed: SmoothLogDensity, x: float, rng: np.random.Generator
) -> tuple[Conditions, Array]:
    """The conditions around `target`, the fit to E L, at confidence 1 - e^-x. `observed` is L for one data set.

    Also returns the whitened directions that the search found to have the largest third derivative, best first.
    """
    law = model.score_law(truth, target.mode)
    informed, spanned = View.informed(target, law), View.spanned(target, law)
    metric = informed.fit.metric
    score_form = metric.whiten_form(informed.law.variance)
    information = metric.whiten_form(informed.fit.information)
    spectrum = np.linalg.eigvalsh(score_form)
    trace, norm = float(spectrum.sum()), float(spectrum[-1])
    z = deviation_radius(trace, norm, x)
    guesses = rng.standard_normal((STARTS_OF_EACH_KIND, len(information)))
    derivatives = Smoothness.search(informed.fit, metric, guesses, POWER_STEPS)
    if isinstance(target, LowRankFit):
        # What a search finds on the subspace is a lower bound for the whole. The upper one must count the rest.
        widening = target.curvature_rate / informed.fit.curvature_rate if informed.fit.curvature_rate else 1.0
        everywhere = target.subspace.embed(derivatives.skew_directions)
        derivatives = replace(derivatives, rate=derivatives.rate * widening, skew_directions=everywhere)
    skewed_steps = spanned.coordinates(target.metric.unwhiten(derivatives.skew_directions))
    data_metric = Metric.of_range(spanned.fit.information)
    unpenalised = Smoothness.search(spanned.fit, data_metric, data_metric.whiten(skewed_steps), FURTHER_STEPS)

    moment_range = 2 * z / np.sqrt(norm)  # the deviation bound needs g² of order tr B/‖B‖ + x
    nu0_low, nu0_high = _exponential_moment_bounds(spanned.law, moment_range, skewed_steps)
    # Wide enough for every theorem, whatever C0 ≥ 1/2 turns out to be.
    finite_nu0 = nu0_high if np.isfinite(nu0_high) else 1.0
    radius = max(contraction_radius(target.effective_dimension, x, omega3=np.inf), 2 * finite_nu0 * z)

    directions = target.metric.unwhiten(unit_rows(rng.standard_normal((4, model.dimension))))
    reach = 1 / max(derivatives.rate_or_found, model.sample_size**-0.5)
    rounding = _rounding(target, model.sample_size)
    tau_low, tau_high = derivatives.norm_bounds(3, radius)
    conditions = Conditions(
        effective_dimension=target.effective_dimension,
        score_trace=trace,
        score_norm=norm,
        nonlinearity=_nonlinearity(target, observed, directions, radius, reach, rounding),
        moment_range=moment_range,
        nu0_low=nu0_low,
        nu0_high=nu0_high,
        radius=radius,
        least_radius=contraction_radius(target.effective_dimension, x, omega3=0.0),
        least_curvature_low=derivatives.least_curvature(target, radius),
        least_curvature_high=least_curvature(target, 1.0),
        least_information=float(np.linalg.eigvalsh(information)[0]) if informed.fit is target else 0.0,
        tau_low=tau_low,
        tau_high=tau_high,
        **derivatives.omega_bounds(radius, ""),
        **unpenalised.omega_bounds(radius, "_d"),
        curvature_rate=derivatives.rate,
        curvature_rate_d=unpenalised.rate,
        squared_bias=float(np.sum(data_metric.whiten(spanned.coordinates(target.mode - truth.parameter)) ** 2)),
        estimation_variance=float(np.sum(score_form * information)),
        rounding=rounding,
        remainder_rounding=float(np.abs(observed.remainder(target.mode)(VANISHING_STEP * directions)).max()),
    )
    return replace(conditions, **_score_errors(informed.law, metric, trace, norm)), derivatives.skew_directions


def _score_errors(law: ScoreLaw, metric: Metric, trace: float, norm: float) -> dict[str, Any]:
    """Around the estimates, and not the resamples' mean: the largest eigenvalue of a sample variance is biased."""
    spectra = np.array([np.linalg.eigvalsh(metric.whiten_form(each)) for each in law.resampled_variances()])
    if not len(spectra):
        return {}
    return {
        "score_trace_error": float(root_mean((spectra.sum(axis=1) - trace) ** 2)),
        "score_norm_error": float(root_mean((spectra[:, -1] - norm) ** 2)),
    }


def _exponential_moment_bounds(law: ScoreLaw, moment_range: float, candidates: Array) -> tuple[float, float]:
    """ν0, low and high. The cumulant function leaves its quadratic fastest where the third derivative is largest."""
    metric = Metric.of_range(law.variance)
    directions = metric.unwhiten(unit_rows(metric.whiten(np.vstack([candidates, -candidates]))))
    found = np.fmax(2 * law.cumulant(moment_range * directions).max() / moment_range**2, 1.0)
    proven = law.variance_ratio_bound(moment_range * metric.axes)
    return float(np.sqrt(found)), float(np.sqrt(max(proven, found)) if found < 1.001 * max(proven, 1.0) else np.inf)


def _nonlinearity(
    target: Fit, observed: SmoothLogDensity, directions: Array, radius: float, reach: float, rounding: float
) -> float:
    """How far the whitened noise in the gradient moves from the mode, along whitened unit `directions`.

    A failure can be lost in rounding on a tiny local set, and rounding can pass for one where the gradients are huge.
    So (E) is first tried at the distance `reach`, over which F changes by a moderate factor.
    """

    def drift(distance: float) -> float:
        points = target.mode + distance * np.vstack([0 * directions[0], directions, -directions])
        with np.errstate(all="ignore"):
            noise = target.metric.whiten_gradient(observed.gradient(points) - target.log_likelihood.gradient(points))
            return float(np.linalg.norm(noise - noise[0], axis=1).max())

    if not (far := drift(reach)) > CLEAR_OF_ROUNDING * (rounding + np.finfo(float).eps * reach):
        return drift(min(radius, reach))
    return local if CLEAR_OF_ROUNDING * rounding < (local := drift(radius)) < np.inf else far


def _rounding(target: Fit, sample_size: int) -> float:
    """One unit in the last place of the mode and of the gradient's terms, whitened."""
    dimension, mode = len(target.mode), target.mode
    if isinstance(target, LowRankFit):
        mode = target.subspace.coordinates(mode / target.subspace.scales)
        target = target.informed
    metric, expected = target.metric, target.log_likelihood
    if isinstance(expected, LinearLogLikelihood):
        terms = np.abs(expected.model.cumulant_gradient(target.mode))
    else:
        terms = np.sqrt(sample_size * np.abs(np.diag(target.information)))  # n of them, each of about one sd
    largest = terms + np.diag(target.precision) * np.abs(mode).max()
    return float(np.finfo(float).eps * (np.linalg.norm(np.abs(metric.axes) @ largest) + np.sqrt(dimension)))
