"""Nonlinear least squares for the optimizer's benchmark: curves, their data, and the exact mode near any point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import exp
from optimizer_problems import Problem

POINTS = 100
TIMES = np.linspace(0.1, 10, POINTS)


@dataclass(frozen=True)
class Curve:
    """A function of time and of parameters, and typical values for those."""

    shape: Callable[..., np.ndarray]
    typical: tuple[float, ...]
    noise: float = 0.02  # as a share of the curve's height


def bell(t, centre, width):
    return exp(-(((t - centre) / width) ** 2) / 2)


TUNING = {
    "two exponentials": Curve(lambda t, a, b, c, d: a * exp(-b * t) + c * exp(-d * t), (3, 2, 1, 0.25), 0.005),
    "three exponentials": Curve(
        lambda t, a, b, c, d, e, f: a * exp(-b * t) + c * exp(-d * t) + e * exp(-f * t), (3, 4, 2, 1, 1, 0.2), 0.0005
    ),
    "saturation": Curve(lambda t, a, b: a * (1 - exp(-b * t)), (2, 0.3)),
    "Michaelis-Menten": Curve(lambda t, a, b: a * t / (b + t), (2, 3)),
    "logistic growth": Curve(lambda t, a, b, c: a / (1 + exp(b - c * t)), (2, 4, 0.9)),
    "power law": Curve(lambda t, a, b, c: a * t**b + c, (2, 0.6, 1)),
    "quadratic ratio": Curve(lambda t, a, b, c, d: (a + b * t) / (1 + c * t + d * t**2), (1, 4, 0.5, 0.4), 0.005),
    "Gaussian peak": Curve(lambda t, a, b, c, d: a * bell(t, b, c) + d, (3, 5, 1.5, 1)),
    "two peaks": Curve(lambda t, a, b, c, d, e, f: a * bell(t, b, c) + d * bell(t, e, f), (3, 3, 1, 2, 7, 1.3)),
}
HELD_OUT = {
    "decay to a level": Curve(lambda t, a, b, c: a * exp(-b * t) + c, (4, 0.6, 1)),
    "absorption": Curve(lambda t, a, b, c: a * (exp(-b * t) - exp(-c * t)), (5, 0.25, 1.5)),
    "two decays and a level": Curve(
        lambda t, a, b, c, d, e: a * exp(-t / b) + c * exp(-t / d) + e, (2, 0.4, 3, 2.5, 0.5), 0.002
    ),
    "Hill": Curve(lambda t, a, b, c: a / (1 + (b / t) ** c), (3, 3, 2)),
    "Gompertz": Curve(lambda t, a, b, c: a * exp(-b * exp(-c * t)), (2, 5, 0.6)),
    "Weibull growth": Curve(lambda t, a, b, c, d: a - b * exp(-((t / c) ** d)), (3, 2, 4, 1.8)),
    "cubic ratio": Curve(
        lambda t, a, b, c, d, e: (a + b * t + c * t**2) / (1 + d * t**2 + e * t**3), (2, 1, 3, 0.6, 0.1), 0.002
    ),
    "Lorentzian on a slope": Curve(
        lambda t, a, b, c, d, e: a / (1 + ((t - b) / c) ** 2) + d + e * t, (4, 4.5, 1, 1, 0.15)
    ),
    "peak on a decay": Curve(lambda t, a, b, c, d, e: a * bell(t, b, c) + d * exp(-e * t), (2, 5.5, 1, 4, 0.4)),
}


@dataclass(frozen=True)
class CurveFit:
    """Data from a curve whose parameters are measured in arbitrary `units`, and a start for the fit."""

    curve: Curve
    units: np.ndarray
    truth: np.ndarray
    start: np.ndarray
    response: np.ndarray
    sd: float

    def log_likelihood(self, point: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            residuals = (self.response - self.curve.shape(TIMES, *(point / self.units))) / self.sd
            return -(residuals @ residuals) / 2

    def gradient(self, point: np.ndarray) -> np.ndarray:
        """Exact to rounding, by a complex step."""
        steps = 1e-30 * self.units
        return np.array([self.log_likelihood(point + 1j * move).imag for move in np.diag(steps)]) / steps

    def mode_near(self, point: np.ndarray) -> Problem | None:
        """The local maximum that Newton's method finds from a point close to one, or None if it finds none."""
        axes = np.diag(1e-3 * np.abs(point) + 1e-9 * self.units)
        for _ in range(30):
            falls = [self.gradient(point - 1e-5 * axis) - self.gradient(point + 1e-5 * axis) for axis in axes]
            whitened = np.array(falls) @ axes.T / 2e-5
            if not np.isfinite(whitened).all():
                return None
            curvatures, directions = np.linalg.eigh(whitened + whitened.T)
            if not curvatures.all():
                return None
            axes = (directions / np.sqrt(np.abs(curvatures) / 2)).T @ axes
            slope = axes @ self.gradient(point)
            point = point + slope @ axes / max(1, np.linalg.norm(slope))
            if np.linalg.norm(slope) < 1e-7 and np.abs(curvatures / 2 - 1).max() < 1e-5:
                root = np.linalg.inv(axes)
                return Problem(self.log_likelihood, point, root @ root.T)
        return None


def draw_fit(name: str, distance: float, seed: int) -> CurveFit:
    """Each parameter is 1e-4 to 1e4 in size, and starts too large or too small by a factor of up to `distance`."""
    curve, rng = (TUNING | HELD_OUT)[name], np.random.default_rng([seed, *name.encode()])
    count = len(curve.typical)
    parameters = curve.typical * rng.uniform(0.85, 1.15, count)
    truth = 10 ** rng.uniform(-4, 4, count)
    mean = curve.shape(TIMES, *parameters)
    sd = curve.noise * mean.max()
    return CurveFit(
        curve=curve,
        units=truth / parameters,
        truth=truth,
        start=truth * distance ** rng.uniform(-1, 1, count),
        response=mean + sd * rng.standard_normal(POINTS),
        sd=sd,
    )
