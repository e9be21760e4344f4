"""The hot loops of a GLM: sums over rows, for many points at once, in tiles that fit the cache."""

from collections.abc import Iterator
from functools import cache
from math import ceil, factorial, log
from types import ModuleType

import numpy as np
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.models.densities import Remainder
from theorycheck.models.glm.families import Binomial, Poisson, RowFunction

TILE_ENTRIES = 2**16  # in double precision
LEAST_SPARSE_POINTS = 16  # in a tile
SERIES_LIMIT = 0.25  # on |t|; the logistic series converges up to π
SERIES_ACCURACY = 1e-10
SHORTEST_PRODUCT_STEP = 0.02  # below it the series is as fast, and more accurate
LONGEST_COMPILED_STEP, LARGEST_COMPILED_PREDICTOR = 16.0, 12.0
LEAST_COMPILED_ROWS, LEAST_COMPILED_ENTRIES = 256, 2**14  # a smaller model would never repay loading the compiled loops


def tiles(points: Array, design: Array) -> Iterator[tuple[slice, slice, Array]]:
    """The product points @ design.T, piece by piece, with the slices of points and of rows that each piece covers."""
    if sparse.issparse(design):
        # Slicing it would cost more than the product, so a tile has all the rows.
        count = max(LEAST_SPARSE_POINTS, TILE_ENTRIES // design.shape[0])
        for first in range(0, len(points), count):
            some = slice(first, first + count)
            yield some, slice(None), np.ascontiguousarray(points[some] @ design.T)
        return
    entries = TILE_ENTRIES * 8 // design.itemsize
    row_count = min(len(design), max(256, entries // max(len(points), 1)))
    point_count = max(1, entries // row_count)
    for first_row in range(0, len(design), row_count):
        rows = slice(first_row, first_row + row_count)
        for first_point in range(0, len(points), point_count):
            some = slice(first_point, first_point + point_count)
            yield some, rows, points[some] @ design[rows].T


def row_blocks(design: Array) -> Iterator[slice]:
    """Short enough that no copy of a block matters, and long enough for fast products."""
    count = max(1024, 4 * TILE_ENTRIES // design.shape[1])
    return (slice(first, first + count) for first in range(0, design.shape[0], count))


def scaled_rows(design: Array, factors: Array) -> Array:
    """diag(factors) X, which is sparse if X is."""
    return sparse.diags_array(factors) @ design if sparse.issparse(design) else design * factors[:, None]


def gram(design: Array, row_weights: Array) -> Array:
    """X' diag(row_weights) X, written out."""
    if sparse.issparse(design):
        scaled = scaled_rows(design, np.sqrt(row_weights))
        return sparse.csr_array(scaled.T @ scaled).toarray()
    total, roots = np.zeros((design.shape[1],) * 2), np.sqrt(row_weights)
    for rows in row_blocks(design):
        scaled = design[rows] * roots[rows, None]
        total += scaled.T @ scaled
    return total


def row_lengths(design: Array, axes: Array) -> Array:
    """The length of each row of design @ axes.T."""
    columns = np.ascontiguousarray(axes.T) if sparse.issparse(design) else axes.T  # or scipy copies it for each block
    return np.concatenate([np.linalg.norm(design[rows] @ columns, axis=1) for rows in row_blocks(design)])


def tile_slopes(function: RowFunction, eta: Array) -> Array:
    """b'(η) on one of the `tiles`, which it may overwrite."""
    is_large = eta.size >= LEAST_COMPILED_ENTRIES and len(eta) > 1
    if (
        is_large
        and isinstance(function, Binomial | Poisson)
        and compiled_loops().largest_size(eta) < LARGEST_COMPILED_PREDICTOR
    ):
        return compiled_loops().means_in_place(eta, isinstance(function, Binomial))
    return function.derivative(eta, 1)


def glm_remainder(family: RowFunction, design: Array, eta: Array, weights: Array) -> Remainder:
    """-Σ w_i (b(η_i + t_i) - b(η_i) - b'(η_i)t_i - b''(η_i)t_i²/2) at t = ±Xu.

    Short steps use Taylor's series from the cubic term on. It cancels nothing, and its odd and even parts serve both
    signs. Longer ones are compiled for Poisson rows, and for logistic rows that are observed once.
    """
    is_large = len(eta) >= LEAST_COMPILED_ROWS
    is_poisson = is_large and isinstance(family, Poisson)
    is_bernoulli = is_large and isinstance(family, Binomial) and (weights == 1).all()

    @cache
    def coefficient(order: int) -> Array:
        return weights * family.derivative(eta, order) / factorial(order)

    def series(t: Array, rows: slice, longest: float) -> Array:
        pairs = ceil(log(SERIES_ACCURACY) / (2 * log(max(longest, SERIES_ACCURACY) / 2)))
        even_and_odd = np.zeros((2, len(t)))
        power = t * t
        for order in range(3, 3 + 2 * pairs):
            power *= t
            even_and_odd[order % 2] += power @ coefficient(order)[rows]
        even, odd = even_and_odd
        return np.array([even + odd, even - odd])

    def closed_form(t: Array, rows: slice) -> Array:
        with np.errstate(over="ignore"):
            gaps = np.array([family.tangent_gap(eta[rows], step) @ weights[rows] for step in (t, -t)])
        return gaps - (t * t) @ coefficient(2)[rows]

    @cache
    def chances() -> Array:
        return family.derivative(np.array([eta, -eta]), 1)

    def on_tile(t: Array, rows: slice) -> Array:
        longest = compiled_loops().largest_size(t) if is_bernoulli else family.steepness * max(t.max(), -t.min())
        if is_bernoulli and SHORTEST_PRODUCT_STEP < longest < LONGEST_COMPILED_STEP:
            return compiled_loops().logistic_remainders(t, chances()[0, rows], chances()[1, rows], longest)
        if longest < SERIES_LIMIT:
            return series(t, rows, longest)
        if is_poisson and longest < LONGEST_COMPILED_STEP:
            return compiled_loops().poisson_remainders(t, coefficient(1)[rows])
        return closed_form(t, rows)

    def remainder(steps: Array) -> Array:
        total = np.zeros((2, len(steps)))
        for some, rows, t in tiles(steps, design):
            total[:, some] -= on_tile(t, rows)
        return total

    return remainder


@cache
def compiled_loops() -> ModuleType:
    from theorycheck.models.glm import compiled

    return compiled
