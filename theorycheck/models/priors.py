"""Gaussian priors N(v0, G^-2), where the precision G² may be singular or zero."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, finite_array, require, row_dot
from theorycheck.errors import InputError
from theorycheck.metric import null_space


class GaussianPrior:
    """A Gaussian prior. Give either `precision` or `sd`.

    Parameters
    ----------
    precision
        A number, a vector with one entry per coordinate, or a matrix. 0 is flat.
    sd
        Likewise. A matrix is a factor of the covariance `sd @ sd.T`.
    mean
        A number or a vector.

    Examples
    --------
    >>> float(tc.GaussianPrior(sd=2.0).penalty([2.0, 4.0]))
    2.5
    """

    def __init__(
        self, precision: ArrayLike | None = None, *, sd: ArrayLike | None = None, mean: ArrayLike = 0.0
    ) -> None:
        if precision is not None and sd is None:
            self.precision = _checked_precision(finite_array("precision", precision))
        elif sd is not None and precision is None:
            self.precision = _precision_from(finite_array("sd", sd))
        else:
            raise InputError("give a prior either precision or sd")
        self.mean = finite_array("mean", mean).copy()

    def sized(self, dimension: int) -> Penalty:
        """The prior for `dimension` coordinates."""
        if self.precision.shape not in {(), (dimension,), (dimension, dimension)}:
            raise InputError(f"the prior's precision has shape {self.precision.shape}, but p = {dimension}")
        if self.mean.shape not in {(), (dimension,)}:
            raise InputError(f"the prior's mean has shape {self.mean.shape}, but p = {dimension}")
        precision = self.precision
        if precision.ndim < 2 or _is_diagonal(precision):
            precision = (precision if precision.ndim < 2 else np.diag(precision)) + np.zeros(dimension)
        return Penalty(precision, self.mean + np.zeros(dimension))

    def penalty(self, points: ArrayLike) -> Array:
        """‖G(v - v0)‖²/2 at each point."""
        return self.sized(np.shape(points)[-1])(np.asarray(points))


class Penalty:
    """‖G(v - v0)‖²/2, with `precision` the matrix G² and `centre` the vector v0.

    G² may be given by its `diagonal`, and is then written out only if `precision` is read.
    """

    def __init__(self, precision: Array, centre: Array) -> None:
        self._given, self.centre = precision, centre
        self.diagonal = precision if precision.ndim == 1 else None

    @cached_property
    def precision(self) -> Array:
        return self._given if self.diagonal is None else np.diag(self.diagonal)

    def times(self, steps: Array) -> Array:
        """u → G²u."""
        return steps @ self.precision if self.diagonal is None else steps * self.diagonal

    def padded(self, dimension: int) -> Penalty:
        """Flat on any further coordinates."""
        extra = (0, dimension - len(self.centre))
        return Penalty(np.pad(self._given, extra), np.pad(self.centre, extra))

    @property
    def log_determinant(self) -> float:
        """log det G, for a proper prior."""
        return float(np.linalg.slogdet(self.precision)[1] if self.diagonal is None else np.log(self.diagonal).sum()) / 2

    def __call__(self, points: Array) -> Array:
        return row_dot(self.gradient(points), points - self.centre) / 2

    def gradient(self, points: Array) -> Array:
        return self.times(points - self.centre)

    def __add__(self, other: Penalty) -> Penalty:
        """Both priors at once, up to a constant. Their sum must be proper."""
        precision = self.precision + other.precision
        pull = self.precision @ self.centre + other.precision @ other.centre
        return Penalty(precision, np.linalg.solve(precision, pull))

    @cached_property
    def free_directions(self) -> Array:
        """Columns that span the directions in which the prior is flat."""
        if self.diagonal is None:
            return null_space(self.precision)
        return (np.arange(len(self.diagonal))[:, None] == np.flatnonzero(self.diagonal == 0)).astype(float)

    @property
    def is_proper(self) -> bool:
        return not self.free_directions.size if self.diagonal is None else bool(self.diagonal.all())


def penalty_of(prior: GaussianPrior | None, dimension: int) -> Penalty:
    """No prior is the flat one."""
    if not isinstance(prior, GaussianPrior | None):
        raise InputError(f"prior is {prior!r}, but must be a GaussianPrior or None")
    return (prior or GaussianPrior(precision=0.0)).sized(dimension)


def smoothness_precision(dimension: int, smoothness: float) -> Array:
    """G_j² = j^(2s + 1) for j = 1, ..., p: the prior for a function of smoothness s in a basis ordered by frequency."""
    return np.arange(1.0, dimension + 1) ** (2 * smoothness + 1)


def _is_diagonal(matrix: Array) -> bool:
    return np.count_nonzero(matrix) == np.count_nonzero(np.diag(matrix) > 0)


def _checked_precision(precision: Array) -> Array:
    if precision.ndim < 2:
        require(precision >= 0, "precision", precision, "0 or more")
        return precision.copy()
    size = np.abs(precision).max()
    if precision.shape != (len(precision),) * 2 or np.abs(precision - precision.T).max() > 1e-8 * size:
        raise InputError("a precision matrix must be square and symmetric")
    if (np.diag(precision) if _is_diagonal(precision) else np.linalg.eigvalsh(precision)).min() < -1e-12 * size:
        raise InputError("a precision matrix must have no negative eigenvalue")
    return (precision + precision.T) / 2


def _precision_from(sd: Array) -> Array:
    if sd.ndim < 2:
        require(sd > 0, "sd", sd, "positive")
        return np.asarray(sd**-2.0)
    if sd.shape != (len(sd),) * 2 or np.linalg.matrix_rank(sd) < len(sd):
        raise InputError("a matrix sd must be square and invertible")
    root = np.linalg.inv(sd)
    return root.T @ root
