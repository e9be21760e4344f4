"""A user's own log-density: a Python callable of one point, with or without its derivatives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.models.densities import SmoothLogDensity

DIFFERENCE_STEP = 1e-3  # in the units of `axes`


@dataclass(frozen=True, eq=False)
class BlackBox(SmoothLogDensity):
    """Missing derivatives are central differences along the rows of `axes`, which should be about one sd long."""

    function: Callable[[Array], Any]
    given_gradient: Callable[[Array], Any] | None
    given_hessian: Callable[[Array], Any] | None
    axes: Array
    forgiving: bool = False  # whether an arithmetic error means outside the domain, as it must far from the mode

    def __call__(self, points: Array) -> Array:
        values = self._at_each(self.function, points, (), "log_density")
        return np.where(np.isnan(values), -np.inf, values)

    def gradient(self, points: Array) -> Array:
        if self.given_gradient is None:
            return self._differences(self, points)
        # Outside the domain a formula may still give numbers, which would lead Newton's method astray.
        inside = np.isfinite(self(points))
        gradients = np.full(points.shape, np.nan)
        gradients[inside] = self._at_each(self.given_gradient, points[inside], points.shape[-1:], "gradient")
        return gradients

    def information(self, point: Array) -> Array:
        if self.given_hessian is None:
            hessian = self._differences(lambda points: self.gradient(points).T, point)
        else:
            hessian = self._at_each(self.given_hessian, point, 2 * point.shape, "hessian")
        return -(hessian + hessian.T) / 2

    def _differences(self, function: Callable[[Array], Array], points: Array) -> Array:
        steps, centres = DIFFERENCE_STEP * self.axes, points[..., None, :]
        with np.errstate(invalid="ignore"):
            return (function(centres + steps) - function(centres - steps)) / 2 @ np.linalg.inv(steps).T

    def _at_each(self, function: Callable[[Array], Any], points: Array, shape: tuple[int, ...], name: str) -> Array:
        values = []
        with np.errstate(all="ignore"):
            for point in points.reshape(-1, points.shape[-1]):
                try:
                    values.append(np.asarray(function(point.copy()), dtype=float))
                except (ValueError, ArithmeticError) as error:
                    if not self.forgiving:
                        raise InputError(
                            f"{name} raised {error!r} at {point}; outside its domain it should return -inf"
                        ) from error
                    values.append(np.full(shape, np.nan))
        if any(value.size != np.prod(shape) for value in values):
            raise InputError(f"{name} must return {f'an array of shape {shape}' if shape else 'one number'}")
        return np.array([value.reshape(shape) for value in values]).reshape(points.shape[:-1] + shape)
