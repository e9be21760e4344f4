"""Quasi-Newton steps towards the mode of a smooth function, at p + 1 values or a few more each.

A step draws p points close to the mean, along a random frame of the current Gaussian. They give the gradient, and its
change since the last step updates the covariance (BFGS). Where that would take longer than to measure the whole
quadratic, as on an ill-conditioned problem, the step measures it.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from theorycheck.arrays import Array, unit_rows
from theorycheck.optimizers.regression.line_search import line_search
from theorycheck.optimizers.regression.stencil import Quadratic, draw_frame, fit_quadratic
from theorycheck.optimizers.result import Step
from theorycheck.optimizers.search import Gaussian, Search

STEERING_ACCURACY = 1e-5  # of a quadratic that only steers; it has to resolve curvatures far below the expected one
STEPS_AFTER_MEASURING = 4
MISMATCH = 100.0
WIDEST_DRAW = 1e-3  # of the scale: rounding asks for more only of huge values, which change fast
WIDEST_SD = 1e12  # times the scale. Beyond it the function has all but stopped changing


class Secants:
    """A covariance learnt from how the gradient falls along each move, in the coordinates of fixed `axes`."""

    def __init__(self, axes: Array) -> None:
        self.axes = axes
        self.root = np.eye(len(axes))  # the covariance is root.T @ root
        self.pairs: list[tuple[Array, Array]] = []

    def add(self, move: Array, rise: float, before: Array, after: Array) -> None:
        """Update by BFGS from the gradients before and after a move, if the function was concave along it."""
        fall = before - after
        if fall @ move <= 1e-10 * np.linalg.norm(fall) * np.linalg.norm(move):
            return
        # The cubic through both values and slopes gives the curvature at the move's end, not just its average.
        excess = (6 * rise - 3 * (before + after) @ move) / (fall @ move)
        fall = fall * np.clip(1 + excess, 0.5, 2)
        self.pairs.append((move, fall))
        # Replay every update, so that directions not yet explored get the variance that the latest move saw.
        root = np.eye(len(move)) * np.sqrt((move @ move) / (move @ fall))
        for move, fall in self.pairs:
            root = np.vstack([root - np.outer(root @ fall, move) / (move @ fall), move / np.sqrt(move @ fall)])
        self.root = np.asarray(np.linalg.qr(root, mode="r"))
        del self.pairs[: -2 * len(move) - 10]

    def contradicts(self, quadratic: Quadratic) -> bool:
        """Whether a quadratic, measured along the current axes, is far from the curvature seen on the last move."""
        move = unit_rows(np.linalg.solve(self.root.T, self.pairs[-1][0]))  # that curvature is now 1
        return not 1 / MISMATCH < np.abs(quadratic.curvatures) @ (quadratic.directions @ move) ** 2 < MISMATCH


def climb(search: Search, gaussian: Gaussian, *, guessed: bool) -> Generator[Step, None, Gaussian]:
    """Step until the mode seems near, or no step rises. `guessed` axes are the user's scale, not a covariance."""
    dimension = search.dimension
    secants, patience = Secants(gaussian.axes), 0.0
    rises: list[float] = []
    last: tuple[Array, float, Array] | None = None
    measure = blocked = False
    while np.max(gaussian.sd / search.scale) < WIDEST_SD:
        spent, width = search.objective.evaluations, 2 * np.sqrt(search.resolution(gaussian))
        if measure:
            quadratic = fit_quadratic(search, gaussian, STEERING_ACCURACY)
            if secants.pairs and secants.contradicts(quadratic):
                measure, patience = False, np.inf  # the secants crossed kinks, whose effect only they can learn
                continue
            # Stretching a level direction again and again would let rounding errors steer along it.
            stretched = search.extent(quadratic.width * gaussian.sd, gaussian.mean) / WIDEST_DRAW
            quadratic = replace(quadratic, floor=max(quadratic.floor, min(1.0, stretched) ** 2))
            # Waiting as long as that cost keeps a changing curvature from more than doubling the work.
            secants, rises, patience = Secants(quadratic.whitening @ gaussian.axes), [], dimension // 2
            gradient = quadratic.whitening @ quadratic.gradient
        else:
            frame, (ahead,), width = draw_frame(search, gaussian, min(width, WIDEST_DRAW) if guessed else width, [1])
            gradient = np.linalg.solve(secants.root, ahead @ frame / width)
            if last is not None:
                secants.add(*last, gradient)
        draws = search.objective.evaluations - spent

        distance = float(np.linalg.norm(secants.root @ gradient))
        if distance == 0:
            break
        # With no curvature to go by, the first step is one `scale` long.
        newton = secants.root.T @ (secants.root @ gradient) / (distance if guessed else 1)
        move, shortest = newton @ secants.axes, 3 * dimension * width / (1 if guessed else distance)
        landing = line_search(search, gaussian, move, gradient @ newton, shortest)
        if landing.length == 0:
            break
        if not secants.pairs and not measure:
            secants.root = secants.root * np.sqrt(landing.length / (distance if guessed else 1))
        prior = gaussian
        gaussian = replace(
            prior, mean=prior.mean + landing.length * move, value=landing.value, axes=secants.root @ secants.axes
        )
        yield search.step(prior, gaussian, draws)

        if not guessed and search.is_near(distance, move, floor=3 * width * np.sqrt(dimension)):
            break
        rises.append(gaussian.value - prior.value)
        last = landing.length * newton, rises[-1], gradient
        cheap = guessed and dimension <= 2  # the quadratic costs no more than two steps
        jammed = blocked and landing.left_domain  # the gradient can lead into an edge that a Newton step avoids
        measure = cheap or jammed or (len(rises) >= patience and _is_slow(search, rises))
        blocked, guessed = landing.left_domain, False
    return gaussian


def _is_slow(search: Search, rises: list[float]) -> bool:
    """Whether measuring the quadratic, which costs p/2 steps, beats going on at the pace at which the rises fall."""
    span = 1 + search.dimension // 16  # the dearer the decision, the more steps it rests on
    if len(rises) <= span:
        return False
    pace = np.log(rises[-1 - span] / rises[-1]) / span
    remaining = np.log(2 * rises[-1]) - 2 * np.log(search.tolerance)
    return bool(remaining > pace * (search.dimension / 2 + STEPS_AFTER_MEASURING))
