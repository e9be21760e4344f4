"""Looking beyond the mode, for mass that draws around it would miss: wide tails, long ridges and other modes.

Points are whitened. A height is the log-posterior less its value at the mode, and a mass is in units of the mass that
the draws around the mode found.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.inference.climbing import climb
from theorycheck.inference.distance.draws import LARGEST_WEIGHT, PosteriorDraws
from theorycheck.inference.distance.mixture import Component, Mixture
from theorycheck.inference.fit.result import Fit
from theorycheck.metric import Metric

LEAST_REACH, MOST_REACH = 100.0, 1e6  # in sds; beyond the latter a log-ratio is lost in rounding
SPHERES, PAIRS = 3, 50  # for each factor √10 in the scale, and on each sphere: 300 draws
CLIMBS, CLIMB_STEPS = 3, 100  # from the highest draws at each scale, and as many from the points opposite
NEAR_DRAWS, VALLEY_POINTS = 2000, 32
MOST_MODES, MOST_RIDGES = 8, 32
NOTABLE_MASS = 5e-4
RIVAL_MASS = 0.01  # other modes that hold this much suggest that still others were missed
NO_MASS = -50.0  # in its logarithm. Code that clips its probabilities makes a plateau down here
CLEAR_RISE, DEEP_VALLEY = 0.01, 3.0
HIGHEST = 1e300


@dataclass(frozen=True, eq=False)
class Search:
    """The search went `reach` sds from the mode. `rival` is a point that is higher by `rival_height`, or the highest of
    some other modes that hold notable mass. `contained` is False if the mass had not run out at that reach.
    """

    reach: float
    contained: bool
    rival: Array | None = None
    rival_height: float | None = None

    @property
    def conclusive(self) -> bool:
        return self.contained and self.rival is None


def look_beyond(fit: Fit, log_normaliser: float, rng: np.random.Generator) -> tuple[Search, Mixture | None]:
    """Also returns a proposal that covers what was found, if anything was. `log_normaliser` is from the near draws."""
    if home := fit.original:  # another Gaussian's centre is no mode, and its draws may miss the mass
        search, proposal = look_beyond(home, PosteriorDraws.around(home, NEAR_DRAWS, rng).log_normaliser()[0], rng)
        axes = fit.metric.whiten(home.metric.unwhiten(np.eye(len(home.mode))))
        return search, proposal and proposal.moved(fit.metric.whiten(home.mode - fit.mode), axes)
    terrain = _Terrain(fit, log_normaliser)
    reach = LEAST_REACH
    for centre, axes in terrain.regions():
        terrain.start_from_best(centre + rng.standard_normal((2 * SPHERES * PAIRS, len(axes))) @ axes)
        reach = max(reach, float(np.linalg.norm(centre) + np.linalg.norm(axes, 2)))
    found, reach, contained = terrain.widen(reach, rng)
    terrain.climb()

    contained = contained and not terrain.has_plateau()
    modes = terrain.other_modes()
    found += [(component, mass) for component, mass, _ in modes if mass > np.log(NOTABLE_MASS)]
    found += terrain.ridges([component for component, _ in found])
    modes = [mode for mode in modes if terrain.is_cut_off(mode[0].centre)]
    if higher := terrain.higher_point():
        best, height = higher
    elif modes and special.logsumexp([mass for _, mass, _ in modes]) > np.log(RIVAL_MASS):
        heaviest, _, height = max(modes, key=lambda mode: mode[1])
        best = heaviest.centre
    else:
        return Search(reach, contained), _proposal(terrain.core, found)
    rival = fit.mode + fit.metric.unwhiten(best)
    return Search(reach, contained, rival=rival, rival_height=height), _proposal(terrain.core, found)


def _proposal(core: Component, found: list[tuple[Component, float]]) -> Mixture | None:
    """Most draws stay near the mode. The others are shared out by mass."""
    masses = np.array([mass for _, mass in found])
    if not found or (total := special.logsumexp(masses)) < np.log(NOTABLE_MASS):
        return None
    far = np.clip(5 * special.expit(total), 0.2, 0.5)
    return Mixture([core, *(component for component, _ in found)], np.append(1 - far, far * special.softmax(masses)))


class _Terrain:
    """Remembers every point whose height it has taken. Masses are logarithms."""

    def __init__(self, fit: Fit, log_normaliser: float) -> None:
        self.fit, self.log_normaliser, self.dimension = fit, log_normaliser, len(fit.mode)
        self.core, self._peak = Component.sphere(self.dimension, 1.0), fit.log_posterior(fit.mode)
        self._points: list[Array] = []
        self._heights: list[Array] = []
        self._starts: list[Array] = []
        self._summits: list[tuple[float, Array]] = []

    def heights(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self.fit.log_posterior(self.fit.mode + self.fit.metric.unwhiten(points)) - self._peak
        self._points.append(points)
        self._heights.append(np.nan_to_num(values, nan=-np.inf, posinf=HIGHEST, neginf=-np.inf))
        return self._heights[-1]

    def seen(self) -> tuple[Array, Array]:
        return np.concatenate(self._points), np.concatenate(self._heights)

    def regions(self) -> list[tuple[Array, Array]]:
        """The centre and the axes of the prior, and of the region in which the fit began."""
        metric, laws = self.fit.metric, (self.fit.penalty, self.fit.start)
        return [
            (metric.whiten(law.centre - self.fit.mode), metric.whiten(Metric.of_range(law.precision).axes))
            for law in laws
            if law is not None and law.precision.any()
        ]

    def missed(self, points: Array, heights: Array, component: Component) -> Array:
        """Where draws from `component` are too rare for the posterior."""
        return heights - self.log_normaliser - component.log_density(points) > np.log(LARGEST_WEIGHT[1])

    def widen(self, reach: float, rng: np.random.Generator) -> tuple[list[tuple[Component, float]], float, bool]:
        """Draw at ever larger scales, up to `reach` and then until the mass runs out.

        Returns the spheres that found mass, the last scale, and whether it did run out.
        """
        # A tail in one parameter, alone or with the others following, is too thin for a sphere's draws to hit.
        lines = unit_rows(np.vstack([self.fit.metric.root.T, self.fit.metric.axes.T]))
        spheres: list[Component] = []
        pools: list[tuple[Array, Array]] = []
        previous = np.inf
        for level in range(1, round(2 * np.log10(MOST_REACH)) + 1):
            scales = 10 ** ((level - np.arange(SPHERES)[::-1] / SPHERES) / 2)
            spheres += [Component.sphere(self.dimension, scale) for scale in scales]
            drawn = np.concatenate([_with_opposites(sphere.draw(PAIRS, rng)) for sphere in spheres[-SPHERES:]])
            pools.append((drawn, self.heights(drawn)))
            outer = np.linalg.norm(drawn, axis=1) > scales[0] * np.sqrt(self.dimension)
            self.start_from_best(drawn[outer], pools[-1][1][outer])
            on_lines = self.heights(_with_opposites(np.concatenate([scale * lines for scale in scales])))

            masses = self._masses(spheres, *map(np.concatenate, zip(*pools, strict=True)))
            # A tail that falls more slowly than 1/r holds little here, but may hold much farther out.
            along_lines = on_lines.max() + np.log(scales[0]) - self.log_normaliser
            falling = along_lines <= previous or along_lines < NO_MASS
            contained = bool(max(masses[-SPHERES:].max(), along_lines) < np.log(NOTABLE_MASS) and falling)
            if contained and scales[-1] >= reach:
                break
            previous = along_lines
        notable = np.flatnonzero(masses > np.log(NOTABLE_MASS / len(masses)))
        return [(spheres[index], masses[index]) for index in notable], float(scales[-1]), contained

    def _masses(self, spheres: list[Component], points: Array, heights: Array) -> Array:
        """Each sphere's part of the mass that the core misses, by importance sampling from all of them."""
        pooled = Mixture(spheres, np.full(len(spheres), 1 / len(spheres)))
        weights = heights - self.log_normaliser - pooled.log_density(points) - np.log(len(points))
        weights = np.where(self.missed(points, heights, self.core), weights, -np.inf)
        return np.logaddexp.reduce(weights.reshape(len(spheres), -1), axis=1)

    def start_from_best(self, points: Array, heights: Array | None = None) -> None:
        heights = self.heights(points) if heights is None else heights
        self._starts.append(_with_opposites(points[np.argsort(-heights)[:CLIMBS]]))

    def climb(self) -> None:
        """From all the starts, until a summit or the fit's own mode."""
        ends = climb(
            lambda points: (self.heights(points.copy()), self.fit.whitened_gradient(points)),
            np.concatenate(self._starts),
            CLIMB_STEPS,
            stop=lambda points: row_dot(points, points) < 1,
        )
        order = np.argsort(-ends.heights)
        self._summits = [
            (ends.heights[row], ends.points[row]) for row in order if ends.points[row] @ ends.points[row] >= 1
        ]

    def higher_point(self) -> tuple[Array, float] | None:
        """The highest, but for spikes too narrow to hold mass, as where the groups of a hierarchical model merge."""
        points, heights = self.seen()
        best = np.argmax(heights)
        if self.fit.variational or heights[best] < CLEAR_RISE:
            return None
        near = self._log_widths(np.zeros(self.dimension)) + self.log_normaliser
        for height, point in [(heights[best], points[best]), *self._summits[:MOST_MODES]]:
            if height >= CLEAR_RISE and not height + self._log_widths(point) - near < np.log(NOTABLE_MASS):
                return point, float(height)
        return None

    def _log_widths(self, point: Array) -> float:
        """Of a box whose side in each coordinate is its sd with the others held. NaN if that cannot be found."""
        with np.errstate(all="ignore"):
            curvatures = np.abs(np.diag(self._precision_at(point)))
            return float(-np.log(curvatures).sum() / 2) if np.isfinite(curvatures).all() else np.nan

    def _precision_at(self, point: Array) -> Array:
        fit = self.fit
        return fit.log_likelihood.information(fit.mode + fit.metric.unwhiten(point)) + fit.penalty.precision

    def has_plateau(self) -> bool:
        """Whether a climb ended far out on level ground that holds notable mass, as where a term has died away."""
        for height, point in sorted(self._summits, key=lambda summit: -summit[0])[:MOST_MODES]:
            length = np.linalg.norm(point)
            if length > LEAST_REACH / 10 and height + np.log(length) - self.log_normaliser > np.log(NOTABLE_MASS):
                with np.errstate(all="ignore"):
                    is_level = np.linalg.norm(self.fit.whitened_gradient(point)) * length < 1
                if is_level and not self._gaussian_at(point):
                    return True
        return False

    def other_modes(self) -> list[tuple[Component, float, float]]:
        """The Laplace approximation at each, with its mass and its height."""
        modes: list[tuple[Component, float, float]] = []
        tried = 0
        for height, point in self._summits:
            known = any(np.linalg.norm(mode.standardised(point)) < 1 for mode, _, _ in modes)
            # Not even a mode as wide as it is far could hold any mass below this.
            if known or height + self.dimension * np.log(np.linalg.norm(point)) < 2 * np.log(NOTABLE_MASS):
                continue
            if (tried := tried + 1) > MOST_MODES:
                break
            if component := self._gaussian_at(point):
                modes.append((component, height + component.log_volume - self.log_normaliser, float(height)))
        return modes

    def _gaussian_at(self, point: Array) -> Component | None:
        """None unless a mode other than the fit's is within one of its own sds."""
        fit = self.fit
        with np.errstate(all="ignore"):
            try:
                metric = Metric.of(fit.metric.whiten_form(self._precision_at(point)))
            except np.linalg.LinAlgError:
                return None
            step = metric.whiten_gradient(fit.whitened_gradient(point))
            is_another = np.linalg.norm(step) < 0.1 and np.linalg.norm(point + metric.unwhiten(step)) > 1
        return Component(point, metric.axes) if is_another else None

    def is_cut_off(self, point: Array) -> bool:
        """By a valley on the way there. Otherwise draws and chains cross freely, and it hints at no hidden modes."""
        along = self.heights(np.linspace(0, 1, VALLEY_POINTS)[:, None] * point)
        return bool(along.min() < min(along[0], along[-1]) - DEEP_VALLEY)

    def ridges(self, known: list[Component]) -> list[tuple[Component, float]]:
        """Through the high, far points that nothing `known` covers. A ridge's mass is guessed from that one point."""
        points, heights = self.seen()
        lengths = np.maximum(np.linalg.norm(points, axis=1), 1.0)
        masses = heights - self.log_normaliser + np.log(lengths / np.sqrt(2 * np.pi))
        open_ = np.flatnonzero((masses > np.log(NOTABLE_MASS)) & (heights < CLEAR_RISE))
        for component in [self.core, *known]:
            open_ = open_[self.missed(points[open_], heights[open_], component)]
        found: list[tuple[Component, float]] = []
        while len(open_) and len(found) < MOST_RIDGES:
            best = open_[np.argmax(masses[open_])]
            found.append((Component.ridge(points[best]), masses[best]))
            open_ = open_[self.missed(points[open_], heights[open_], found[-1][0]) & (open_ != best)]
        return found


def _with_opposites(points: Array) -> Array:
    return np.concatenate([points, -points])
