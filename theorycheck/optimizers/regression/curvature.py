"""A precision matrix from rough measurements of the curvature along many directions."""

import numpy as np

from theorycheck.arrays import Array, row_dot

SOLVER_STEPS = 10
LEAST_CURVATURE = 0.3  # lets a variance grow only so much per step, however poor the fit
DRIFT = 0.01  # how fast the curvature is taken to change, per posterior sd


class CurvatureFit:
    """The latest second differences, kept in the whitened coordinates of the current Gaussian."""

    def __init__(self, dimension: int, frames: int) -> None:
        self.dimension, self.capacity = dimension, frames * dimension
        self.moves = np.empty((0, dimension))
        self.drops = np.empty(0)  # 2f(centre) - f(centre + move) - f(centre - move)
        self.centres = np.empty((0, dimension))  # one for each frame, relative to the current mean

    def add(self, moves: Array, drops: Array) -> None:
        self.moves = np.vstack([self.moves, moves])[-self.capacity :]
        self.drops = np.append(self.drops, drops)[-self.capacity :]
        self.centres = np.vstack([self.centres, np.zeros(self.dimension)])[-self.capacity // self.dimension :]

    def recentre(self, move: Array) -> None:
        self.centres = self.centres - move

    def rewhiten(self, drop_variance: float) -> Array:
        """Fit the precision W to move' W move = drop, and change to the axes that whiten it. Returns those axes.

        The prior is centred on the last fit, which is now the identity, and is as wide as the latest frame's misfit.
        """
        squares = row_dot(self.moves, self.moves)
        directions, curvatures = self.moves / np.sqrt(squares)[:, None], self.drops / squares
        noise = drop_variance / squares**2
        drift = DRIFT**2 * np.repeat(1 + row_dot(self.centres, self.centres), self.dimension)
        latest = slice(-self.dimension, None)
        prior_variance = max(
            np.mean((curvatures[latest] - 1) ** 2 - noise[latest]), np.mean(noise[latest] + drift[latest]) / 100
        )
        weights = prior_variance / (noise + drift * np.maximum(curvatures, 1) ** 2)
        values, vectors = np.linalg.eigh(np.eye(self.dimension) + _ridge(directions, curvatures - 1, weights))
        roots = np.sqrt(np.maximum(values, LEAST_CURVATURE))
        self.moves, self.centres = self.moves @ (vectors * roots), self.centres @ (vectors * roots)
        return (vectors / roots).T


def _ridge(directions: Array, targets: Array, weights: Array) -> Array:
    """The symmetric E that minimises ‖E‖² + Σ weight (u'Eu - target)², by conjugate gradients.

    The design matrix would have p²/2 columns, and is never formed. What a few steps leave undone, the next fit does.
    """

    def combine(coefficients: Array) -> Array:
        return (directions.T * (weights * coefficients)) @ directions

    search = residual = combine(targets)
    solution, size = np.zeros_like(residual), np.vdot(residual, residual)
    enough = 1e-12 * size
    for _ in range(SOLVER_STEPS):
        if size <= enough:
            break
        image = search + combine(row_dot(directions @ search, directions))
        length = size / np.vdot(search, image)
        solution, residual = solution + length * search, residual - length * image
        last, size = size, np.vdot(residual, residual)
        search = residual + size / last * search
    return solution
