"""How far a posterior is from its Laplace approximation, by importance sampling.

With γ standard normal, h the fit's log-ratio and w = e^h / E e^h:

    sup over all sets       = E (1 - w(γ))+
    sup over symmetric sets = E (1 - (w(γ) + w(-γ))/2)+
    D_G (mean - mode)       = E γ (w(γ) - w(-γ))/2

These are the suprema themselves, so their relative error falls as draws^-1/2 however small they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from math import ceil

import numpy as np

from theorycheck.arrays import Array, Seed
from theorycheck.errors import InputError
from theorycheck.inference.distance.adapted import PILOT_DRAWS, adapted_draws
from theorycheck.inference.distance.bridge import Bridge
from theorycheck.inference.distance.chains import Mixing, run_chains
from theorycheck.inference.distance.control_variates import ControlVariates
from theorycheck.inference.distance.draws import PosteriorDraws, excess_mass, is_covered
from theorycheck.inference.distance.search import Search, look_beyond
from theorycheck.inference.distance.weighted import WeightedPoints
from theorycheck.inference.fit.low_rank import LowRankFit
from theorycheck.inference.fit.result import Fit
from theorycheck.models.black_box import BlackBox
from theorycheck.stats.estimate import Estimate, square_root

LEAST_DRAWS = 16
LEAST_RELIABLE_PAIRS = 100  # with fewer the standard errors are too small
MOST_GROUPS = 512
CHAINS, LEAST_MOVES, MOST_RUNS = 64, 20, 3
HOPELESS_R_HAT = 1.5  # the longer runs would not mend it


@dataclass(frozen=True, eq=False)
class LaplaceError:
    """How far a posterior is from its Gaussian. The figures are `Estimate`s.

    Attributes
    ----------
    tv, tv_symmetric
        The largest error in the probability of any set, and of any set symmetric about the mode.
    mean_shift, squared_mean_shift
        The distance from mode to mean, in posterior sds. Its square is estimated without bias, and so may be negative.
    posterior_mean
        The mean itself.
    log_evidence
        The log marginal likelihood, with all constants; None under an improper prior. Its error includes rounding.
    evidence_correction
        Its excess over Laplace's value, under any prior.
    reliable
        If False, none of the figures is to be trusted.
    search
        The search beyond the mode: its `reach` in sds, and any `rival` point. None if there was no need.
    used_mcmc, mixing
        Whether chains were run; their `r_hat`, `effective_size` and share of `divergent` moves, or None.

    Examples
    --------
    >>> error = tc.laplace_error(tc.fit(tc.GLM([[1.0]], "poisson"), [30]), rng=0)
    >>> error.reliable, error.tv_symmetric.high < error.tv.low, error.log_evidence
    (True, True, None)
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
    _drawn: PosteriorDraws | WeightedPoints = field(repr=False)
    search: Search | None = field(default=None, repr=False)
    mixing: Mixing | None = field(default=None, repr=False)
    _complete: Callable[[Array], Array] | None = field(default=None, repr=False)

    @cached_property
    def sample(self) -> WeightedPoints:
        """The points behind these figures. They can take much memory, so they are gathered only on request."""
        if isinstance(self._drawn, PosteriorDraws):
            return WeightedPoints.of_draws(replace(self._drawn, complete=self._complete))
        return replace(self._drawn, points=self._complete(self._drawn.points)) if self._complete else self._drawn


def laplace_error(
    fit: Fit, *, draws: int = 8000, mcmc: bool = True, search: bool = True, rng: Seed = None
) -> LaplaceError:
    """Measure the error of a Gaussian approximation to a posterior.

    Parameters
    ----------
    fit
        The Gaussian and its posterior.
    draws
        Values of the log-posterior, in pairs ±z. With fewer than 200 the result is not reliable.
    mcmc
        Whether a posterior too far from the Gaussian for those draws is sampled by chains, at many times the cost.
    search
        Whether to look first for mass and modes far from this one, unless the posterior is known to be log-concave.
    rng
        A seed or a numpy generator.

    Returns
    -------
    LaplaceError
        Check that it is `reliable`.

    Examples
    --------
    >>> model = tc.GLM([[1, -0.86], [1, -0.3], [1, -0.05], [1, 0.73]], "binomial", repeats=5)
    >>> fit = tc.fit(model, [0, 1, 3, 5], tc.GaussianPrior(sd=10))
    >>> round(tc.laplace_error(fit, rng=0).tv.value, 1)
    0.2
    """
    if draws < LEAST_DRAWS:
        raise InputError(f"draws is {draws}, but must be at least {LEAST_DRAWS}")
    generator = np.random.default_rng(rng)
    if not search or fit.is_single_peaked:
        drawn = PosteriorDraws.around(fit, int(draws), generator, quick=True)
        return error_from(fit, drawn, generator if mcmc else None, controlled=True)

    drawn = PosteriorDraws.around(fit, min(int(draws), PILOT_DRAWS), generator)
    if isinstance(fit.log_likelihood, BlackBox):
        fit = replace(fit, log_likelihood=replace(fit.log_likelihood, forgiving=True))
    found, proposal = look_beyond(fit, drawn.log_normaliser()[0], generator)
    drawn = adapted_draws(fit, drawn, proposal, int(draws), generator)
    error = error_from(fit, drawn, generator if mcmc and found.conclusive else None, controlled=True)
    return replace(error, search=found, reliable=error.reliable and found.conclusive)


def error_from(
    fit: Fit, draws: PosteriorDraws, rng: np.random.Generator | None, *, controlled: bool = False
) -> LaplaceError:
    """As `laplace_error`, from draws already made and with no search. Without a generator there is no MCMC.

    Unless `controlled`, the figures are plain averages, which share their noise with any other average over the draws.
    """
    if isinstance(fit, LowRankFit):
        error = error_from(fit.informed, replace(draws, complete=None), rng, controlled=controlled)
        return replace(
            error,
            posterior_mean=fit.mode + fit.step_of(error.posterior_mean),
            log_evidence=_log_evidence(fit, error.evidence_correction),
            _complete=draws.complete,
        )
    if np.isneginf(draws.log_ratio).all():  # no draw is in the domain, so nothing is known but that they are far apart
        apart, unknown = Estimate(1.0, 1 / draws.log_ratio.size), Estimate(np.nan, np.nan)
        return _assemble(fit, (apart, apart), (np.nan * fit.mode, unknown), unknown, draws, reliable=False)
    covered = is_covered(draws.posterior)
    if rng is not None and not covered:
        return _from_chains(fit, draws, rng)
    controls = ControlVariates.of(fit, draws) if controlled and covered else ControlVariates.none(draws)

    def distance(law: Array) -> Estimate:
        found = controls.estimate(*excess_mass(draws.gaussian, law))
        return replace(found, value=max(found.value, 0.0))  # controls can tip rounding error below zero

    return _assemble(
        fit,
        (distance(draws.posterior), distance(draws.symmetrised)),
        _mean_and_square(*_grouped_shifts(draws, controls)),
        controls.estimate(*draws.log_normaliser()),
        draws,
        reliable=covered and len(draws.squared_radii) >= LEAST_RELIABLE_PAIRS,
    )


def _grouped_shifts(draws: PosteriorDraws, controls: ControlVariates) -> tuple[Array, Array]:
    """Weighted estimates of the whitened mean, and their weights, from a few hundred groups of pairs."""
    odd_weights, known_shift = controls.split((draws.posterior[0] - draws.posterior[1]) / 2)
    size, sums = ceil(len(odd_weights) / MOST_GROUPS), []
    for place, points in draws.blocks:
        starts = np.arange(0, len(points), size)
        totals = (np.add.reduceat(law[0, place], starts) for law in (draws.gaussian, draws.symmetrised))
        sums.append([_group_sums(odd_weights[place], points, size), *totals])
    shifts, gaussian, posterior = map(np.concatenate, zip(*sums, strict=True))
    scale = posterior.mean()
    return (shifts + gaussian[:, None] * known_shift) / scale, posterior / scale


def _group_sums(weights: Array, points: Array, size: int) -> Array:
    """Of weighted points, `size` at a time, with no copy of them. The last group may be smaller."""
    whole = len(points) - len(points) % size
    sums = (weights[:whole].reshape(-1, 1, size) @ points[:whole].reshape(-1, size, points.shape[1]))[:, 0]
    return sums if whole == len(points) else np.vstack([sums, weights[whole:] @ points[whole:]])


def _from_chains(fit: Fit, draws: PosteriorDraws, rng: np.random.Generator) -> LaplaceError:
    points, chances = np.concatenate([draws.points, -draws.points]), draws.posterior.ravel() / draws.posterior.size
    starts, moves = rng.choice(points, CHAINS, p=chances), max(len(draws.points) // CHAINS, LEAST_MOVES)
    for chains, mixing in islice(run_chains(fit, starts, moves, rng), MOST_RUNS):
        bridge = Bridge(draws, chains)
        # The chains of a single peak are judged more lightly, and so must also meet the Gaussian.
        lost = fit.is_single_peaked and not bridge.overlaps
        if mixing.good or mixing.r_hat > HOPELESS_R_HAT or lost:
            break
    error = _assemble(
        fit,
        (bridge.tv, bridge.tv_symmetric),
        _mean_and_square(bridge.chain_means, np.ones(CHAINS)),
        bridge.log_normaliser,
        WeightedPoints.of_chains(chains.points),
        reliable=mixing.good and not lost and (fit.is_single_peaked or not bridge.overlaps or bridge.reaches_the_draws),
    )
    if not bridge.overlaps:  # the distances are then 1, and nothing ties the evidence down
        error = replace(error, log_evidence=None, evidence_correction=replace(bridge.log_normaliser, stderr=np.inf))
    return replace(error, mixing=mixing)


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
    drawn: PosteriorDraws | WeightedPoints,
    *,
    reliable: bool,
) -> LaplaceError:
    whitened_mean, square = shift
    return LaplaceError(
        *distances,
        square_root(square),
        _log_evidence(fit, log_normaliser),
        log_normaliser,
        reliable,
        isinstance(drawn, WeightedPoints),
        square,
        fit.mode + fit.metric.unwhiten(whitened_mean),
        drawn,
    )


def _log_evidence(fit: Fit, correction: Estimate) -> Estimate | None:
    if (laplace_value := fit.laplace_log_evidence()) is None:
        return None
    stderr = float(np.hypot(correction.stderr, fit.evidence_rounding))
    return replace(correction, value=laplace_value + correction.value, stderr=stderr)
