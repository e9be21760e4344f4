"""What a study needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, finite_array
from theorycheck.errors import InputError
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.scores import ScoreLaw


@dataclass(frozen=True)
class Truth:
    """Where simulated data come from.

    Parameters
    ----------
    parameter
        The data have the model's means at this point.
    overdispersion
        The factor on the model's variances. Poisson totals become negative binomial. Binomial totals hold clusters
        that share one outcome, which needs at least as many repeats, and reaches the factor only as whole clusters can.
    tail_degrees
        If finite, a Gaussian model's noise is Student's, with the same variance.

    Examples
    --------
    >>> truth = tc.Truth(np.zeros(2), overdispersion=3)
    >>> tc.GLM(np.eye(2), "poisson", repeats=10).simulate(truth, 5, rng=0).shape
    (5, 2)
    """

    parameter: Array
    overdispersion: float = 1.0
    tail_degrees: float = inf

    def __post_init__(self) -> None:
        if not 1 <= self.overdispersion < inf:
            raise InputError(f"overdispersion is {self.overdispersion}, but must be 1 or more")
        if not self.tail_degrees > 2:
            raise InputError(f"tail_degrees is {self.tail_degrees}, but must be above 2")


class Model(ABC):
    """The base of every model. It simulates data, and gives two log-densities: L for given data, and E L for a truth.

    A subclass sets `dimension` and `sample_size`, and defines the four abstract methods. `StochasticallyLinear` and
    `JaxModel` ask for less.

    Examples
    --------
    >>> model = tc.Probit([[1.0]], repeats=100)
    >>> isinstance(model, tc.Model), model.dimension, model.sample_size
    (True, 1, 100)
    >>> model.expected_log_likelihood(tc.Truth(np.zeros(1))).information(np.zeros(1)).round(1)
    array([[63.7]])
    """

    dimension: int  # p
    sample_size: int  # n
    data_axes = 1  # of the array that holds one data set
    expectation_replicates = 0  # the simulated data sets behind E L and V²; none, if those are known

    @property
    def names(self) -> Sequence[str]:
        """Of the parameters, for messages."""
        return [str(index) for index in range(self.dimension)]

    @abstractmethod
    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        """Data sets, along the first axis."""

    @abstractmethod
    def log_likelihood(self, data: ArrayLike) -> SmoothLogDensity:
        """L for one data set, with all its constants."""

    @abstractmethod
    def expected_log_likelihood(self, truth: Truth) -> SmoothLogDensity:
        """E L, up to a constant."""

    @abstractmethod
    def score_law(self, truth: Truth, point: Array) -> ScoreLaw:
        """The law of grad L(point) around its mean."""

    def with_expectation(self, rng: np.random.Generator, replicates: int | None = None) -> Self:
        """If E L is simulated: a copy that draws it from `rng`, and from so many data sets."""
        return self

    def checked(self, data: ArrayLike) -> Array:
        """One data set or several, as an array; an error if the model cannot have produced them."""
        return finite_array("y", data)

    def check_truth(self, truth: Truth) -> None:
        """Raise InputError unless data can be drawn from it."""
        self._parameter_of(truth)
        if (truth.overdispersion, truth.tail_degrees) != (1, inf):
            raise InputError("this model takes no overdispersion and no tail_degrees")

    def _parameter_of(self, truth: Truth) -> Array:
        if not isinstance(truth, Truth) or np.shape(truth.parameter) != (self.dimension,):
            raise InputError(f"truth must be a Truth whose parameter has {self.dimension} entries")
        return finite_array("parameter", truth.parameter)

    def initial_guess(self, data: Array) -> Array:
        """A point of the domain from which `fit` can start. A study starts from v*_G instead."""
        return np.zeros(self.dimension)

    def field_basis(self, places: Array) -> Array | None:
        """If v describes a function on the unit square: the matrix that takes v to its values at the columns (x, y)."""
        return None

    def replicates(self, data: Array) -> Replicates:
        return Replicates(self, data)


class Replicates:
    """The log-likelihoods of several data sets, taken one at a time. A model may have a faster subclass."""

    def __init__(self, model: Model, data: Array) -> None:
        self.model, self.data = model, data
        self._log_likelihoods: dict[int, SmoothLogDensity] = {}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, replicate: int) -> SmoothLogDensity:
        if replicate not in self._log_likelihoods:
            self._log_likelihoods[replicate] = self.model.log_likelihood(self.data[replicate])
        return self._log_likelihoods[replicate]

    def gradient(self, points: Array, chosen: Array | slice = slice(None)) -> Array:
        """For each `chosen` data set, at its own row of `points`. A single point serves them all."""
        indices = np.arange(len(self))[chosen]
        pairs = zip(indices, np.broadcast_to(points, (len(indices), self.model.dimension)), strict=True)
        return np.array([self[index].gradient(point) for index, point in pairs])

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        """As for one log-density, with the rows of the steps paired with the first data sets."""
        gap_of = cache(lambda replicate: self[replicate].tangent_gap(point))
        return lambda steps: np.concatenate([gap_of(replicate)(step[None]) for replicate, step in enumerate(steps)])
