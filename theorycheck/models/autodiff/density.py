"""A log-density written in JAX, with automatic derivatives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.autodiff.compiled import Compiled
from theorycheck.models.densities import Contraction, SmoothLogDensity


def derivative_of(function: Callable[..., Any], order: int) -> Callable[..., Any]:
    """For f(v, *data), the function of (v, u, *data) that gives f itself at order 0, and else f^(order)[u, ..., u, ·].

    Outside the domain, where f is NaN or -inf, the value is -inf and the gradient NaN.
    """

    def derivative(point: Any, step: Any, *data: Any) -> Any:
        if order == 0:
            value = function(point, *data)
            return jnp.where(jnp.isnan(value), -jnp.inf, value)
        if order == 1:
            value, slope = jax.value_and_grad(function)(point, *data)
            return jnp.where(jnp.isfinite(value), slope, jnp.nan)
        along: Callable[[Any], Any] = jax.grad(lambda at: function(at, *data))
        for _ in range(order - 1):
            along = _directional(along, step)
        return along(point)

    return derivative


class Derivatives:
    """Of `function(v, *data)` in the vector v. Each is compiled on first use, and serves all data of one shape."""

    def __init__(self, function: Callable[..., Any]) -> None:
        def at_point(order: int) -> Compiled:
            return Compiled(lambda point, *data: derivative_of(function, order)(point, None, *data))

        def along_step(order: int) -> Compiled:
            return Compiled(lambda step, point, *data: derivative_of(function, order)(point, step, *data))

        self.value, self.gradient = at_point(0), at_point(1)
        self.contractions = {order: along_step(order) for order in (2, 3, 4)}


def _directional(function: Callable[[Any], Any], step: Any) -> Callable[[Any], Any]:
    return lambda point: jax.jvp(function, (point,), (step,))[1]


@dataclass(frozen=True, eq=False)
class JaxDensity(SmoothLogDensity):
    """`JaxDensity(Derivatives(function), data)` is v -> function(v, *data). NaN counts as outside the domain."""

    derivatives: Derivatives
    data: tuple[Any, ...] = ()

    def __call__(self, points: Array) -> Array:
        return self.derivatives.value.at(points, *self.data)

    def gradient(self, points: Array) -> Array:
        return self.derivatives.gradient.at(points, *self.data)

    def information(self, point: Array) -> Array:
        hessian = self.derivative(point, 2)(np.eye(len(point)))
        return -(hessian + hessian.T) / 2

    def derivative(self, point: Array, order: int) -> Contraction:
        return lambda steps: self.derivatives.contractions[order].at(steps, np.asarray(point, dtype=float), *self.data)
