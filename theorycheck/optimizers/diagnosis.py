"""Small experiments that tell why the steps ended: noise, an edge, or a direction without a maximum."""

from dataclasses import replace

import numpy as np

from theorycheck.arrays import Array
from theorycheck.optimizers.objective import HUGE
from theorycheck.optimizers.regression.stencil import draw_inside, random_frame
from theorycheck.optimizers.result import EarlyEndError, Status
from theorycheck.optimizers.search import EPSILON, Gaussian, Search

# Uneven, because rounding errors at evenly spaced points can lie on a line.
NOISE_OFFSETS = np.array([-2.93, -2.17, -0.89, 1.13, 1.79, 3.07])
# Orthonormal contrasts that vanish on every parabola. The row for the centre is dropped: its rise is zero.
BEYOND_QUADRATIC = np.linalg.svd(np.vander(np.append(NOISE_OFFSETS, 0), 3))[0][:-1, 3:]
SPACING_FACTOR = 30.0
SPACING_EXTENT = 1e-8
SPACING_CHANGES = 6
COARSE_ROUNDING = 1e-8
NOISY = 1e-4  # with more noise, a stencil would have to be wider than the posterior

RAY_EXTENTS = np.array([1.0, 10.0, 100.0, 1000.0])
FAR_EXTENTS = np.array([1e5, 1e7, 1e9])
NEGLIGIBLE_CHANGE = 1e-6
ROUGH_CHANGE = 1e-4  # for a direction that is known only roughly
EDGE_EXTENT = 1e-4
RIM_BISECTIONS = 30


class HigherPointError(EarlyEndError):
    """The steps ended at a point `lower` than one that its diagnosis found. Unless they go on, that is a stall."""

    def __init__(self, lower: Gaussian, higher: Gaussian) -> None:
        super().__init__(Status.STALLED)
        self.lower = lower
        self.higher = higher


def measure_noise(search: Search, gaussian: Gaussian) -> Gaussian:
    """`gaussian` with its `noise`: the scatter about a parabola of values close enough together to fit one."""
    direction = search.rng.standard_normal(search.dimension) / np.sqrt(search.dimension)
    rounding = search.resolution(replace(gaussian, noise=0.0))

    def scatter(spacing: float) -> tuple[float, float]:
        """The scatter, which is NaN if all values tie and so hide their rounding, and the spacing used."""
        _, rises, spacing = draw_inside(search, gaussian, spacing, lambda: np.outer(NOISE_OFFSETS, direction))
        return float(np.sqrt(np.mean((rises @ BEYOND_QUADRATIC) ** 2))) if rises.any() else np.nan, spacing

    # The axes may be far too long, so the spacing is also bounded in units that owe them nothing.
    widest = SPACING_EXTENT / search.extent(gaussian.sd, gaussian.mean)
    noise, spacing = scatter(min(SPACING_FACTOR * np.sqrt(rounding), widest))
    for _ in range(SPACING_CHANGES):
        if np.isnan(noise):
            noise, spacing = scatter(spacing * SPACING_FACTOR)
        elif (
            noise > 100 * EPSILON * abs(gaussian.value)
            and (closer := scatter(spacing / SPACING_FACTOR))[0] < noise / 10
        ):
            noise, spacing = closer  # that was a kink or a steep wall: noise does not fade
        else:
            break
    if COARSE_ROUNDING < noise < NOISY:  # it will set the covariance's error, and six values can understate it
        noise = float(np.sqrt(np.nanmean([noise**2, *(scatter(spacing * more)[0] ** 2 for more in (1.3, 1.7, 2.3))])))
    return replace(gaussian, noise=float(np.nan_to_num(noise)))


def is_noisy(gaussian: Gaussian) -> bool:
    """Rounding does not count, however large: it shrinks with the values as the steps come down a wall."""
    return gaussian.noise > max(NOISY, 1000 * EPSILON * abs(gaussian.value))


def has_a_kink(search: Search, gaussian: Gaussian) -> bool:
    """Twice as far from a smooth top the drop is four times as deep, and from a kink only twice."""
    move = EDGE_EXTENT * random_frame(search)[0] * (np.abs(gaussian.mean) + search.scale)
    drops = gaussian.value - search.objective(gaussian.mean + np.outer([1, -1, 2, -2], move))
    near, far = drops.reshape(2, 2).sum(axis=1)
    return not 3.9 * abs(near) <= abs(far) <= 4.1 * abs(near)


def end_if_level(search: Search, gaussian: Gaussian, direction: Array, change: float = NEGLIGIBLE_CHANGE) -> None:
    """End the run if the function never falls along `direction`, one way or both, by more than `change`."""
    if not direction.any():
        return

    def rises(ray: Array, extents: Array) -> Array:
        values = search.objective(gaussian.mean + np.outer(extents, ray / search.extent(ray, gaussian.mean)))
        return np.maximum(values, -HUGE) - gaussian.value

    sides = [rises(ray, RAY_EXTENTS) for ray in (direction, -direction)]
    largest = np.abs(sides).max()
    rounding = RAY_EXTENTS[-1] * EPSILON * abs(gaussian.value)
    negligible = change * max(search.unit(gaussian), min(1.0, largest)) + 10 * (gaussian.noise + rounding)
    if largest <= negligible:
        raise EarlyEndError(Status.FLAT, direction)
    for ray, side, opposite in zip((direction, -direction), sides, sides[::-1], strict=True):
        # An asymptote is judged nearby, where a slight error of direction does not show. A slope is followed much
        # further, since the maximum may only be far away.
        rising = side[1] > side[0] + negligible
        path = np.append(side, rises(ray, FAR_EXTENTS)) if rising else side[:2]
        if np.diff(path, prepend=0).min() >= -negligible and max(path[-1], -opposite[1]) > 1000 * negligible:
            if (falls := opposite < -negligible).any():
                back = -ray * RAY_EXTENTS[falls.argmax()] / search.extent(ray, gaussian.mean)
                _look_for_a_rim(search, gaussian, back, negligible)
            raise EarlyEndError(Status.UNBOUNDED, ray)


def _look_for_a_rim(search: Search, gaussian: Gaussian, move: Array, negligible: float) -> None:
    """Bisect for the place where a plateau ends, short of `move`. The function may rise there before it falls."""
    level, fallen = 0.0, 1.0
    for _ in range(RIM_BISECTIONS):
        middle = (level + fallen) / 2
        point = gaussian.mean + middle * move
        value = search.objective.at(point)
        if value > gaussian.value + 1000 * negligible:
            raise HigherPointError(gaussian, Gaussian(point, value, np.diag(search.scale)))
        level, fallen = (level, middle) if value < gaussian.value - negligible else (middle, fallen)


def end_if_no_maximum(search: Search, gaussian: Gaussian) -> None:
    """After a failure, look for a cause in the function: the edge of its domain, or a maximum at infinity."""
    moves = EDGE_EXTENT * random_frame(search) * (np.abs(gaussian.mean) + search.scale)
    if search.objective(gaussian.mean + np.vstack([moves, -moves])).min() == -np.inf:
        raise EarlyEndError(Status.BOUNDARY)
    end_if_level(search, gaussian, search.widest_axis(gaussian), change=ROUGH_CHANGE)
    end_if_still_rising(search, gaussian)


def end_if_still_rising(search: Search, gaussian: Gaussian) -> None:
    """End the run if the function never falls further along the way that the steps came, as under separation."""
    end_if_level(search, gaussian, gaussian.mean - search.start, change=ROUGH_CHANGE)
