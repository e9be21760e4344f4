"""What inference needs from a log-likelihood. A batch of points has one point per row."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from theorycheck.arrays import Array, row_dot

# Maps steps u, one per row, to an array of two rows: what the quadratic expansion leaves over at +u, and at -u.
type Remainder = Callable[[Array], Array]
# Maps each row u to the vector f^(m)[u, ..., u, ·], for a derivative of order m.
type Contraction = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class CurvatureBound:
    """A proof that L is smooth around a point, where its curvature is F.

    For a step w, let s = max |c_i'w| over the rows c_i of `rates`. If s ≤ `reach`, the curvature at the step's end is
    at least e^-s F, and the derivatives there of order m = 2, 3 and 4 are at most e^s (max |c_i'u|)^(m-2) u'Fu.

    Parameters
    ----------
    rates
        For logistic and Poisson regression, the rows of X. For a quadratic L, one row of zeros.
    reach
        How far the bound holds.
    concave
        Whether L is concave beyond the reach too.

    Examples
    --------
    The third and fourth derivatives of Σ exp(v_j) are its second:

    >>> bound = tc.CurvatureBound(np.eye(3), concave=True)
    """

    rates: Array
    reach: float = inf
    concave: bool = False  # beyond the reach too

    @classmethod
    def of_cumulants(cls, outcomes: Array) -> CurvatureBound:
        """For sums of log Σ w_i exp(x_i'v). A third or fourth cumulant is at most the variance times the range, or
        times its square; and no two outcomes are farther apart than twice the farthest is from their mean.
        """
        return cls(2 * (outcomes - outcomes.mean(axis=0)))


class SmoothLogDensity(ABC):
    """A log-density with two derivatives. Outside its domain the value is -inf, and the gradient NaN.

    A batch of points has one in each row. The methods that are not abstract add accuracy.

    Examples
    --------
    >>> class Normal(tc.SmoothLogDensity):
    ...     def __call__(self, points):
    ...         return -(points**2).sum(axis=-1) / 2
    ...     def gradient(self, points):
    ...         return -points
    ...     def information(self, point):
    ...         return np.eye(len(point))
    >>> Normal()(np.array([[1.0, 1.0], [2.0, 0.0]]))
    array([-1., -2.])
    """

    single_peaked = False  # known to hide no mass far from its mode, even without a `curvature_bound` that proves it

    @abstractmethod
    def __call__(self, points: Array, /) -> Array:
        """The values at a batch of points, or at one."""

    @abstractmethod
    def gradient(self, points: Array) -> Array:
        """The gradients at a batch of points, or at one."""

    @abstractmethod
    def information(self, point: Array) -> Array:
        """Minus the Hessian, F(v)."""

    def remainder(self, point: Array) -> Remainder:
        """L(v + u) - L(v) - <grad L(v), u> + u'F(v)u/2. At large n it pays to compute it without cancellation."""
        return remainder_by_differences(self, point)

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        """Maps each row u to L(v + u) - L(v) - <grad L(v), u>."""
        information, remainder = self.information(point), self.remainder(point)
        return lambda steps: remainder(steps)[0] - row_dot(steps @ information, steps) / 2

    def derivative(self, point: Array, order: int) -> Contraction | None:
        """The third or fourth. Without it, inference takes differences of the gradient."""
        return None

    def curvature_bound(self, point: Array) -> CurvatureBound | None:
        """Without one, (L) and (L0) can be seen to fail, but never to hold."""
        return None

    def escape_direction(self, free_directions: Array) -> Array | None:
        """A combination of the columns of `free_directions` along which L is known to rise for ever."""
        return None


def remainder_by_differences(density: SmoothLogDensity, point: Array) -> Remainder:
    value, gradient, information = density(point), density.gradient(point), density.information(point)

    def remainder(steps: Array) -> Array:
        rises = np.array([density(point + steps), density(point - steps)]) - value
        return rises - np.outer([1, -1], steps @ gradient) + row_dot(steps @ information, steps) / 2

    return remainder
