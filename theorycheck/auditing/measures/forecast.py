"""How many observations like these would bring the Laplace error under a level?"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.auditing.measures.resampling import simulated
from theorycheck.auditing.regression import Fitted
from theorycheck.errors import FitError
from theorycheck.inference.distance.laplace import LaplaceError, laplace_error
from theorycheck.models.designs import share_out
from theorycheck.stats.estimate import Estimate, with_influence

DATA_SETS, DRAWS, ROUNDS = 4, 400, 5
NEAR_ENOUGH = 0.2  # in the logarithm of the error
LARGEST_SIZE = 1e14


@dataclass(frozen=True)
class Forecast:
    """`simulated_tv` is the error found at that size. It is None if the data are enough already, or no trial worked."""

    level: float
    n: int
    rows: int
    simulated_tv: Estimate | None


def forecast(fitted: Fitted, error: LaplaceError, level: float, rng: np.random.Generator) -> Forecast:
    """Extrapolate; then simulate at that size, with the design repeated, and extrapolate again while that is off."""
    model, found = fitted.model, None
    size = model.sample_size * _growth(error.tv.value, error.tv_symmetric.value, level)
    for rounds_left in reversed(range(ROUNDS if error.tv.value > level else 0)):
        size = float(np.clip(size, model.sample_size, LARGEST_SIZE))
        larger = model.with_repeats(model.repeats + share_out(round(size) - model.sample_size, model.repeats))
        try:
            posteriors = [
                data.fit(fitted.plug_in.penalty).posterior for data in simulated(fitted, larger, DATA_SETS, rng)
            ]
        except FitError:
            size, found = 4 * size, None
            continue
        errors = [laplace_error(posterior, draws=DRAWS, mcmc=False, rng=rng) for posterior in posteriors]
        distances = np.array([each.tv.value for each in errors])
        found = with_influence(distances.mean(), distances)
        if not rounds_left or abs(np.log(found.value / level)) < NEAR_ENOUGH:
            break
        size *= _growth(found.value, float(np.mean([each.tv_symmetric.value for each in errors])), level)
    size = max(size, model.dimension + 1)
    return Forecast(level, round(size), round(size * model.rows / model.sample_size), found)


def _growth(tv: float, symmetric: float, level: float) -> float:
    """The factor k on n. The error's symmetric part falls as 1/k, and the rest, which adds in quadrature, as 1/√k."""
    # Distances saturate at 1. The shift between two Gaussians at that distance does not.
    total, even, goal = (special.erfinv(np.clip(each, 0, 0.999)) ** 2 for each in (tv, symmetric, level))
    odd = max(total - even, 0.0)
    return float((odd + np.sqrt(odd**2 + 4 * goal * even)) / (2 * goal))
