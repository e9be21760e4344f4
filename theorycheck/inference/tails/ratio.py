"""log ρ: the posterior mass outside the ellipsoid ‖D(v - mode)‖ ≤ r, over the mass inside.

ρ is often far too small for any draw to land outside. So each mass is an integral along random rays from the mode,
with the distance along the ray drawn on the right side of the boundary.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from theorycheck.arrays import Array, Seed
from theorycheck.errors import InputError
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.tails.cones import Survey
from theorycheck.inference.tails.mass import Mass, Side
from theorycheck.inference.tails.tempering import log_mean_exp
from theorycheck.stats.estimate import Estimate, combination

LEAST_SCOUTS = 32  # random rays, from the best of which a search climbs
SMALL_DIMENSION = 10  # up to here no cone is too narrow for random rays


def log_tail_ratio(
    fit: Fit, radius: float, *, norm: Literal["D", "D_G"] = "D", draws: int = 16000, rng: Seed = None
) -> Estimate:
    """Estimate the log odds that the posterior lies beyond a radius around its mode.

    It integrates along random rays, so it reaches values such as -400. Where the tail is far from Gaussian it searches
    for the directions that hold the mass, draws most rays around them, and if need be moves the rays by tempering.

    Parameters
    ----------
    fit
        The posterior.
    radius, norm
        The tail is where ‖D(v - mode)‖ exceeds the radius. D² is the information at the mode; "D_G" adds the prior's.
    draws
        Values of the log-posterior, where the tail is nearly Gaussian.
    rng
        A seed or a numpy generator.

    Returns
    -------
    Estimate
        NaN if tempering fails.

    Examples
    --------
    A Gaussian in two dimensions has the mass exp(-r²/2) beyond r:

    >>> fit = tc.fit(tc.GLM(np.eye(2), "gaussian"), [0.0, 0.0])
    >>> round(tc.log_tail_ratio(fit, 20.0, rng=0).value)
    -200
    """
    if not 0 < radius < np.inf:
        raise InputError(f"radius is {radius}, but must be positive and finite")
    if draws < 1:
        raise InputError(f"draws is {draws}, but must be positive")
    if norm not in {"D", "D_G"}:
        raise InputError(f"norm is {norm!r}, but must be 'D' or 'D_G'")
    # In whitened coordinates along these axes, the squared norm is Σ share_j z_j².
    shares, axes = np.linalg.eigh(fit.metric.whiten_form(fit.precision if norm == "D_G" else fit.information))
    shares = np.maximum(shares, 0.0)
    if not shares.any():
        raise InputError("the data carry no information, so the ellipsoid is the whole space")
    tilt, generator = _saddle_point(shares, radius), np.random.default_rng(rng)

    outside = Side(fit=fit, radius=radius, shares=shares, axes=axes, outside=True)
    inside = replace(outside, outside=False)
    outward = Survey(outside, 1 - max(tilt, 0.0) * shares, generator)
    outward.search(max(int(draws) // 128, LEAST_SCOUTS))
    inward = Survey(inside, 1 - min(tilt, 0.0) * shares, generator)
    inward.add(outward.directions)
    tame = len(shares) <= SMALL_DIMENSION or not len(outward.directions)
    masses = [
        log_mean_exp(Mass(side, survey.rays()), int(draws) // 4, generator, tame=tame)
        for side, survey in ((outside, outward), (inside, inward))
    ]
    return next((each for each in masses if np.isnan(each.value)), None) or combination(np.array([1, -1]), masses)


def _saddle_point(shares: Array, radius: float) -> float:
    """The tilt s under which the Gaussian N(0, 1/(1 - s share_j)) has E ‖Du‖² = radius².

    Its directions are those in which the boundary is cheapest to reach: only a few, where p ≫ p_G.
    """
    low, high = -len(shares) / radius**2, 1 / shares.max()
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if np.sum(shares / (1 - middle * shares)) < radius**2 else (low, middle)
    return low
