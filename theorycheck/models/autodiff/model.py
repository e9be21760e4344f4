"""A model given by two functions: its log-likelihood in JAX, and a simulator."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed, row_dot
from theorycheck.errors import InputError
from theorycheck.models.densities import Contraction, SmoothLogDensity
from theorycheck.models.protocols import Model, Replicates, Truth
from theorycheck.models.scores import SimulatedScore

if TYPE_CHECKING or find_spec("jax"):  # the public name exists without the extra
    from theorycheck.models.autodiff.compiled import double_precision
    from theorycheck.models.autodiff.layout import Layout
    from theorycheck.models.autodiff.program import DataSets, Program

LEAST_REPLICATES = 8
MOST_ENTRIES = 2**28  # in the data sets behind E L: two gibibytes


class JaxModel(Model):
    """A model from its log-likelihood and a simulator. It needs the extra `jax`.

    Derivatives are automatic, and in double precision whatever JAX's global setting. E L and V² are estimated from
    further data sets, and a study carries their error into its verdicts.

    Parameters
    ----------
    log_likelihood : callable
        `log_likelihood(v, data)` in `jax.numpy`: one number, which is -inf or NaN outside the domain.
    simulate : callable
        `simulate(v, rng)` draws one data set with a numpy generator: an array, or a tuple or dict of arrays.
    dimension : int
        The length of v.
    sample_size : int
        The number of observations in a data set.
    expectation_replicates : int
        The number of data sets behind E L and V².
    rng : int or Generator
        For those data sets. A study uses a stream of its own instead.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> model = JaxModel(
    ...     lambda v, y: jnp.sum(y * v[0] - jnp.exp(v[0])),
    ...     lambda v, rng: rng.poisson(np.exp(v[0]), 4),
    ...     dimension=1,
    ...     sample_size=4,
    ... )
    >>> model.log_likelihood([1, 0, 2, 3]).gradient(np.zeros(1))
    array([2.])
    """

    def __init__(
        self,
        log_likelihood: Callable[[Any, Any], Any],
        simulate: Callable[[Array, np.random.Generator], Any],
        *,
        dimension: int,
        sample_size: int,
        expectation_replicates: int = 200,
        rng: Seed = 0,
    ) -> None:
        if not find_spec("jax"):
            raise InputError("JaxModel needs the extra 'jax'; in theorycheck's folder: pip install '.[jax]'")
        if not (callable(log_likelihood) and callable(simulate)):
            raise InputError("JaxModel takes two functions: log_likelihood(v, data) and simulate(v, rng)")
        self._log_likelihood, self._simulate = log_likelihood, simulate
        self.dimension = _count("dimension", dimension, 1)
        self.sample_size = _count("sample_size", sample_size, 1)
        self.expectation_replicates = _count("expectation_replicates", expectation_replicates, LEAST_REPLICATES)
        self._seed = np.random.default_rng(rng).integers(2**63)
        self._expected: dict[bytes, MeanLogLikelihood] = {}

    def with_expectation(self, rng: np.random.Generator, replicates: int | None = None) -> Self:
        other = copy(self)
        other.expectation_replicates = replicates or self.expectation_replicates
        other._seed = rng.integers(2**63)
        other._expected = {}
        return other

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        self.check_truth(truth)
        generator, parameter = np.random.default_rng(rng), self._parameter_of(truth)
        with double_precision():
            data = np.empty((replicates, *self._layout_at(parameter).shape))
            for index in range(replicates):
                data[index] = self._layout.packed(self._simulate(parameter.copy(), generator))
        return data

    def pack(self, data: Any) -> Array:
        """A data set of several arrays as one, for `fit`.

        Parameters
        ----------
        data : tuple or dict
            As `simulate` returns it.

        Returns
        -------
        ndarray
            Its arrays, end to end.

        Examples
        --------
        >>> model = JaxModel(lambda v, data: 0.0, lambda v, rng: (rng.random(2), 1), dimension=1, sample_size=2)
        >>> model.pack(([0.5, 0.25], 3))
        array([0.5 , 0.25, 3.  ])
        """
        return self._layout.packed(data)

    def checked(self, data: ArrayLike) -> Array:
        return self._layout.checked(data)

    def log_likelihood(self, data: ArrayLike) -> MeanLogLikelihood:
        if (checked := self.checked(data)).ndim != self.data_axes:
            raise InputError(f"y has shape {checked.shape}, but must be one data set; fit_many takes several")
        return self.replicates(checked[None])[0]

    def replicates(self, data: Array) -> JaxReplicates:
        return JaxReplicates(self, data, DataSets(self._program, data))

    def expected_log_likelihood(self, truth: Truth) -> MeanLogLikelihood:
        self.check_truth(truth)
        parameter, count = self._parameter_of(truth), int(self.expectation_replicates)
        if (key := parameter.tobytes()) not in self._expected:
            if count * (size := self._layout_at(parameter).size) > MOST_ENTRIES:
                raise InputError(
                    f"E L would hold {count:,} data sets of {size:,} numbers, and the limit is {MOST_ENTRIES:,} in "
                    "all; lower expectation_replicates, or simulate sufficient statistics"
                )
            data = self.simulate(truth, count, rng=int(self._seed))
            self._expected = {key: MeanLogLikelihood(DataSets(self._program, data), np.arange(count))}
        return self._expected[key]

    def score_law(self, truth: Truth, point: Array) -> SimulatedScore:
        expected = self.expected_log_likelihood(truth)
        return SimulatedScore(expected.data_sets.evaluate(1, expected.chosen, np.asarray(point)))

    @cached_property
    def data_axes(self) -> int:  # type: ignore[override]
        return len(self._layout.shape)

    @property
    def _layout(self) -> Layout:
        return self._layout_at(np.zeros(self.dimension))

    def _layout_at(self, parameter: Array) -> Layout:
        """Learnt from one data set, at the first parameter that is asked for: 0 may be outside the domain."""
        if "_known_layout" not in vars(self):
            with double_precision():
                self._known_layout = Layout.of(self._simulate(parameter.copy(), np.random.default_rng(0)))
        return self._known_layout

    @cached_property
    def _program(self) -> Program:
        return Program(self._log_likelihood, self.dimension, self._layout)


@dataclass(frozen=True, eq=False)
class MeanLogLikelihood(SmoothLogDensity):
    """Over the `chosen` data sets: one for L, and many for E L."""

    data_sets: DataSets
    chosen: Array

    def __call__(self, points: Array) -> Array:
        return self._mean(0, points)

    def gradient(self, points: Array) -> Array:
        return self._mean(1, points)

    def information(self, point: Array) -> Array:
        hessian = self.derivative(point, 2)(np.eye(len(point)))
        return -(hessian + hessian.T) / 2

    def derivative(self, point: Array, order: int) -> Contraction:
        return lambda steps: self._mean(order, np.broadcast_to(point, steps.shape), steps)

    def _mean(self, order: int, points: Array, steps: Array | None = None) -> Array:
        *leading, dimension = np.shape(points)
        count = len(self.chosen)
        repeated = [
            np.tile(np.reshape(each, (-1, dimension)), (count, 1)) for each in (points, steps) if each is not None
        ]
        found = self.data_sets.evaluate(order, self.chosen.repeat(len(repeated[0]) // count), *repeated)
        return found.reshape(count, *leading, *found.shape[1:]).mean(axis=0)


class JaxReplicates(Replicates):
    def __init__(self, model: Model, data: Array, data_sets: DataSets) -> None:
        super().__init__(model, data)
        self._data_sets = data_sets

    def __getitem__(self, replicate: int) -> MeanLogLikelihood:
        return MeanLogLikelihood(self._data_sets, np.arange(len(self))[[replicate]])

    def gradient(self, points: Array, chosen: Array | slice = slice(None)) -> Array:
        return self._data_sets.evaluate(1, np.arange(len(self))[chosen], points)

    def tangent_gap(self, point: Array) -> Callable[[Array], Array]:
        everyone, evaluate = np.arange(len(self)), self._data_sets.evaluate
        values, slopes = evaluate(0, everyone, point), self.gradient(point)

        def gap(steps: Array) -> Array:
            first = slice(len(steps))
            return evaluate(0, everyone[first], point + steps) - values[first] - row_dot(slopes[first], steps)

        return gap


def _count(name: str, value: int, least: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} is {value!r}, but must be a whole number, {least} or more")
    return int(value)
