"""Points in [0, 1] whose density or intensity is exp f, for f = Σ v_j ψ_j. The data enter through S = Σ ψ(X_i).

The ψ_j are the cosines √2 cos πjx, held constant on each of many equal bins. So every integral is an exact sum, the
counts of the bins are all that matters of the points, and they can be drawn exactly for any n.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorycheck.arrays import Array, Seed, finite_array, require
from theorycheck.errors import InputError
from theorycheck.models import designs
from theorycheck.models.densities import CurvatureBound, Remainder
from theorycheck.models.glm.families import Poisson
from theorycheck.models.glm.model import GLM
from theorycheck.models.glm.separation import separating_direction
from theorycheck.models.glm.sums import glm_remainder, gram
from theorycheck.models.linear import StochasticallyLinear
from theorycheck.models.protocols import Truth

BINS = 1024


class PoissonProcess(GLM):
    """Points in [0, 1] with the intensity n exp f, where f = v_0 + Σ v_j √2 cos πjx.

    Parameters
    ----------
    dimension
        The number of coefficients, the constant among them.
    sample_size
        n.
    bins
        The cosines are held constant on each, so a data set is `counts(points)`.

    Examples
    --------
    >>> model = tc.PoissonProcess(1, 100)
    >>> np.exp(tc.fit(model, model.counts(np.linspace(0, 1, 300))).mode).round(3)
    array([3.])
    """

    def __init__(self, dimension: int, sample_size: int, *, bins: int = BINS) -> None:
        super().__init__(_basis(0, dimension, sample_size, bins), "poisson", offset=np.log(sample_size / bins))
        self.sample_size = sample_size

    def counts(self, points: ArrayLike) -> Array:
        """The data set that these points make."""
        return _counts(points, len(self.X))

    def checked(self, data: ArrayLike) -> Array:
        return _checked_counts(data, len(self.X))


class LogDensity(StochasticallyLinear):
    """n points in [0, 1] with density exp f / ∫ exp f, where f = Σ v_j √2 cos πjx from j = 1.

    Parameters
    ----------
    dimension
        The number of cosines.
    sample_size
        n.
    bins
        The cosines are held constant on each, so a data set is `counts(points)`.

    Examples
    --------
    >>> model = tc.LogDensity(3, 200)
    >>> tc.fit(model, model.counts(np.linspace(0, 1, 200) ** 2)).mode.shape
    (3,)
    """

    def __init__(self, dimension: int, sample_size: int, *, bins: int = BINS) -> None:
        self.dimension, self.sample_size, self.X = dimension, sample_size, _basis(1, dimension, sample_size, bins)

    def counts(self, points: ArrayLike) -> Array:
        """The data set that these points make."""
        return _counts(points, len(self.X))

    def checked(self, data: ArrayLike) -> Array:
        counts = _checked_counts(data, len(self.X))
        require((total := counts.sum(axis=-1)) == self.sample_size, "the sum of y", total, f"n = {self.sample_size}")
        return counts

    def masses(self, points: Array) -> Array:
        """The probability of each bin."""
        return special.softmax(points @ self.X.T, axis=-1)

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        self.check_truth(truth)
        masses = self.masses(self._parameter_of(truth))
        return np.random.default_rng(rng).multinomial(self.sample_size, masses, replicates).astype(float)

    def statistic(self, data: Array) -> Array:
        return data @ self.X

    def cumulant(self, points: Array) -> Array:
        return self.sample_size * (special.logsumexp(points @ self.X.T, axis=-1) - np.log(len(self.X)))

    def cumulant_gradient(self, points: Array) -> Array:
        return self.sample_size * self.masses(points) @ self.X

    def information(self, point: Array) -> Array:
        masses = self.masses(point)
        return gram(self.X - masses @ self.X, self.sample_size * masses)

    def remainder(self, point: Array) -> Remainder:
        """With t = u'(ψ - E ψ), it is -n (log E exp t - E t²/2), and E exp t = 1 + E t²/2 + a Poisson remainder."""
        masses, variance = self.masses(point), self.information(point) / self.sample_size
        of_exponential = glm_remainder(Poisson(1.0), self.X - masses @ self.X, np.zeros(len(masses)), masses)

        def remainder(steps: Array) -> Array:
            beyond, quadratic = -of_exponential(steps), np.sum(steps @ variance * steps, axis=1) / 2
            excess = np.minimum(quadratic + beyond, 1.0)
            near = _log1p_less_identity(excess) + beyond
            return -self.sample_size * np.where(excess < 1, near, np.log1p(quadratic + beyond) - quadratic)

        return remainder

    def curvature_bound(self, point: Array) -> CurvatureBound:
        return CurvatureBound.of_cumulants(self.X)

    def escape_direction(self, data: Array, free_directions: Array) -> Array | None:
        """One that leaves f level on the bins that hold points, and lowers it elsewhere."""
        direction = separating_direction(np.c_[self.X @ free_directions, np.ones(len(data))], -1 * (data == 0))
        return None if direction is None else free_directions @ direction[:-1]


def _log1p_less_identity(x: Array) -> Array:
    return np.where(np.abs(x) < 1e-4, x * x * (x * (1 / 3 - x / 4) - 1 / 2), np.log1p(x) - x)


def _basis(lowest_frequency: int, dimension: int, sample_size: int, bins: int) -> Array:
    if not (sample_size >= 1 and 1 <= dimension <= bins - lowest_frequency):
        raise InputError(f"n must be 1 or more, and p between 1 and {bins - lowest_frequency} with {bins} bins")
    return designs.cosine(bins, lowest_frequency + dimension)[:, lowest_frequency:]


def _checked_counts(data: ArrayLike, bins: int) -> Array:
    counts = finite_array("y", data)
    if counts.shape[-1:] != (bins,):
        raise InputError(f"y has shape {counts.shape}, but must be the counts of {bins} bins, from counts(points)")
    Poisson(1.0).check(counts, counts)
    return counts


def _counts(points: ArrayLike, bins: int) -> Array:
    places = finite_array("points", points)
    if places.size != max(places.shape, default=1):
        raise InputError(f"points has shape {places.shape}, but must be one list of numbers")
    require((places >= 0) & (places <= 1), "points", places, "between 0 and 1")
    return np.histogram(places, bins, (0, 1))[0].astype(float)
