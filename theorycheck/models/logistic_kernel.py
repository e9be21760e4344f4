"""The logistic remainder for rows observed once, compiled. Loading it takes half a second, so import it late.

With μ the mean of a row, e = exp t serves both signs, and a sum of logarithms is the logarithm of a product:

    b(η + t) - b(η) = log(1 - μ + μe)
    b(η - t) - b(η) = log(μ + (1 - μ)e) - t

Each row adds an absolute error of a few times 1e-15.
"""

from contextlib import suppress
from math import factorial, log

import numba
import numpy as np

from theorycheck.arrays import Array

SQUARINGS = 5
LARGEST_EXPONENT = 700.0  # exp overflows at 709.8
TAYLOR_PAIRS = tuple((1 / factorial(order), 1 / factorial(order + 1)) for order in (10, 8, 6, 4, 2, 0))


@numba.njit(inline="always")
def _exp(t: float) -> float:
    """For |t| ≤ 16. Unlike the C library's, it compiles to vector instructions."""
    x = t / 2**SQUARINGS
    even, odd = TAYLOR_PAIRS[0]
    for next_even, next_odd in TAYLOR_PAIRS[1:]:
        even, odd = even * (x * x) + next_even, odd * (x * x) + next_odd
    value = even + x * odd
    for _ in range(SQUARINGS):
        value *= value
    return value


@numba.njit(fastmath={"contract", "reassoc"})
def logistic_remainders(steps: Array, means: Array, complements: Array, longest: float) -> Array:
    """Σ_i b(η_i ± t_i) - b(η_i) ∓ b'(η_i)t_i - b''(η_i)t_i²/2 for each row t of `steps`, where |t_i| ≤ `longest`."""
    totals = np.zeros((2, len(steps)))
    run = int(LARGEST_EXPONENT / longest)  # every factor lies within exp(±longest)
    for point in range(len(steps)):
        for first in range(0, len(means), run):
            rows = slice(first, first + run)
            ts, mus, nus = steps[point, rows], means[rows], complements[rows]
            plus = minus = 1.0
            plus_slope = minus_slope = curvature = 0.0
            for row in range(len(ts)):
                t, mu, nu = ts[row], mus[row], nus[row]
                e = _exp(t)
                plus *= nu + mu * e
                minus *= mu + nu * e
                plus_slope += mu * t
                minus_slope += nu * t
                curvature += (mu * t) * (nu * t)
            totals[0, point] += log(plus) - plus_slope - curvature / 2
            totals[1, point] += log(minus) - minus_slope - curvature / 2
    return totals


with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
    logistic_remainders.enable_caching()
