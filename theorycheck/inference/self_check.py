"""Whether a model agrees with itself: its derivatives with its values, and its expectations with its simulations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.metric import Metric
from theorycheck.models.densities import SmoothLogDensity, remainder_by_differences
from theorycheck.models.protocols import Model, Replicates, Truth

STEPS = 0.1, 0.01, 0.001, 1.0  # posterior sds. A wide one sees skew, a narrow one rounding; one must agree
ACCURACY = 1e-4
LONGEST_SD = 0.1  # relative to 1 + |v|, in directions of which the data say little
FAR = 0.1  # relative to 1 + |v|, and to the sd from one observation
DIRECTIONS = 8
LEAST_REPLICATES = 1000  # for the score to be tested
FALSE_ALARM = 1e-6  # nominal: squares have heavy tails, which raise it


@dataclass(frozen=True, eq=False)
class SelfCheck:
    """Sizes are in standard deviations of the posterior."""

    model: Model
    truth: Truth
    rng: np.random.Generator

    def faults(self, count: int) -> Iterator[str]:
        """A sentence for each fault found, with `count` simulated data sets."""
        model, centre = self.model, np.asarray(self.truth.parameter, dtype=float)
        first, again, other = (model.simulate(self.truth, 8, rng=np.random.default_rng(seed)) for seed in (0, 0, 1))
        if not np.array_equal(first, again) or np.array_equal(first, other):
            yield "simulate must draw from its rng, and from nothing else"
        replicates = model.replicates(model.checked(model.simulate(self.truth, count, rng=self.rng)))
        if len(replicates) != count or replicates.data.ndim != model.data_axes + 1:
            yield f"simulate returned the shape {replicates.data.shape} for {count} data sets"
            return
        densities = {"L": model.log_likelihood(replicates.data[0]), "E L": model.expected_log_likelihood(self.truth)}
        if shapes := [f"{name}: {fault}" for name, each in densities.items() for fault in _shapes(each, centre)]:
            yield from shapes
            return
        values, vectors = np.linalg.eigh(densities["E L"].information(centre))
        metric = Metric.of(vectors * np.abs(values) @ vectors.T + np.diag((LONGEST_SD * (1 + np.abs(centre))) ** -2))
        steps = metric.unwhiten(unit_rows(self.rng.standard_normal((DIRECTIONS, model.dimension))))
        # What is wrong may vanish at the truth, and hardly show within a posterior's width when n is large.
        far = min(FAR * np.sqrt(model.sample_size), FAR / np.max(np.abs(steps) / (1 + np.abs(centre))))
        # A simulated E L is a mean of log-likelihoods, and has no faults but theirs.
        for name, density in list(densities.items())[: 1 if model.expectation_replicates else None]:
            for point in (centre, centre + steps[0] / 2, centre + far * steps[0]):
                if np.isfinite(density(np.vstack([point + steps, point - steps]))).all() or point is centre:
                    yield from (f"{name}: {fault}" for fault in _derivatives(density, point, steps, metric))
            for spread in (steps / 2, far * steps):
                yield from (f"{name}: {fault}" for fault in _batch_of_points(density, centre + spread, metric))
            yield from (
                f"{name}: {fault}" for fault in _remainder(density, centre, np.vstack([steps / 2, far * steps]))
            )
            yield from (f"{name}: {fault}" for fault in _curvature_bound(density, centre, steps, metric))
            yield from (f"{name}: {fault}" for fault in _domain(density, centre, steps))
        if type(model).initial_guess is not Model.initial_guess and not np.isfinite(
            densities["L"](model.initial_guess(replicates.data[0]))
        ):
            yield "initial_guess is outside the domain"
        yield from _batches(replicates, centre, steps, metric)
        if count >= LEAST_REPLICATES and model.expectation_replicates:
            if (
                distance := _standard_errors_from_zero(metric.whiten_gradient(replicates.gradient(centre)))
            ) is not None:
                yield (
                    f"simulate and log_likelihood describe different models: at the truth, the mean of grad L is "
                    f"{distance:.1f} standard errors from 0"
                )
        elif count >= LEAST_REPLICATES:
            yield from self._score(replicates, centre, steps, metric)

    def _score(self, replicates: Replicates, centre: Array, steps: Array, metric: Metric) -> Iterator[str]:
        expected, law = self.model.expected_log_likelihood(self.truth), self.model.score_law(self.truth, centre)
        directions = np.vstack([metric.axes, steps])
        noises = [
            (replicates.gradient(at) - expected.gradient(at)) @ directions.T for at in (centre, centre + steps[0])
        ]
        if (distance := _standard_errors_from_zero(np.hstack(noises), law.accuracy)) is not None:
            yield f"the simulated score S, or grad L, is {distance:.1f} standard errors from its stated mean"
            return
        stated = row_dot(directions @ law.variance, directions)
        excess = noises[0] ** 2 - stated
        if (distance := _standard_errors_from_zero(np.c_[excess, excess.mean(axis=1)], law.accuracy)) is not None:
            ratio = np.mean(noises[0] ** 2) / stated.mean()
            yield f"the score's variance is {distance:.1f} standard errors from V²; on average it is {ratio:.2f} V²"
            return
        sizes = 1 / (2 * np.sqrt(np.maximum(stated, 1.0)))
        cumulants = law.cumulant(sizes[:, None] * directions)
        ratios = np.expm1(sizes * noises[0] - cumulants)[:, np.isfinite(cumulants)]
        if ratios.size and (distance := _standard_errors_from_zero(ratios)) is not None:
            yield f"the score's exponential moment is {distance:.1f} standard errors from its stated cumulant"


def _standard_errors_from_zero(samples: Array, slack: float = 0.0) -> float | None:
    """The largest distance of a column's mean beyond `slack`, if that is too large to be chance."""
    errors = samples.std(axis=0) / np.sqrt(len(samples)) + ACCURACY
    largest = float(np.max((np.abs(samples.mean(axis=0)) - slack) / errors))
    return None if largest < -special.ndtri(FALSE_ALARM / samples.shape[1]) else largest


def _shapes(density: SmoothLogDensity, point: Array) -> Iterator[str]:
    p = len(point)
    batch = np.tile(point, (p + 1, 1))
    calls: dict[str, tuple[Callable[[Array], Array], Array, tuple[int, ...]]] = {
        "the value at the truth": (density, point, ()),
        "the values at a batch": (density, batch, (p + 1,)),
        "the gradient at the truth": (density.gradient, point, (p,)),
        "the gradients at a batch": (density.gradient, batch, (p + 1, p)),
        "the information at the truth": (density.information, point, (p, p)),
    }
    for name, (function, argument, shape) in calls.items():
        try:
            found = function(argument)
        except (ValueError, IndexError) as error:
            yield f"{name} raised {error!r}"
            continue
        if np.shape(found) != shape or not np.isfinite(found).all():
            yield f"{name} must be finite and have the shape {shape}, but is {found!r}"


def _derivatives(density: SmoothLogDensity, point: Array, steps: Array, metric: Metric) -> Iterator[str]:
    def compare(name: str, stated: Array, lower: Callable[[Array, Array], Array], floor: float) -> Iterator[str]:
        """`stated` has a row for each step u, which should be the slope of `lower(v, u)` along u."""

        def misfit(h: float) -> float:
            slopes = np.array([lower(point + h * u, u) - lower(point - h * u, u) for u in steps]) / (2 * h)
            return float(np.abs(slopes - stated).max())

        # Over a far shorter step the misfit may be all rounding, which falls in proportion as the step grows.
        allowed = 10 * ACCURACY * (np.abs(stated).max() + floor)
        if not any(misfit(h) < allowed + misfit(h / 30) / 8 for h in STEPS):
            yield f"{name}, by a relative {misfit(STEPS[0]) / (np.abs(stated).max() + floor):.1e}"

    whiten = metric.whiten_gradient
    yield from compare(
        "the gradient disagrees with the values", steps @ density.gradient(point), lambda v, _: density(v), 0.1
    )
    yield from compare(
        "the information disagrees with the gradient",
        whiten(steps @ density.information(point)),
        lambda v, _: -whiten(density.gradient(v)),
        0.1,
    )
    if (third := density.derivative(point, 3)) is not None:
        name = "the third derivative disagrees with the information"
        yield from compare(name, whiten(third(steps)), lambda v, u: -whiten(density.information(v) @ u), 1e-9)
    if third is not None and (fourth := density.derivative(point, 4)) is not None:
        name = "the fourth derivative disagrees with the third"
        yield from compare(
            name, whiten(fourth(steps)), lambda v, u: whiten((density.derivative(v, 3) or third)(u[None])[0]), 1e-9
        )


def _batch_of_points(density: SmoothLogDensity, points: Array, metric: Metric) -> Iterator[str]:
    functions: dict[str, Callable[[Array], Array]] = {
        "values": density,
        "gradients": lambda at: metric.whiten_gradient(density.gradient(at)),
    }
    with np.errstate(all="ignore"):
        inside = points[np.isfinite([density(point) for point in points])]
    for name, function in functions.items() if len(inside) else ():
        alone = np.array([function(point) for point in inside])
        # Values are large, and only their differences matter.
        allowed = 10 * ACCURACY * (1 + np.ptp(alone)) + 1e-10 * np.abs(alone).max()
        if not np.abs(function(inside) - alone).max() <= allowed:
            yield f"the {name} at a batch disagree with those at its points, one by one"


def _remainder(density: SmoothLogDensity, point: Array, steps: Array) -> Iterator[str]:
    own, by_values = density.remainder(point), remainder_by_differences(density, point)
    rounding = 100 * np.abs(by_values(steps / 1000) - own(steps / 1000)).max() + 1e-9
    with np.errstate(all="ignore"):
        if not np.allclose(own(steps), by_values(steps), rtol=10 * ACCURACY, atol=rounding):
            yield "the remainder disagrees with the values"


def _curvature_bound(density: SmoothLogDensity, point: Array, steps: Array, metric: Metric) -> Iterator[str]:
    """Along random steps, and those in which the bound itself expects the fastest change."""
    if (bound := density.curvature_bound(point)) is None:
        return
    rates = metric.whiten_gradient(bound.rates)
    steps = np.vstack([steps, metric.unwhiten(unit_rows(rates[np.argsort(-row_dot(rates, rates))[:2]]))])
    curvatures = row_dot(steps @ density.information(point), steps)
    for step in np.vstack([steps[[0, -2, -1]], -steps[[0, -2, -1]]]) / 4:
        if (change := np.abs(bound.rates @ step).max()) <= bound.reach:
            moved = row_dot(steps @ density.information(point + step), steps)
            if not (np.abs(moved - curvatures) <= np.expm1(change) * curvatures + 1e-9).all():
                yield "the information changes faster than curvature_bound allows"
                return


def _domain(density: SmoothLogDensity, centre: Array, steps: Array) -> Iterator[str]:
    """Far points: along random rays, and across the origin, where a positive parameter would end."""
    rays = np.vstack([8 * steps, -8 * steps, -centre, np.diag(1 + np.abs(centre)) / -2])
    points = centre + np.multiply.outer([0.5, 1.5, 3], rays).reshape(-1, len(centre))
    try:
        with np.errstate(all="ignore"):
            values, gradients = density(points), density.gradient(points)
    except (ValueError, ArithmeticError) as error:
        yield f"far from the truth it raised {error!r}; outside the domain the value must be -inf"
        return
    if not (proper := values < np.inf).all():
        yield f"the value is {values[~proper][0]} at {points[~proper][0]}, but must be finite or -inf"
    if (misleading := np.isneginf(values) & np.isfinite(gradients).all(axis=1)).any():
        yield f"the gradient must be NaN outside the domain, but is finite at {points[misleading][0]}"


def _batches(replicates: Replicates, centre: Array, steps: Array, metric: Metric) -> Iterator[str]:
    """A model's own batched methods against one data set at a time."""
    plain, first = Replicates(replicates.model, replicates.data), slice(len(steps))
    gradients = replicates.gradient(centre + steps / 2, first) - plain.gradient(centre + steps / 2, first)
    gaps = replicates.tangent_gap(centre)(steps / 2) - plain.tangent_gap(centre)(steps / 2)
    if not np.abs(np.c_[metric.whiten_gradient(gradients), gaps]).max() < ACCURACY:
        yield "replicates taken together disagree with their own log-likelihoods"
