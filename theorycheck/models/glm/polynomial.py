"""The remainder of a large logistic or Poisson model at many draws, in single precision.

Each row's remainder is t³P(t²) + t⁴Q(t²), with polynomials that interpolate it for |t| ≤ REACH. Nothing cancels, so
the error is relative however short the step: about 1e-5 at most, far below the Monte Carlo error of any average.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.metric import Metric
from theorycheck.models.glm.cumulant import RowSum
from theorycheck.models.glm.families import Binomial, Poisson, RowFunction
from theorycheck.models.glm.sums import compiled_loops

REACH = 4.0
TERMS: dict[type[RowFunction], int] = {Poisson: 6, Binomial: 10}  # of P, and of Q
LEAST_ROWS = 64  # a smaller model would never repay loading the compiled loop
BLOCK_ROWS = 2048  # that are summed in single precision
SHORTEST_STEP = 1e-4  # below it, rounding in the odd part could hide the even one


@dataclass(frozen=True, eq=False)
class PolynomialRemainder:
    blocks: list[tuple[Array, Array]]  # whitened rows, and their coefficients
    terms: int

    @classmethod
    def of(cls, model: RowSum, point: Array, metric: Metric) -> Self | None:
        """None for a model that it does not suit."""
        terms = TERMS.get(type(model.function))
        if terms is None or sparse.issparse(model.X) or len(model.X) < LEAST_ROWS:
            return None
        (steps, interpolation), blocks = _nodes(terms), []
        for first in range(0, len(model.X), BLOCK_ROWS):
            rows = slice(first, first + BLOCK_ROWS)
            eta = (model.X[rows] @ point + model.offset[rows])[:, None]
            values = model.function.tangent_gap(eta, steps) - model.function.derivative(eta, 2) * steps**2 / 2
            coefficients = values @ interpolation * -model.weights[rows, None]
            blocks.append((_padded(metric.whiten_gradient(model.X[rows])), _padded(coefficients)))
        return cls(blocks, terms) if max(np.abs(design).max() for design, _ in blocks) > SHORTEST_STEP else None

    def __call__(self, whitened: Array) -> tuple[Array, Array]:
        """The remainders at ±z in two rows, and which draws are beyond the reach, where they are not to be used."""
        totals = np.zeros((3, len(whitened)))
        for design, coefficients in self.blocks:
            compiled_loops().add_polynomials(totals, whitened, design, coefficients, (0,) * self.terms)
        odd, even, largest_square = totals
        with np.errstate(invalid="ignore"):
            return np.array([even + odd, even - odd]), ~((largest_square <= REACH**2) & np.isfinite(odd))


@cache
def _nodes(terms: int) -> tuple[Array, Array]:
    """Chebyshev's nodes, and the map from values there to the coefficients of t^(2 terms + 2), ..., t⁴, t³."""
    nodes, orders = np.polynomial.chebyshev.chebpts1(2 * terms), np.arange(2 * terms + 2, 2, -1)
    return REACH * nodes, np.linalg.inv(nodes ** orders[:, None]) / REACH**orders


def _padded(matrix: Array) -> Array:
    """With zeros, to whole multiples of 4."""
    padded = np.zeros([size + -size % 4 for size in matrix.shape], dtype=np.float32)
    padded[: len(matrix), : matrix.shape[1]] = matrix
    return padded
