"""The fit of a wide GLM under a diagonal prior, at a cost that the effective dimension sets."""

from functools import cached_property
from typing import Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.fit.dense import fit_dense
from theorycheck.inference.fit.low_rank_metric import LowRankMetric
from theorycheck.inference.fit.newton import Ascent, concave_ascent
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.fit.subspace import BLOCK, MOST_SHARE, Subspace
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.glm.model import GLM
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.priors import Penalty

LARGEST_DENSE = 512  # up to this dimension the p × p matrices cost little


class LowRankFit(Fit):
    """The same Gaussian as any other fit's, at the exact mode. Its p × p matrices are formed only if they are read."""

    log_likelihood: LinearLogLikelihood
    metric: LowRankMetric

    def __new__(cls, *parts: Any, **fields: Any) -> Any:
        # `dataclasses.replace` comes here with the matrices read and perhaps changed, so its copy is an ordinary fit.
        return Fit(**fields) if fields else super().__new__(cls)

    def __init__(
        self, model: GLM, mode: Array, log_likelihood: LinearLogLikelihood, penalty: Penalty, subspace: Subspace, /
    ) -> None:
        self.model, self.subspace, self.predictors = model, subspace, model.predictor(mode)
        metric = LowRankMetric(model.X, model.row_curvatures(self.predictors), subspace)
        vars(self).update(mode=mode, log_likelihood=log_likelihood, penalty=penalty, metric=metric)

    def __repr__(self) -> str:
        return f"LowRankFit(mode={self.mode!r}, rank={self.subspace.rank})"

    @cached_property
    def information(self) -> Array:
        return self.log_likelihood.information(self.mode)

    @cached_property
    def precision(self) -> Array:
        return self.information + self.penalty.precision

    @cached_property
    def informed(self) -> Fit:
        """The posterior on the informed subspace through the mode, in coordinates that are 0 at the mode."""
        _, log_likelihood, penalty = _restricted(self.log_likelihood, self.penalty, self.subspace, self.mode)
        at_mode = Ascent(np.zeros(self.subspace.rank), self.metric.inner_information, converged=True)
        return Fit.at_end_of(at_mode, log_likelihood, penalty)

    def step_of(self, coordinates: Array) -> Array:
        """From the mode, for coordinates of `informed`."""
        return self.subspace.embed(coordinates) * self.subspace.scales

    def completed(self, whitened: Array, seed: int) -> Array:
        """Whitened draws of `informed` as draws of this fit: in all other directions they are standard normal."""
        points = np.random.default_rng(seed).standard_normal((len(whitened), len(self.mode)))
        points += self.subspace.embed(whitened - self.subspace.coordinates(points))
        return points

    @cached_property
    def effective_dimension(self) -> float:
        return self.metric.effective_dimension

    @cached_property
    def curvature_rate(self) -> float:
        return float(np.max(self.model.row_rates(self.predictors) * self.metric.predictor_sds()))

    @property
    def is_single_peaked(self) -> bool:
        return True

    @property
    def evidence_rounding(self) -> float:
        sizes = np.abs(self.subspace.coordinates(self.mode / self.subspace.scales))
        rounding = np.finfo(float).eps * sizes @ np.abs(self.metric.inner_information) @ sizes
        return float(rounding + self.metric.left_out**2 / 4)  # the determinant's second term

    @cached_property
    def _mismatch(self) -> Array:
        return np.zeros(0)


def is_surely_low_rank(rows: int, dimension: int) -> bool:
    """Under any proper diagonal prior, since the data inform no more directions than there are rows."""
    return dimension > LARGEST_DENSE and rows + 2 * BLOCK < MOST_SHARE * dimension


def fit_low_rank(
    log_likelihood: SmoothLogDensity, penalty: Penalty, start: Array | None, data: Array | None
) -> LowRankFit | None:
    """From `start`, or else from the `data`. None unless this is a wide GLM whose data inform few directions.

    The problem on the subspace finds whatever is wrong with the whole one, since it holds every unpenalised column.
    """
    if not (isinstance(log_likelihood, LinearLogLikelihood) and isinstance(model := log_likelihood.model, GLM)):
        return None
    if model.dimension <= LARGEST_DENSE or penalty.diagonal is None:
        return None
    origin = penalty.centre if start is None else start
    eta = model.predictor(origin) if data is None else model.rough_predictor(data)
    if (first := Subspace.informed(model, penalty.diagonal, eta)) is None:
        return None

    narrow, restricted, prior = _restricted(log_likelihood, penalty, first, origin)
    near = fit_dense(narrow, restricted, prior, np.zeros(first.rank) if data is None else narrow.initial_guess(data))

    def newton_step(point: Array, gradient: Array) -> tuple[Array, float]:
        metric = LowRankMetric(model.X, model.row_curvatures(model.predictor(point)), first)
        inside, outside = first.split(point / first.scales)
        sizes = np.append(np.abs(metric.inner.root) @ np.abs(inside), outside)
        return metric.newton_step(gradient), float(np.linalg.norm(sizes))

    mode = concave_ascent(log_likelihood, penalty, origin + first.embed(near.mode) * first.scales, newton_step)
    if mode is None:
        return None
    eta = model.predictor(mode)
    subspace = first if first.suffices(model, eta) else Subspace.informed(model, penalty.diagonal, eta)
    return LowRankFit(model, mode, log_likelihood, penalty, subspace) if subspace else None


def _restricted(
    log_likelihood: Any, penalty: Penalty, subspace: Subspace, origin: Array
) -> tuple[GLM, LinearLogLikelihood, Penalty]:
    """The model, log-likelihood and prior on the subspace through `origin`."""
    model = log_likelihood.model
    names = [model.names[column] for column in subspace.columns] + ["the rest"] * len(subspace.directions)
    narrow = model.with_design(subspace.design, names).with_offset(model.predictor(origin))
    statistic = subspace.coordinates(log_likelihood.statistic * subspace.scales)
    centre = subspace.coordinates((penalty.centre - origin) / subspace.scales)
    prior = Penalty(np.diag(subspace.prior_precision), centre)
    return narrow, LinearLogLikelihood(narrow, statistic, log_likelihood.data), prior
