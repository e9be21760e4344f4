"""Log-posteriors for the optimizer's benchmark, each with its exact mode and precision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

ROWS = 1000
STUDENT_DEGREES = 4


@dataclass(frozen=True)
class Problem:
    """Every method starts at zero, with a scale of one."""

    log_density: Callable[[np.ndarray], float]
    mode: np.ndarray
    precision: np.ndarray

    def mode_error(self, point: np.ndarray) -> float:
        """The distance to the mode, in posterior sds."""
        return float(np.sqrt((point - self.mode) @ self.precision @ (point - self.mode)))

    def covariance_error(self, covariance: np.ndarray | None) -> float:
        """The spectral norm of the whitened covariance minus the identity."""
        if covariance is None:
            return np.inf
        root = np.linalg.cholesky(self.precision)
        return float(np.abs(np.linalg.eigvalsh(root.T @ covariance @ root) - 1).max())


def draw_design(dimension: int, ill: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian design, and a linear predictor of sd 1. An ill one is stretched 100-fold along random directions."""
    design = rng.standard_normal((ROWS, dimension))
    truth = rng.standard_normal(dimension)
    predictor = design @ truth / np.linalg.norm(truth)
    if ill:
        design = design * np.geomspace(0.2, 20, dimension) @ stats.ortho_group.rvs(dimension, random_state=rng)
    return design, predictor


def regression(design: np.ndarray, terms: Callable, slopes: Callable, curvatures: Callable) -> Problem:
    """The sum of `terms` of the linear predictor under a standard normal prior, solved with exact derivatives."""

    def log_density(points):
        with np.errstate(over="ignore"):
            return terms(points @ design.T).sum(axis=-1) - np.vecdot(points, points) / 2

    def descent(point):
        return point - design.T @ slopes(design @ point)

    def precision(point):
        return design.T * curvatures(design @ point) @ design + np.eye(len(point))

    start = np.zeros(design.shape[1])
    mode = optimize.minimize(lambda x: -log_density(x), start, jac=descent, hess=precision, method="trust-exact").x
    for _ in range(3):
        mode = mode - np.linalg.solve(precision(mode), descent(mode))
    return Problem(log_density, mode, precision(mode))


def logistic(dimension: int, ill: bool, rng: np.random.Generator) -> Problem:
    design, predictor = draw_design(dimension, ill, rng)
    successes = rng.binomial(1, special.expit(predictor))
    return regression(
        design,
        lambda eta: successes * eta - np.logaddexp(0, eta),
        lambda eta: successes - special.expit(eta),
        lambda eta: special.expit(eta) * special.expit(-eta),
    )


def poisson(dimension: int, ill: bool, rng: np.random.Generator) -> Problem:
    design, predictor = draw_design(dimension, ill, rng)
    counts = rng.poisson(np.exp(predictor / 2))
    return regression(design, lambda eta: counts * eta - np.exp(eta), lambda eta: counts - np.exp(eta), np.exp)


def student(dimension: int, ill: bool, rng: np.random.Generator) -> Problem:
    """Regression with Student-t errors, whose log-likelihood is not concave."""
    design, predictor = draw_design(dimension, ill, rng)
    degrees = STUDENT_DEGREES
    response = 2 * predictor + rng.standard_t(degrees, ROWS)
    return regression(
        design,
        lambda eta: -(degrees + 1) / 2 * np.log1p((response - eta) ** 2 / degrees),
        lambda eta: (degrees + 1) * (response - eta) / (degrees + (response - eta) ** 2),
        lambda eta: (degrees + 1) * (degrees - (response - eta) ** 2) / (degrees + (response - eta) ** 2) ** 2,
    )


def median(dimension: int, ill: bool, rng: np.random.Generator) -> Problem:
    """Regression with Laplace errors and a flat prior. It has no Hessian: the precision is the Fisher information."""
    design, predictor = draw_design(dimension, ill, rng)
    response = predictor + rng.laplace(size=ROWS)
    dual = optimize.linprog(-response, A_eq=design.T, b_eq=np.zeros(dimension), bounds=(-1, 1))
    return Problem(lambda x: -float(np.abs(response - design @ x).sum()), -dual.eqlin.marginals, design.T @ design)


def rosenbrock(dimension: int, ill: bool, rng: np.random.Generator) -> Problem:
    """Rosenbrock's valley, shifted so that the start is a random point near its origin."""
    shift = 0.1 * rng.standard_normal(dimension)
    ones = np.ones(dimension)
    return Problem(lambda x: -float(optimize.rosen(x + shift)), ones - shift, optimize.rosen_hess(ones))


FAMILIES = {family.__name__: family for family in (logistic, poisson, student, median, rosenbrock)}


@dataclass(frozen=True)
class Case:
    """A kind of problem. Each seed draws one of that kind."""

    family: str
    dimension: int
    ill: bool = False

    def __str__(self) -> str:
        return f"{'ill ' * self.ill}{self.family}, {self.dimension}"

    def draw(self, seed: int) -> Problem:
        rng = np.random.default_rng([seed, *str(self).encode()])
        return FAMILIES[self.family](self.dimension, self.ill, rng)
