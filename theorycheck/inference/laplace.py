"""How far a posterior is from its Laplace approximation, by importance sampling.

With γ standard normal, h the fit's log-ratio and w = e^h / E e^h:

    sup over all sets       = E (1 - w(γ))+
    sup over symmetric sets = E (1 - (w(γ) + w(-γ))/2)+
    D_G (mean - mode)       = E γ (w(γ) - w(-γ))/2

These are the suprema themselves, so their relative error falls as draws^-1/2 however small they are.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from theorycheck.arrays import Array, Seed
from theorycheck.errors import InputError
from theorycheck.inference.bridge import Bridge
from theorycheck.inference.chains import run_chains
from theorycheck.inference.draws import PosteriorDraws, is_covered, total_variation
from theorycheck.inference.fitting import Fit
from theorycheck.inference.weighted import WeightedPoints
from theorycheck.stats.estimate import Estimate, square_root

LEAST_DRAWS = 16
CHAINS, LEAST_MOVES = 64, 20


@dataclass(frozen=True, eq=False)
class LaplaceError:
    """`tv` and `tv_symmetric` are the largest errors in the probability of any set, and of any set symmetric about the
    mode. `mean_shift` is ‖D_G(mean - mode)‖; its square is estimated without bias, and so may be negative.
    `log_evidence` is None under an improper prior; `evidence_correction`, its excess over Laplace's value, never is.
    When `reliable` is False, none of the figures is to be trusted.
    """

    tv: Estimate
    tv_symmetric: Estimate
    mean_shift: Estimate
    log_evidence: Estimate | None
    evidence_correction: Estimate
    reliable: bool
    used_mcmc: bool
    squared_mean_shift: Estimate = field(repr=False)
    posterior_mean: Array = field(repr=False)
    sample: WeightedPoints = field(repr=False)


def laplace_error(fit: Fit, *, draws: int = 8000, mcmc: bool = True, rng: Seed = None) -> LaplaceError:
    """Measure the error of the Gaussian approximation from `draws` values of the log-posterior, in pairs ±z.

    A posterior too far from the Gaussian for those draws to cover is then sampled by `mcmc`, at several times the cost.
    """
    if draws < LEAST_DRAWS:
        raise InputError(f"draws is {draws}, but must be at least {LEAST_DRAWS}")
    generator = np.random.default_rng(rng)
    return error_from(fit, PosteriorDraws.around(fit, int(draws), generator), generator if mcmc else None)


def error_from(fit: Fit, draws: PosteriorDraws, rng: np.random.Generator | None) -> LaplaceError:
    """As `laplace_error`, from draws already made. Without a generator there is no MCMC."""
    covered = is_covered(draws.posterior)
    if rng is not None and not covered:
        return _from_chains(fit, draws, rng)
    odd_terms = draws.points * (draws.posterior[0] - draws.posterior[1])[:, None] / 2
    return _assemble(
        fit,
        (total_variation(draws.gaussian, draws.posterior), total_variation(draws.gaussian, draws.symmetrised)),
        _mean_and_square(odd_terms, draws.symmetrised[0]),
        draws.log_normaliser(),
        WeightedPoints.of_draws(draws),
        reliable=covered,
    )


def _from_chains(fit: Fit, draws: PosteriorDraws, rng: np.random.Generator) -> LaplaceError:
    points, chances = np.concatenate([draws.points, -draws.points]), draws.posterior.ravel() / draws.posterior.size
    chains = run_chains(fit, rng.choice(points, CHAINS, p=chances), max(len(draws.points) // CHAINS, LEAST_MOVES), rng)
    bridge = Bridge(draws, chains)
    return _assemble(
        fit,
        (bridge.tv, bridge.tv_symmetric),
        _mean_and_square(bridge.chain_means, np.ones(CHAINS)),
        bridge.log_normaliser,
        WeightedPoints.of_chains(chains.points),
        reliable=bridge.reliable,
    )


def _mean_and_square(terms: Array, weights: Array) -> tuple[Array, Estimate]:
    """The mean of weighted vectors, and its squared norm from products of different rows, which has no bias."""
    count, mean = len(terms), terms.mean(axis=0)
    centred = (terms - weights[:, None] * mean) / np.sqrt(count * (count - 1))
    gram = centred.T @ centred if count > len(mean) else centred @ centred.T
    variance = 4 * np.sum((centred @ mean) ** 2) + 2 * np.sum(gram**2)
    return mean, Estimate(float(mean @ mean - np.trace(gram)), float(np.sqrt(variance)), count - 1)


def _assemble(
    fit: Fit,
    distances: tuple[Estimate, Estimate],
    shift: tuple[Array, Estimate],
    log_normaliser: Estimate,
    sample: WeightedPoints,
    *,
    reliable: bool,
) -> LaplaceError:
    whitened_mean, square = shift
    mean, laplace_value = fit.mode + fit.metric.unwhiten(whitened_mean), fit.laplace_log_evidence()
    evidence = None if laplace_value is None else replace(log_normaliser, value=laplace_value + log_normaliser.value)
    return LaplaceError(
        *distances,
        square_root(square),
        evidence,
        log_normaliser,
        reliable,
        sample.gaussian is None,
        square,
        mean,
        sample,
    )
