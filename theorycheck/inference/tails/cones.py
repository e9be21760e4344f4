"""The search for directions in which a posterior is far above its Gaussian.

Among many dimensions such a direction has a cone too narrow for random rays to hit, and may hold the whole tail.
"""

from functools import cached_property

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.inference.sphere import climb
from theorycheck.inference.tails.mass import Side
from theorycheck.inference.tails.rays import Cones, Rays, log_uniform_density, slanted

NOTABLE_GAIN = 1.0  # in h
NOTABLE_HEIGHT = 3.0  # in the log of a ray's weight, over the mean
CLIMBS, CLIMB_STEPS = 6, 5
SAME_DIRECTION, AT_REST = 0.95, 0.995  # cosines
NEGLIGIBLE = np.log(0.02)  # a share of the mass
SLANTS, STEEPEST_SLANT = 14, 3.5
DISTANCES = np.array([-0.7, 0.0, 0.7, 1.4])  # the noise that places the trial points at each slant
UNIFORM_TRIALS = 16
MOST_IN_CONES = 0.7  # of the rays
NO_MASS = -1e300


class Survey:
    """A rough map of the mass on one side: for each of some `directions`, its logarithm at each slant around it."""

    def __init__(self, side: Side, precisions: Array, rng: np.random.Generator) -> None:
        dimension = len(precisions)
        self._side, self._uniform, self._rng = side, Rays(precisions, Cones.none(dimension)), rng
        self._slants = np.linspace(np.log(min(6 / dimension, 2)) / 2, STEEPEST_SLANT, SLANTS)
        self._spacing = self._slants[1] - self._slants[0]
        self._trials = rng.standard_normal((len(DISTANCES), dimension))  # shared, so that cones are compared fairly
        self.directions, self._profiles = np.empty((0, dimension)), np.empty((0, SLANTS))

    def search(self, scouts: int) -> None:
        """A direction that is missed loses its mass. So it goes on, across those found, until it adds next to none."""
        dimension = self.directions.shape[1]
        while dimension > 1 and len(self.directions) < 2 * dimension and len(new := self._new_directions(scouts)):
            self.add(new)
            total = np.logaddexp(special.logsumexp(self._profiles), self._elsewhere)
            if special.logsumexp(self._profiles[-len(new) :]) < total + NEGLIGIBLE - 1:
                return

    def add(self, directions: Array) -> None:
        if not len(directions):
            return
        heights = self._log_mass(slanted(self._trials, self._axes(directions)[:, None, None], self._slants[:, None]))
        heights += special.log_expit(heights - self._elsewhere - NOTABLE_HEIGHT)  # lower ground needs no cone
        profiles = heights + log_uniform_density(self._slants, directions.shape[1]) + np.log(self._spacing)
        self.directions, self._profiles = (
            np.vstack([self.directions, directions]),
            np.vstack([self._profiles, profiles]),
        )

    def rays(self) -> Rays:
        """The map is rough, so the cones' shares are half even, and half by the square roots of their masses."""
        if not len(self.directions) or (lead := special.logsumexp(self._profiles) - self._elsewhere) < NEGLIGIBLE:
            return self._uniform
        masses = special.logsumexp(self._profiles, axis=1)
        kept = masses >= masses.max() + 2 * NEGLIGIBLE
        weights = special.softmax(self._profiles[kept] / 2, axis=1)
        means = weights @ self._slants
        variances = np.sum(weights * (self._slants - means[:, None]) ** 2, axis=1) + self._spacing**2 / 6
        shares = min(special.expit(lead / 2), MOST_IN_CONES) * (special.softmax(masses[kept] / 2) + 1 / kept.sum()) / 2
        cones = Cones(axes=self._axes(self.directions[kept]), means=means, sds=np.sqrt(variances), shares=shares)
        return Rays(self._uniform.precisions, cones)

    def _new_directions(self, count: int) -> Array:
        side, found = self._side, self.directions

        def on_boundary(rays: Array) -> Array:
            return side.boundary(rays)[:, None] * rays

        scouts = self._uniform.squeezed(self._rng.standard_normal((count, found.shape[1])))[0]
        if 0 < len(found) < found.shape[1]:
            span = np.linalg.qr(found.T).Q
            scouts = unit_rows(scouts - scouts @ span @ span.T)
        gains = side.log_ratio(on_boundary(scouts)).ravel()
        best = np.argsort(-gains)[: count // 4]
        if not (len(found) or gains[best[0]] >= NOTABLE_GAIN):
            return found
        ends = climbing = np.vstack([scouts, -scouts])[best]
        for _ in range(CLIMBS):
            # Those that have met another, or come to rest, cost no more steps.
            moved = climb(lambda rays: side.slopes(on_boundary(rays)), climbing, CLIMB_STEPS)
            at_rest = row_dot(moved, climbing) > AT_REST
            ends = np.vstack([ends[: len(ends) - len(climbing)], moved[at_rest], moved[~at_rest]])
            both = np.vstack([found, ends])
            distinct = ~np.triu(np.abs(both @ both.T) > SAME_DIRECTION, 1).any(axis=0)[len(found) :]
            ends, climbing = ends[distinct], moved[~at_rest][distinct[len(ends) - np.sum(~at_rest) :]]
            if not len(climbing):
                break
        return ends

    def _axes(self, directions: Array) -> Array:
        """Before the rays are squeezed."""
        return unit_rows(directions * np.sqrt(self._uniform.precisions))

    @cached_property
    def _elsewhere(self) -> float:
        """The log-mass that uniform rays see."""
        vectors = self._rng.standard_normal((UNIFORM_TRIALS, *self._trials.shape))
        return float(special.logsumexp(self._log_mass(vectors)) - np.log(UNIFORM_TRIALS))

    def _log_mass(self, vectors: Array) -> Array:
        """If all directions were like these. The last axis but one has a vector for each of the `DISTANCES`."""
        rays, log_squeeze = self._uniform.squeezed(vectors.reshape(-1, vectors.shape[-1]))
        log_weights = self._side.log_weights(rays, np.resize(DISTANCES, len(rays)))[0] - log_squeeze
        finite = np.fmax(log_weights, NO_MASS).reshape(vectors.shape[:-1])
        return special.logsumexp(finite, axis=-1) - np.log(len(DISTANCES))
