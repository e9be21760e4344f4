"""How far a posterior is from its Laplace approximation, by importance sampling.

With γ standard normal, h the fit's log-ratio and w = e^h / E e^h:

    sup over all sets       = E (1 - w(γ))+
    sup over symmetric sets = E (1 - (w(γ) + w(-γ))/2)+
    D_G (mean - mode)       = E γ (w(γ) - w(-γ))/2

These are the suprema themselves, so their relative error falls as draws^-1/2 however small they are.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from theorycheck.arrays import Array, Seed, row_dot
from theorycheck.errors import InputError
from theorycheck.inference.chains import have_mixed, run_chains
from theorycheck.inference.draws import PosteriorDraws, expectation, is_covered, total_variation
from theorycheck.inference.fitting import Fit
from theorycheck.inference.weighted import WeightedPoints
from theorycheck.stats.estimate import Estimate, square_root, with_influence

LEAST_DRAWS = 16
CHAINS, LEAST_MOVES = 64, 20
LEAST_OVERLAP = 10  # draws from the chains that could as well have come from the Gaussian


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
    """A distance is the mean of |1 - w|/(1 + w) over an even mixture of both laws: half `draws`, half the chains."""
    starts = rng.choice(
        np.concatenate([draws.points, -draws.points]), CHAINS, p=draws.posterior.ravel() / draws.posterior.size
    )
    chains = run_chains(fit, starts, max(len(draws.points) // CHAINS, LEAST_MOVES), rng)

    def difference(on_draws: Array, on_chains: Array) -> Estimate:
        """The Gaussian mean of one function less the posterior mean of another."""
        gaussian = with_influence(*expectation(draws.gaussian, on_draws))
        posterior = with_influence(on_chains.mean(), on_chains.mean(axis=0))
        return Estimate(
            gaussian.value - posterior.value, float(np.hypot(gaussian.stderr, posterior.stderr)), CHAINS - 1
        )

    drawn, visited = draws.log_ratio, chains.log_ratio[..., 0]
    # Bennett's bridge: these two means are equal at the true normaliser, where either is also their difference's slope.
    low, high = min(visited.min(), 0.0) - 50, max(visited.max(), 0.0) + 50
    for _ in range(60):
        level = (low + high) / 2
        imbalance = difference(special.expit(drawn - level), overlap := special.expit(level - visited))
        low, high = (level, high) if imbalance.value > 0 else (low, level)
    log_normaliser = replace(imbalance, value=float(level), stderr=imbalance.stderr / max(float(overlap.mean()), 1e-16))

    def distance(on_draws: Array, on_chains: Array) -> Estimate:
        def at(shift: float) -> Estimate:
            return difference(np.tanh(np.abs(on_draws - shift) / 2) / 2, -np.tanh(np.abs(on_chains - shift) / 2) / 2)

        found, moved = at(level), at(level + log_normaliser.stderr)
        return replace(found, stderr=float(np.hypot(found.stderr, moved.value - found.value)))

    paired = np.logaddexp(*drawn)[None] - np.log(2), np.logaddexp(visited, chains.log_ratio[..., 1]) - np.log(2)
    distances = distance(drawn, visited), distance(*paired)
    # The posterior mean of the score is zero, and near a Gaussian the score cancels most of z's own noise.
    # That fails if the density ends abruptly at the edge of its domain.
    pull = len(fit.mode) / row_dot(chains.scores, chains.scores).mean() if np.isfinite(drawn).all() else 0.0
    steadied = chains.points + pull * chains.scores
    shift = _mean_and_square(steadied.mean(axis=0), np.ones(CHAINS))
    reliable = have_mixed(chains) and overlap.sum() >= LEAST_OVERLAP
    return _assemble(
        fit, distances, shift, log_normaliser, WeightedPoints.of_chains(chains.points), reliable=bool(reliable)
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
