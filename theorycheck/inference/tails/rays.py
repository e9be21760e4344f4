"""Random directions that favour where a posterior's tail lies, with their density on the sphere."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.arrays import Array, unit_rows

STRETCHES = np.array([1.0, 10.0, 100.0])  # variances added along a long direction, in units of the dimension


@dataclass(frozen=True, eq=False)
class Rays:
    """Directions of a Gaussian vector with diagonal `precisions`.

    If there are `long_directions`, half of the vectors are stretched along one of them.
    """

    precisions: Array
    long_directions: Array

    @property
    def noise_dimension(self) -> int:
        return len(self.precisions) + 2

    def from_noise(self, noise: Array) -> tuple[Array, Array]:
        """Unit vectors made from standard normal rows, and the log of their density over the uniform one."""
        dimension = len(self.precisions)
        vectors, choice, length = noise[:, :dimension] / np.sqrt(self.precisions), noise[:, -2], noise[:, -1:]
        stretched = (np.sqrt(dimension * STRETCHES)[:, None, None] * self.long_directions).reshape(-1, dimension)
        components = np.vstack([np.zeros(dimension), stretched])
        shares = np.array([len(stretched) or 1, *[1] * len(stretched)]) / (2 * len(stretched) or 1)
        rays = unit_rows(vectors + length * components[np.searchsorted(np.cumsum(shares)[:-1], special.ndtr(choice))])

        # Each component's covariance is the diagonal one plus a matrix of rank one.
        growth = 1 + components**2 @ self.precisions
        forms = (rays**2 @ self.precisions)[:, None] - (rays * self.precisions @ components.T) ** 2 / growth
        least = forms.min(axis=1)  # it keeps the powers from overflowing
        mixture = (least[:, None] / forms) ** (dimension / 2) @ (shares / np.sqrt(growth))
        return rays, np.log(mixture) + (np.log(self.precisions).sum() - dimension * np.log(least)) / 2
