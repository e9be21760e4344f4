"""New data from the fitted model, on the user's design: what the usual intervals and test really do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from theorycheck.arrays import Array, row_dot
from theorycheck.auditing.measures.intervals import LEVEL, TAILS
from theorycheck.auditing.regression import Fitted, Regression
from theorycheck.inference.fit.batch import fit_around
from theorycheck.metric import Metric
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.glm.sums import gram
from theorycheck.models.protocols import Truth
from theorycheck.stats.estimate import Estimate, with_influence

ENTRIES_AT_ONCE = 2**23


@dataclass(frozen=True, eq=False)
class Resampling:
    """A data set with no finite estimate has no interval and no test. The shares are among the others, if any."""

    replicates: int
    failures: int
    coverage: Estimate | None = None  # of the 95% Gaussian intervals, averaged over the coefficients
    coverage_by_coefficient: Array | None = None
    test_size: Estimate | None = None  # of the 5% likelihood-ratio test of all coefficients


def simulated(fitted: Fitted, model: RowModel, count: int, rng: np.random.Generator) -> list[Regression]:
    """Data sets from the fitted coefficients, on the design of `model`."""
    data = model.simulate(Truth(fitted.plug_in.mode), count, rng=rng)
    spare = (model.sample_size - len(model.X)) * fitted.regression.variance_unknown
    within = model.family.dispersion * rng.chisquare(spare, count) if spare else np.zeros(count)
    return [
        replace(fitted.regression, model=model, totals=y, within_rows=rest)
        for y, rest in zip(data, within, strict=True)
    ]


def resample(fitted: Fitted, replicates: int, rng: np.random.Generator) -> Resampling:
    outcomes = list(_outcomes(fitted, replicates, rng))
    if len(outcomes) < 2:
        return Resampling(replicates, replicates - len(outcomes))
    covered, rejected = map(np.array, zip(*outcomes, strict=True))
    return Resampling(
        replicates,
        replicates - len(outcomes),
        with_influence(covered.mean(), covered.mean(axis=1)),
        covered.mean(axis=0),
        with_influence(rejected.mean(), rejected),
    )


def _outcomes(fitted: Fitted, replicates: int, rng: np.random.Generator) -> Iterator[tuple[Array, bool]]:
    """For each data set with an estimate: which intervals cover, and whether the test rejects."""
    model, fit = fitted.model, fitted.plug_in
    truth, penalty, n = fit.mode, fit.penalty, model.sample_size
    critical, at_once = special.chdtri(model.dimension, 1 - LEVEL), max(1, ENTRIES_AT_ONCE // len(model.X))
    for done in range(0, replicates, at_once):
        batch = simulated(fitted, model, min(at_once, replicates - done), rng)
        likelihoods = model.replicates(np.array([each.totals for each in batch]))
        fits = fit_around(fit, likelihoods)
        steps = np.nan_to_num(fits.modes - truth)
        slopes = likelihoods.gradient(truth) - penalty.gradient(truth) - steps @ penalty.precision / 2
        gains = 2 * (row_dot(slopes, steps) + likelihoods.tangent_gap(truth)(steps))
        for data, mode, gain, converged in zip(batch, fits.modes, gains, fits.converged, strict=True):
            if not converged:
                continue
            information = fit.information
            if model.family.steepness:
                information = gram(model.X, model.row_derivatives(data.totals, mode, 2))
            if data.variance_unknown:
                relative_sum = data.residual_sum(mode) / model.family.dispersion
                information, gain = (
                    information * (n - fit.effective_dimension) / relative_sum,
                    n * np.log1p(gain / relative_sum),
                )
            sd = np.linalg.norm(Metric.of(information + penalty.precision).axes, axis=0)
            yield np.abs(mode - truth) <= special.ndtri(TAILS[1]) * sd, bool(gain > critical)
