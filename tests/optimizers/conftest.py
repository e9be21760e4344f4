from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit


@dataclass
class Logistic:
    """A logistic regression with each row seen `repeats` times. The intercept makes its posterior skewed."""

    design: np.ndarray
    successes: np.ndarray
    repeats: int

    def __post_init__(self):
        self.start = self.mode = np.zeros(self.design.shape[1])
        for _ in range(25):
            chances = expit(self.design @ self.mode)
            self.precision = self.repeats * self.design.T * chances * (1 - chances) @ self.design
            score = self.design.T @ (self.successes - self.repeats * chances)
            self.mode = self.mode + np.linalg.solve(self.precision, score)

    def __call__(self, points):
        predictors = points @ self.design.T
        return predictors @ self.successes - self.repeats * np.logaddexp(0, predictors).sum(axis=-1)

    def mode_error(self, point):
        return np.sqrt((point - self.mode) @ self.precision @ (point - self.mode))

    def covariance_error(self, covariance):
        root = np.linalg.cholesky(self.precision)
        return np.abs(np.linalg.eigvalsh(root.T @ covariance @ root) - 1).max()


@pytest.fixture
def logistic():
    """Makes a problem whose mode and precision come from Newton's method with exact derivatives."""

    def make(dimension, *, repeats=4, stretch=1.0, seed=0):
        rng = np.random.default_rng(seed)
        design = np.column_stack([np.ones(256), rng.standard_normal((256, dimension - 1))])
        successes = rng.binomial(repeats, expit(design.sum(axis=1) / np.sqrt(dimension)))
        rotation = np.linalg.qr(rng.standard_normal((dimension, dimension)))[0]
        return Logistic(design * np.geomspace(1, stretch, dimension) @ rotation, successes, repeats)

    return make
