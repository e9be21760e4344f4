"""Draws for a posterior of unknown shape, from a proposal that has learnt from a pilot sample."""

import numpy as np

from theorycheck.inference.distance.draws import LARGEST_WEIGHT, PosteriorDraws
from theorycheck.inference.distance.mixture import Component, Mixture
from theorycheck.inference.distance.weighted import WeightedPoints
from theorycheck.inference.fit.result import Fit

PILOT_DRAWS = 8000
LEAST_WORTH = 10  # draws for each dimension, to learn from
KEPT_SHARE = 0.4  # of the draws, for the pilot's proposal


def adapted_draws(
    fit: Fit, near: PosteriorDraws, proposal: Mixture | None, draws: int, rng: np.random.Generator
) -> PosteriorDraws:
    """`near` are a pilot's draws around the fit, and `proposal` covers what a search found beyond them."""
    pilot = PosteriorDraws.from_mixture(fit, proposal, min(draws, PILOT_DRAWS), rng) if proposal else near
    if pilot.symmetrised.max() > LARGEST_WEIGHT[0] and (learnt := _learnt(WeightedPoints.of_draws(pilot), proposal)):
        return PosteriorDraws.from_mixture(fit, learnt, draws, rng)
    if draws <= PILOT_DRAWS:
        return pilot
    return (
        PosteriorDraws.from_mixture(fit, proposal, draws, rng) if proposal else PosteriorDraws.around(fit, draws, rng)
    )


def _learnt(sample: WeightedPoints, proposal: Mixture | None) -> Mixture | None:
    """Adds a law that is stretched where the posterior is wider than the Gaussian, and a wider one for the tails."""
    dimension = sample.points.shape[1]
    if not sample.worth > LEAST_WORTH * dimension:
        return None
    # Draws come in pairs ±z, so the moments to match are those about the fit's centre.
    sizes, directions = np.linalg.eigh((sample.points.T * sample.posterior) @ sample.points / sample.posterior.sum())
    noise = (1 + np.sqrt(dimension / sample.worth)) ** 2
    sds = np.sqrt(np.where(sizes > noise, sizes, 1.0))
    wider = sds**1.5 * (1 + dimension**-0.5)
    added = [Component(np.zeros(dimension), (directions * each).T) for each in (sds, wider)]
    kept = proposal or Mixture([Component.sphere(dimension, 1.0)], np.ones(1))
    return Mixture([*kept.components, *added], np.append(KEPT_SHARE * kept.weights, np.full(2, (1 - KEPT_SHARE) / 2)))
