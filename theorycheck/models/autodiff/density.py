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


class Derivatives:
    """Of `function(v, *data)` in the vector v. Each is compiled on first use, and serves all data of one shape."""

    def __init__(self, function: Callable[..., Any]) -> None:
        def value(point: Any, *data: Any) -> Any:
            found = function(point, *data)
            return jnp.where(jnp.isnan(found), -jnp.inf, found)

        def gradient(point: Any, *data: Any) -> Any:
            found, slope = jax.value_and_grad(function)(point, *data)
            return jnp.where(jnp.isfinite(found), slope, jnp.nan)

        def contraction(order: int) -> Callable[..., Any]:
            def along(step: Any, point: Any, *data: Any) -> Any:
                derivative: Callable[[Any], Any] = jax.grad(lambda at: function(at, *data))
                for _ in range(order - 1):
                    derivative = _directional(derivative, step)
                return derivative(point)

            return along

        self.value, self.gradient = Compiled(value), Compiled(gradient)
        self.contractions = {order: Compiled(contraction(order)) for order in (2, 3, 4)}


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
