"""Logistic and Poisson means and remainders, compiled. Loading them takes half a second, so import this module late.

The exponential is a polynomial of t/32, squared five times: unlike the C library's, that compiles to vector
instructions. It needs |t| ≤ 16. The remainders take rows t of `steps`, and return in two rows

    Σ_i w_i (b(η_i ± t_i) - b(η_i) ∓ b'(η_i)t_i - b''(η_i)t_i²/2)

One exponential serves both signs.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from math import factorial, log

import numba
import numpy as np

from theorycheck.arrays import Array

SQUARINGS = 5
TAYLOR = tuple(2.0 ** (-SQUARINGS * order) / factorial(order) for order in range(12))
LARGEST_EXPONENT = 700.0  # exp overflows at 709.8
LANES = 128  # draws that go through the rows together


def jit[Result](
    loop: Callable[..., Result], fastmath: Iterable[str] = ("contract", "reassoc")
) -> Callable[..., Result]:
    function = numba.njit(fastmath=set(fastmath), error_model="numpy")(loop)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        function.enable_caching()
    return function


@numba.njit(inline="always")
def _small_expm1(t: float, real: type) -> float:
    """exp(t/32) - 1, in the precision `real`."""
    even, odd = real(TAYLOR[10]), real(TAYLOR[11])
    for order in (8, 6, 4, 2):
        even, odd = even * (t * t) + real(TAYLOR[order]), odd * (t * t) + real(TAYLOR[order + 1])
    return t * (real(TAYLOR[1]) + t * (even + t * odd))


@numba.njit(inline="always")
def _growth(t: float, real: type) -> float:
    """exp |t| - 1. Apart from the 1 it keeps its digits."""
    growth = _small_expm1(abs(t), real)
    for _ in range(SQUARINGS):
        growth *= growth + real(2)
    return growth


@jit
def _largest_bits(integers: Array) -> int:
    """Of floats seen as integers. Without the sign they are ordered alike, NaN last, and integers compare faster."""
    mask = integers.dtype.type(np.iinfo(integers.dtype).max)
    largest = integers.dtype.type(0)
    for index in range(len(integers)):
        largest = max(largest, integers.dtype.type(integers[index] & mask))
    return largest


def largest_size(values: Array) -> float:
    integers = values.ravel().view(f"i{values.itemsize}")
    return float(integers.dtype.type(_largest_bits(integers)).view(values.dtype))


@jit
def means_in_place(predictors: Array, logistic: bool) -> Array:
    """exp η, or its logistic function, to nearly the precision of the array for |η| ≤ 12."""
    flat, real = predictors.ravel(), predictors.dtype.type
    one, extra = real(1), real(logistic)
    for index in range(len(flat)):
        half = _growth(flat[index] * real(0.5), real)
        larger = one + half * (half + real(2))
        top, bottom = (larger, one) if flat[index] > 0 else (one, larger)
        flat[index] = top / (bottom + extra * top)
    return predictors


@jit
def logistic_remainders(steps: Array, means: Array, complements: Array, longest: float) -> Array:
    """For w = 1, when a sum of logarithms is the logarithm of a product. With μ the mean, ν = 1 - μ and e = exp t,

        b(η + t) - b(η) = log(ν + μe)        b(η - t) - b(η) = log(μ + νe) - t

    Each row adds an absolute error of a few times 1e-15.
    """
    totals, variances = np.zeros((2, len(steps))), means * complements
    run = int(LARGEST_EXPONENT / longest)  # every factor lies within exp(±longest)
    for point in range(len(steps)):
        for first in range(0, len(means), run):
            rows = slice(first, first + run)
            ts, mus, nus, products = steps[point, rows], means[rows], complements[rows], variances[rows]
            plus = minus = 1.0
            length = slope = curvature = 0.0
            for row in range(len(ts)):
                t, mu, nu = ts[row], mus[row], nus[row]
                e = 1 + _small_expm1(t, np.float64)
                for _ in range(SQUARINGS):
                    e *= e
                plus *= nu + mu * e
                minus *= mu + nu * e
                length += t
                slope += mu * t
                curvature += products[row] * (t * t)
            totals[0, point] += log(plus) - slope - curvature / 2
            totals[1, point] += log(minus) - length + slope - curvature / 2
    return totals


@jit
def poisson_remainders(steps: Array, means: Array) -> Array:
    """`means` are w exp η. They may be huge, so exp |t| - 1 is kept apart from the 1."""
    totals = np.zeros((2, len(steps)))
    for point in range(len(steps)):
        plus = minus = 0.0
        for row in range(len(means)):
            t = steps[point, row]
            growth = _growth(t, np.float64)
            up, down = growth - abs(t) - t * t / 2, abs(t) - growth / (1 + growth) - t * t / 2
            plus += means[row] * (up if t > 0 else down)
            minus += means[row] * (down if t > 0 else up)
        totals[0, point], totals[1, point] = plus, minus
    return totals


@jit
def standard_normal(rng: np.random.Generator, count: int, dimension: int) -> Array:
    """numpy's own numbers, in a third of the time."""
    return rng.standard_normal((count, dimension))


@numba.njit(inline="always")
def _aligned_zeros(size: int) -> Array:
    """A vector that straddles two lines of the cache takes twice as long to load."""
    buffer = np.zeros(size + 16, np.float32)
    first = -buffer.ctypes.data % 64 // 4
    return buffer[first : first + size]


@numba.njit(inline="always")
def _four(matrix: Array, row: int, column: int) -> tuple[float, ...]:
    return matrix[row, column], matrix[row, column + 1], matrix[row, column + 2], matrix[row, column + 3]


@numba.njit(inline="always")
def _plus_dot(total: float, left: tuple[float, ...], right: tuple[float, ...]) -> float:
    return total + left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3]


@partial(jit, fastmath={"contract", "nnan", "nsz"})
def add_polynomials(totals: Array, points: Array, design: Array, coefficients: Array, terms: tuple[int, ...]) -> None:
    """With t = design @ point: adds the sums of each row's odd and even polynomial, and keeps the largest t².

    The product is made here, four rows by four columns at a time, so that t never leaves the first cache. `terms` is
    a tuple because its length is then known to the compiler.
    """
    columns, ts = _aligned_zeros(design.shape[1] * LANES), _aligned_zeros(4 * LANES)
    odds, evens, squares = _aligned_zeros(LANES), _aligned_zeros(LANES), _aligned_zeros(LANES)
    for first in range(0, len(points), LANES):
        count = min(LANES, len(points) - first)
        for k in range(count):
            for column in range(points.shape[1]):
                columns[column * LANES + k] = points[first + k, column]
        for row in range(0, len(design), 4):
            for column in range(0, design.shape[1], 4):
                a, b = _four(design, row, column), _four(design, row + 1, column)
                c, d = _four(design, row + 2, column), _four(design, row + 3, column)
                zs = columns[column * LANES :]
                for k in range(LANES):
                    z = zs[k], zs[LANES + k], zs[2 * LANES + k], zs[3 * LANES + k]
                    ts[k] = _plus_dot(ts[k], a, z)
                    ts[LANES + k] = _plus_dot(ts[LANES + k], b, z)
                    ts[2 * LANES + k] = _plus_dot(ts[2 * LANES + k], c, z)
                    ts[3 * LANES + k] = _plus_dot(ts[3 * LANES + k], d, z)
            for place in range(4):
                for k in range(LANES):
                    t, ts[place * LANES + k] = ts[place * LANES + k], 0
                    even, odd, square = coefficients[row + place, 0], coefficients[row + place, 1], t * t
                    for term in range(1, len(terms)):
                        even = even * square + coefficients[row + place, 2 * term]
                        odd = odd * square + coefficients[row + place, 2 * term + 1]
                    odds[k] += odd * square * t
                    evens[k] += even * square * square
                    squares[k] = max(squares[k], square)
        for k in range(LANES):
            if k < count:
                totals[0, first + k] += odds[k]
                totals[1, first + k] += evens[k]
                totals[2, first + k] = max(totals[2, first + k], squares[k])
            odds[k] = evens[k] = squares[k] = 0
