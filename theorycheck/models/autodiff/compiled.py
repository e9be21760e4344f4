"""Compiled calls of a JAX function, from numpy to numpy, in double precision whatever JAX's global setting."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np

from theorycheck.arrays import Array

WIDTH = 32  # rows of a batch in one call


def double_precision() -> AbstractContextManager[Any]:
    """A context in which JAX computes in float64, in this thread only. Trace and call users' code inside it."""
    return jax.enable_x64(True)


def with_own_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function for tracing, on copies of the numpy arrays that it closes over.

    While any trace holds such an array, JAX reuses its conversion, even under the other precision. So our traces
    would break the user's own, in single precision, and theirs would break ours.
    """

    def on_copies(*arguments: Any) -> Any:
        traced, shape = jax.make_jaxpr(lambda: function(*arguments), return_shape=True)()
        copies = [np.array(each) if isinstance(each, np.ndarray) else each for each in traced.consts]
        return jax.tree.unflatten(jax.tree.structure(shape), jax.core.eval_jaxpr(traced.jaxpr, copies))

    def traceable(*arguments: Any) -> Any:
        try:
            return on_copies(*arguments)
        except TypeError:
            jax.clear_caches()  # which hold the user's traces
        return on_copies(*arguments)

    return traceable


class Compiled:
    """A function of arrays, compiled on first use: once for single calls, and once for batches of any length.

    Parameters
    ----------
    function : callable
        Written in JAX. It takes and returns arrays, or dicts and tuples of them.
    mapped : int
        How many of its first arguments have a row for each member of a batch. The others are shared.
    width : int
        The rows in one call of a batch, which bounds its memory.

    Examples
    --------
    >>> shifted = Compiled(lambda v, shift: (v + shift).sum())
    >>> float(shifted(np.ones(1), 1e-12))
    1.000000000001
    >>> shifted.each(np.ones((3, 2)), 1.0)
    array([4., 4., 4.])
    """

    def __init__(self, function: Callable[..., Any], *, mapped: int = 1, width: int = WIDTH) -> None:
        def batched(*arguments: Any) -> Any:
            return jax.vmap(lambda *rows: function(*rows, *arguments[mapped:]))(*arguments[:mapped])

        self._single = jax.jit(with_own_arrays(function))
        self._batched = jax.jit(with_own_arrays(batched))
        self._mapped, self._width = mapped, width

    def __call__(self, *arguments: Any) -> Any:
        with double_precision():
            return jax.tree.map(np.array, self._single(*arguments))

    def each(self, *arguments: Any) -> Any:
        """The results for each row of the mapped arguments, stacked."""
        rows, count = arguments[: self._mapped], len(arguments[0])
        with double_precision():
            shared = jax.device_put(arguments[self._mapped :])
            parts = [
                self._batched(*(_padded(each[first : first + self._width], self._width) for each in rows), *shared)
                for first in range(0, max(count, 1), self._width)
            ]
            return jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *parts)

    def at(self, points: Array, *shared: Any) -> Array:
        """For a function from a vector to an array: at one point, or at points along any leading axes."""
        points = np.asarray(points, dtype=float)
        if points.ndim == 1:
            return self(points, *shared)
        found = self.each(points.reshape(-1, points.shape[-1]), *shared)
        return found.reshape(points.shape[:-1] + found.shape[1:])


def _padded(rows: Array, width: int) -> Array:
    """Every new shape would be compiled anew."""
    if len(rows) == width:
        return rows
    return np.resize(rows, (width, *rows.shape[1:]))
