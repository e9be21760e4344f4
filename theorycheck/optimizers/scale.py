"""The default `scale`: the sizes of the start's coordinates, where the function confirms that they are its units."""

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.objective import Objective

NUDGE = 0.1  # of a coordinate
LEAST_EFFECT = 0.01  # on a log-density
NOISE_MARGIN = 30


def scale_from_start(objective: Objective, start: Array, value: float) -> Array:
    """Nudge each coordinate that is not zero, and see what that does to the `value` at the start."""
    scale, nudged = np.maximum(np.abs(start), 1.0), np.flatnonzero(start)
    if not len(nudged):
        return scale
    sizes = np.abs(start[nudged])
    changes = np.abs(objective(np.vstack([start, start - NUDGE * np.diag(start)[nudged]])) - value)
    noise, effects = changes[0], changes[1:]

    # A start of 1e-9 may only mean "about zero".
    noticed = effects > LEAST_EFFECT * min(1.0, abs(value)) + NOISE_MARGIN * noise
    scale[nudged[noticed]] = sizes[noticed]

    # If the sizes are units, each nudge has a like effect. If they are accidents, as in a random start, the effects
    # are proportional to them, and one scale suits all coordinates.
    seen = np.isfinite(effects) & (effects > 0)
    if seen.sum() > 1 and np.var(np.log(effects[seen] / sizes[seen])) < np.var(np.log(effects[seen])):
        scale[:] = np.median(scale)
    return scale
