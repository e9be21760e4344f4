"""New data from the fitted model, put through the user's whole procedure: what its intervals and test really do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse, special

from theorycheck.arrays import Array, row_dot
from theorycheck.auditing.arrow import Arrow, Blocks, Covariance
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood
from theorycheck.auditing.measures.intervals import CONFIDENCE, tails
from theorycheck.auditing.regression import Fitted, Regression
from theorycheck.errors import FitError
from theorycheck.inference.fit.batch import fit_around
from theorycheck.models.glm.model import GLM
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.protocols import Replicates, Truth
from theorycheck.stats.estimate import Estimate, with_influence

ENTRIES_AT_ONCE = 2**23
MOST_RECORDS_DRAWN = 20_000
MOST_ROUNDS = 100
MOST_WIDENING = 1e4  # of a replicate's sds
SETTLED = 1e-3  # relative in the dispersion, and in sds in the estimate


@dataclass(frozen=True, eq=False)
class Resampling:
    """A data set with no finite estimate has no interval and no test. The shares are among the others, if any."""

    replicates: int
    failures: int
    student: bool = False  # whether the intervals are Student's and the test is F, or both are asymptotic
    coverage: Estimate | None = None  # of the intervals, averaged over the coefficients
    coverage_by_coefficient: Array | None = None
    test_size: Estimate | None = None  # of the likelihood-ratio test of all coefficients


def simulated(fitted: Fitted, model: RowModel, count: int, rng: np.random.Generator) -> list[Regression]:
    """Data sets from the fitted coefficients, on the design of `model`."""
    data = replace(fitted.regression, model=model)
    if data.variance_unknown:
        data = replace(data, copies=model.repeats)
    truth, records = fitted.plug_in.mode, data.copies.sum()
    if not fitted.dispersion_estimated or records == model.rows:
        return [replace(data, totals=totals) for totals in model.simulate(Truth(truth), count, rng=rng)]

    # An estimate of the dispersion also sees how the records of one row scatter.
    eta, per_record = model.natural_parameter(truth), model.repeats / data.copies
    if records > MOST_RECORDS_DRAWN:
        # This law is exact for Gaussian records. For others it has the right mean, and so many leave little noise.
        totals = model.simulate(Truth(truth), count, rng=rng)
        within = model.family.variance(eta, per_record, 1.0) * rng.gamma((data.copies - 1) / 2, 2, totals.shape)
    else:
        rows = np.repeat(np.arange(len(eta)), data.copies.astype(int))
        drawn, firsts = model.family.draw(eta[rows], per_record[rows], 1.0, count, rng), np.unique(rows, True)[1]
        totals = np.add.reduceat(drawn, firsts, axis=1)
        within = np.add.reduceat((drawn - (totals / data.copies)[:, rows]) ** 2, firsts, axis=1)
    return [replace(data, totals=y, within_rows=scatter) for y, scatter in zip(totals, within, strict=True)]


def resample(fitted: Fitted, replicates: int, rng: np.random.Generator, confidence: float = CONFIDENCE) -> Resampling:
    procedure, at_once = _Procedure(fitted, confidence), max(1, ENTRIES_AT_ONCE // fitted.model.rows)
    outcomes = [
        outcome
        for done in range(0, replicates, at_once)
        for outcome in procedure.outcomes(simulated(fitted, fitted.model, min(at_once, replicates - done), rng))
    ]
    return _tally(outcomes, replicates, fitted.regression.student_freedom)


def resample_likelihood(
    fitted: FittedLikelihood, replicates: int, rng: np.random.Generator, confidence: float
) -> Resampling | None:
    """The same for any model, one data set at a time. None if it cannot be simulated."""
    centre, quantile = fitted.posterior, special.stdtrit(fitted.student_freedom, tails(confidence)[1])
    truth, outcomes = centre.mode, []
    for _ in range(replicates):
        try:
            if (likelihood := fitted.likelihood.simulate(centre, rng)) is None:
                return None
            fit = likelihood.fit(centre.penalty, truth)
        except FitError:
            continue
        # A likelihood that is clipped far out has a maximum on that plateau.
        if np.linalg.norm(centre.metric.whiten(fit.metric.axes)) < MOST_WIDENING:
            sds = np.linalg.norm(fitted.in_users_units(fit.metric.axes), axis=0)
            statistic = 2 * (fit.log_posterior(fit.mode) - fit.log_posterior(truth))
            covered = np.abs(fitted.in_users_units(fit.mode - truth)) <= quantile * sds
            outcomes.append((covered, bool(statistic > special.chdtri(len(truth), 1 - confidence))))
    return _tally(outcomes, replicates, fitted.student_freedom)


def _tally(outcomes: list[tuple[Array, bool]], replicates: int, student_freedom: float) -> Resampling:
    counts = Resampling(replicates, replicates - len(outcomes), student=student_freedom < np.inf)
    if len(outcomes) < 2:
        return counts
    covered, rejected = map(np.array, zip(*outcomes, strict=True))
    return replace(
        counts,
        coverage=with_influence(covered.mean(), covered.mean(axis=1)),
        coverage_by_coefficient=covered.mean(axis=0),
        test_size=with_influence(rejected.mean(), rejected),
    )


@dataclass(frozen=True, eq=False)
class _Refit:
    mode: Array
    covariance: Covariance
    dispersion: float  # its estimate over its true value


class _Procedure:
    """What the user does with a data set: estimate, form intervals, and test the true coefficients."""

    def __init__(self, fitted: Fitted, confidence: float) -> None:
        self.confidence = confidence
        self.fitted, self.model, self.centre = fitted, fitted.model, fitted.plug_in
        self.truth, self.penalty = self.centre.mode, self.centre.penalty
        self.freedom = fitted.regression.student_freedom
        self.arrow, self.has_prior = Arrow(self.model.X, self.penalty), bool(self.penalty.precision.any())
        self.basis = (
            sparse.csr_array(fitted.basis)
            if fitted.basis is not None and sparse.issparse(self.model.X)
            else fitted.basis
        )
        # With a canonical link it is the same for every data set.
        self.tangent_gap = self.centre.log_likelihood.tangent_gap(self.truth) if isinstance(self.model, GLM) else None

    def outcomes(self, batch: list[Regression]) -> Iterator[tuple[Array, bool]]:
        """For each data set with an estimate: which intervals cover, and whether the test rejects."""
        likelihoods = self.model.replicates(np.array([data.totals for data in batch]))
        if sparse.issparse(self.model.X):
            modes = [self.arrow.mode(self.model, data.totals, self.truth) for data in batch]
        else:
            modes = [None if np.isnan(mode[0]) else mode for mode in fit_around(self.centre, likelihoods).modes]
        refits = [self._refit(data, mode) for data, mode in zip(batch, modes, strict=True)]
        steps = np.array([refit.mode if refit else self.truth for refit in refits]) - self.truth
        costs = row_dot(self.penalty.gradient(self.truth + steps / 2), steps)
        quantile = special.stdtrit(self.freedom, tails(self.confidence)[1])
        for data, refit, step, rise, cost in zip(
            batch, refits, steps, self._rises(likelihoods, steps), costs, strict=True
        ):
            if refit:
                covered = np.abs(step if self.basis is None else self.basis @ step) <= quantile * refit.covariance.sds(
                    self.basis
                )
                yield covered, self._rejects(data, refit, 2 * (rise / refit.dispersion - cost))

    def _refit(self, data: Regression, mode: Array | None) -> _Refit | None:
        """From the mode under the true dispersion. Under a prior, its estimate and the mode depend on each other."""
        if mode is None:
            return None
        dispersion, fitted_with, information = 1.0, 1.0, self._information(data, mode)
        covariance = self.arrow.covariance(information)
        for _ in range(MOST_ROUNDS if self.fitted.dispersion_estimated else 0):
            freedom = data.copies.sum() - len(mode) + (covariance.trace_with(self.penalty) if self.has_prior else 0)
            previous, dispersion = dispersion, data.pearson(mode) / freedom
            covariance, gradient = self.arrow.covariance(information, dispersion), self.penalty.gradient(mode)
            pull = np.sqrt(gradient @ covariance.times(gradient))
            if pull * abs(dispersion / fitted_with - 1) > SETTLED:
                model = self.model.with_dispersion(self.model.family.dispersion * dispersion)
                if (mode := self.arrow.mode(model, data.totals, mode)) is None:
                    return None
                information, fitted_with = self._information(data, mode), dispersion
                covariance = self.arrow.covariance(information, dispersion)
            if not pull or abs(dispersion / previous - 1) < SETTLED:
                break
        return _Refit(mode, covariance, dispersion)

    def _information(self, data: Regression, mode: Array) -> Blocks:
        return self.arrow.information(data.row_curvatures(mode)) if self.model.family.steepness else self._constant

    @cached_property
    def _constant(self) -> Blocks:
        """A Gaussian model's information."""
        return self.arrow.information(self.model.row_derivatives(self.fitted.regression.totals, self.truth, 2))

    def _rises(self, likelihoods: Replicates, steps: Array) -> Array:
        """Of each log-likelihood, along its own step from the truth."""
        if self.tangent_gap:
            return row_dot(likelihoods.gradient(self.truth), steps) + self.tangent_gap(steps)
        ends = (likelihoods[index](np.array([self.truth, self.truth + step])) for index, step in enumerate(steps))
        return np.array([high - low for low, high in ends])

    def _rejects(self, data: Regression, refit: _Refit, statistic: float) -> bool:
        """`statistic` is twice the log-likelihood ratio, at the estimated dispersion."""
        n, p = self.model.sample_size, self.model.dimension
        if self.freedom < np.inf and self.fitted.dispersion_estimated:
            return bool(statistic / p > special.fdtri(p, self.freedom, self.confidence))
        if data.variance_unknown:  # it is estimated under the hypothesis too
            statistic = n * np.log1p(statistic * refit.dispersion / data.pearson(refit.mode))
        return bool(statistic > special.chdtri(p, 1 - self.confidence))
