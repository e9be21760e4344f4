"""A user's log-likelihood, compiled once for each order of derivative.

Compiling costs more than a small study does. So one loop of variable length serves a single point, a batch of points,
a block of replicates and E L alike, and the arrays that the function closes over are arguments of that loop.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import subjaxprs

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.models.autodiff.compiled import double_precision, with_own_arrays
from theorycheck.models.autodiff.density import derivative_of
from theorycheck.models.autodiff.layout import Layout

WIDTH = 128  # evaluations in one call, at most
PAGE_ENTRIES, MOST_ON_A_PAGE = 2**20, 32  # data sets are handed over in pages of one size
LANES = 16  # evaluations that share one pass over a large design


class Program:
    """`function(v, data)`, traced for one dimension and one layout of the data."""

    def __init__(self, function: Callable[[Any, Any], Any], dimension: int, layout: Layout) -> None:
        self.layout = layout
        self.page_size = int(np.clip(PAGE_ENTRIES // layout.size, 1, MOST_ON_A_PAGE))
        shapes = [jax.ShapeDtypeStruct(shape, np.float64) for shape in ((dimension,), (layout.size,))]
        with double_precision():
            traced = _traced(lambda point, packed: function(point, layout.unpacked(packed)), shapes)
            self.constants = [jnp.array(np.asarray(each)) for each in traced.consts]
            evaluate = partial(_evaluate, traced.jaxpr)
            text = jax.jit(jax.value_and_grad(evaluate)).lower(*shapes, self.constants).as_text()
        # What a Python callback does is not in the text.
        key = object() if "callback" in text else sha256(b"".join([text.encode(), *_inner_constants(traced)])).digest()
        lanes = LANES if sum(each.size for each in self.constants) >= LANES * layout.size else 1
        self.loops = _loops(_Source(key, lanes, evaluate))


class DataSets:
    """Data sets, held where a program can read them."""

    def __init__(self, program: Program, data: Array) -> None:
        self._program, size = program, program.page_size
        rows = np.asarray(data, dtype=float).reshape(len(data), program.layout.size)
        with double_precision():
            self._pages = [
                jax.device_put(_filled(rows[first : first + size], size)) for first in range(0, len(rows), size)
            ]

    def evaluate(self, order: int, chosen: Array, points: Array, steps: Array | None = None) -> Array:
        """`derivative_of` the log-likelihood of each `chosen` data set, at its own row of `points` and `steps`."""
        program, shape = self._program, (len(chosen), points.shape[-1])
        inputs = np.zeros((shape[0], 2, shape[1]))
        inputs[:, 0] = points
        if steps is not None:
            inputs[:, 1] = steps
        found = np.empty(shape if order else shape[:1])
        pages, places = np.divmod(chosen, program.page_size)
        for page in np.unique(pages):
            on_page = np.flatnonzero(pages == page)
            for first in range(0, len(on_page), WIDTH):
                some = on_page[first : first + WIDTH]
                arguments = _filled(inputs[some], WIDTH), _filled(places[some], WIDTH), len(some), self._pages[page]
                with double_precision():
                    found[some] = program.loops[order](*arguments, program.constants)[: len(some)]
        return found


def _traced(function: Callable[[Any, Any], Any], shapes: list[Any]) -> Any:
    try:
        traced = jax.make_jaxpr(with_own_arrays(function))(*shapes)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise InputError(
            "log_likelihood must use jax.numpy on v and the data, and jnp.where in place of if or a mask: "
            + str(error).splitlines()[0]
        ) from error
    except (TypeError, ValueError) as error:
        raise InputError(
            f"log_likelihood(v, data) raised {type(error).__name__}: {' '.join(str(error).split())}"
        ) from error
    if [(each.shape, each.dtype) for each in traced.out_avals] != [((), np.float64)]:
        found = ", ".join(each.str_short() for each in traced.out_avals) or "nothing"
        raise InputError(f"log_likelihood must return one float64, the sum over the observations, but returns {found}")
    return traced


def _inner_constants(jaxpr: Any) -> Iterator[bytes]:
    """Those that a jitted helper closes over. They are compiled into the loop, but left out of its text."""
    for inner in subjaxprs(jaxpr):
        yield from (np.asarray(each).tobytes() for each in inner.consts)
        yield from _inner_constants(inner)


def _evaluate(jaxpr: Any, point: Any, packed: Any, constants: list[Any]) -> Any:
    return jax.core.eval_jaxpr(jaxpr, constants, point, packed)[0]


@dataclass(frozen=True)
class _Source:
    """Two functions that lower to the same text are the same, but for their constants."""

    key: object
    lanes: int
    function: Callable[..., Any] = field(compare=False)


@lru_cache(maxsize=32)
def _loops(source: _Source) -> list[Callable[..., Array]]:
    """By order. The third derivative is a by-product of the fourth, so they are compiled as one."""

    def third_and_fourth(point: Any, step: Any, *data: Any) -> Any:
        return jnp.stack(jax.jvp(lambda at: derivative_of(source.function, 3)(at, step, *data), (point,), (step,)))

    def compiled(derivative: Callable[..., Any]) -> Callable[..., Array]:
        loop = jax.jit(partial(_loop, derivative, source.lanes))
        return lambda *arguments: np.asarray(loop(*arguments))

    lower, higher = [compiled(derivative_of(source.function, order)) for order in range(3)], compiled(third_and_fourth)
    return [*lower, lambda *arguments: higher(*arguments)[:, 0], lambda *arguments: higher(*arguments)[:, 1]]


def _loop(
    derivative: Callable[..., Any], lanes: int, inputs: Any, places: Any, count: Any, page: Any, constants: list[Any]
) -> Any:
    """For the first `count` rows of `inputs`, each a point and a step, and the data sets at `places` on the page."""

    def one(pair: Any, place: Any) -> Any:
        return derivative(pair[0], pair[1], page[place], constants)

    if lanes > 1:
        inputs, places = inputs.reshape(-1, lanes, *inputs.shape[1:]), places.reshape(-1, lanes)
    several = jax.jit(jax.vmap(one) if lanes > 1 else one)  # traced once, for its shape and for the loop
    shape = several.eval_shape(inputs[0], places[0]).shape
    found = jax.lax.fori_loop(
        0,
        (count + lanes - 1) // lanes,
        lambda index, so_far: so_far.at[index].set(several(inputs[index], places[index])),
        jnp.zeros((len(places), *shape)),
    )
    return found.reshape(WIDTH, *found.shape[places.ndim :])


def _filled(rows: Array, length: int) -> Array:
    filled = np.zeros((length, *rows.shape[1:]), rows.dtype)
    filled[: len(rows)] = rows
    return filled
