"""How far a posterior is from its Laplace approximation, by importance sampling.

With γ standard normal, h the fit's log-ratio and w = e^h / E e^h:

    sup over all sets       = E (1 - w(γ))+
    sup over symmetric sets = E (1 - (w(γ) + w(-γ))/2)+
    D_G (mean - mode)       = E γ (w(γ) - w(-γ))/2

These are the suprema themselves, so their relative error falls as draws^-1/2 however small they are.
"""

from dataclasses import dataclass, field

import numpy as np

from theorycheck.arrays import Array, Seed, row_dot
from theorycheck.errors import InputError
from theorycheck.inference.fitting import Fit
from theorycheck.inference.student import Student
from theorycheck.inference.weights import are_reliable
from theorycheck.stats.estimate import Estimate, square_root, with_influence

LEAST_DRAWS = 16


@dataclass(frozen=True, eq=False)
class LaplaceError:
    """`tv` and `tv_symmetric` are the largest errors in the probability of any set, and of any set symmetric about the
    mode. `mean_shift` is ‖D_G(mean - mode)‖; its square is estimated without bias, and so may be negative.
    `log_evidence` is None under an improper prior. When `reliable` is False, none of the figures is to be trusted.
    """

    tv: Estimate
    tv_symmetric: Estimate
    mean_shift: Estimate
    log_evidence: Estimate | None
    reliable: bool
    squared_mean_shift: Estimate = field(repr=False)
    posterior_mean: Array = field(repr=False)


def laplace_error(fit: Fit, *, draws: int = 8000, rng: Seed = None) -> LaplaceError:
    """Measure the error of the Gaussian approximation from `draws` values of the log-posterior, in pairs ±z."""
    if draws < LEAST_DRAWS:
        raise InputError(f"draws is {draws}, but must be at least {LEAST_DRAWS}")
    proposal = Student(len(fit.mode))
    points = proposal.draw(int(draws) // 2, np.random.default_rng(rng))
    log_gaussian = proposal.log_gaussian_ratio(row_dot(points, points))
    log_ratio = fit.log_ratio(points)

    # Both laws are normalised on the same draws, so that their noise cancels as far as they agree.
    gaussian, log_gaussian_total = _normalised(log_gaussian)
    posterior, log_posterior_total = _normalised(log_gaussian + log_ratio)
    symmetrised = posterior.mean(axis=0)
    shift, squared_shift = _mean_shift(points, posterior)
    correction = with_influence(log_posterior_total - log_gaussian_total, symmetrised - gaussian)
    return LaplaceError(
        tv=_total_variation(gaussian, posterior),
        tv_symmetric=_total_variation(gaussian, symmetrised[None]),
        mean_shift=square_root(squared_shift),
        log_evidence=_log_evidence(fit, correction),
        reliable=are_reliable(log_gaussian + np.logaddexp(*log_ratio)),
        squared_mean_shift=squared_shift,
        posterior_mean=fit.mode + fit.metric.unwhiten(shift),
    )


def _normalised(log_weights: Array) -> tuple[Array, float]:
    """Weights of mean 1, and the logarithm of what their mean was."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.mean(), log_weights.max() + np.log(weights.mean())


def _total_variation(gaussian: Array, posterior: Array) -> Estimate:
    """The Gaussian's excess mass, on the set where it has the larger density: a bounded integrand."""
    in_set = posterior < gaussian
    gaussian_part, posterior_part = gaussian * in_set.mean(axis=0), (posterior * in_set).mean(axis=0)
    influence = (gaussian_part - gaussian_part.mean() * gaussian) - (
        posterior_part - posterior_part.mean() * posterior.mean(axis=0)
    )
    return with_influence((gaussian_part - posterior_part).mean(), influence)


def _mean_shift(points: Array, posterior: Array) -> tuple[Array, Estimate]:
    """The whitened shift, and its squared norm from products of different draws, which noise does not inflate."""
    count = len(points)
    terms = points * (posterior[0] - posterior[1])[:, None] / 2
    shift = terms.mean(axis=0)
    terms -= posterior.mean(axis=0)[:, None] * shift
    covariance = terms.T @ terms / (count * (count - 1))
    variance = 4 * shift @ covariance @ shift + 2 * np.sum(covariance**2)
    return shift, Estimate(float(shift @ shift - np.trace(covariance)), float(np.sqrt(variance)), count - 1)


def _log_evidence(fit: Fit, correction: Estimate) -> Estimate | None:
    """Laplace's value, plus `correction` = log E e^h."""
    if not fit.penalty.is_proper:
        return None
    log_volume_ratio = np.linalg.slogdet(fit.penalty.precision)[1] / 2 - fit.metric.log_determinant
    laplace_value = float(fit.log_posterior(fit.mode)) + log_volume_ratio
    return Estimate(float(laplace_value + correction.value), correction.stderr, correction.degrees_of_freedom)
