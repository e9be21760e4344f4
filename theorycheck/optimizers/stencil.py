"""Gradient and curvature from p(p + 3)/2 + 1 function values."""

from collections.abc import Callable

import numpy as np

from theorycheck.arrays import Array


def local_quadratic(function: Callable[[Array], Array], centre: Array, steps: Array) -> tuple[Array, Array]:
    """The gradient and minus the Hessian at `centre`, in the coordinates that the rows of `steps` span."""
    dimension = len(centre)
    first, second = np.triu_indices(dimension, 1)
    values = function(centre + np.vstack([np.zeros(dimension), steps, -steps, steps[first] + steps[second]]))
    with np.errstate(invalid="ignore"):
        forward, backward, diagonal = np.split(values[1:] - values[0], [dimension, 2 * dimension])
        curvature = np.diag(-(forward + backward))
        curvature[first, second] = curvature[second, first] = forward[first] + forward[second] - diagonal
        return (forward - backward) / 2, curvature
