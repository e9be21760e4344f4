"""Where a study's modes and precisions come from: Newton's method, or the optimizer that sees only values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal, Protocol

import numpy as np

from theorycheck.arrays import Array
from theorycheck.inference.fit.batch import Fits, fit_around
from theorycheck.inference.fit.fitting import fit_from
from theorycheck.inference.fit.result import Fit
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Replicates
from theorycheck.optimizers.maximization import maximize
from theorycheck.optimizers.result import Result, Status

# In posterior sds, by method: far below the remainders that are measured with its output.
TOLERANCES = {"regression": 1e-6, "weights": 1e-4}
INSPECTED = 16  # fits of a block whose errors are measured


class Estimator(Protocol):
    @property
    def modes(self) -> Array:
        """One row per replicate; NaN where it failed."""

    def failure(self, replicate: int) -> str | None: ...

    def posterior(self, replicate: int) -> Fit:
        """For a replicate that did not fail."""

    def errors(self) -> dict[str, float]:
        """Over the first fits, whitened: the largest `mode_error`, and the mean Frobenius `precision_error`."""


@dataclass(frozen=True, eq=False)
class NewtonEstimator:
    replicates: Replicates
    target: Fit

    @cached_property
    def _fits(self) -> Fits:
        return fit_around(self.target, self.replicates)

    @property
    def modes(self) -> Array:
        return self._fits.modes

    def failure(self, replicate: int) -> str | None:
        return self._fits.failures.get(replicate)

    def posterior(self, replicate: int) -> Fit:
        return fit_from(self.replicates.model, self.replicates[replicate], self.target.penalty, self.modes[replicate])

    def errors(self) -> dict[str, float]:
        return {"mode_error": 0.0, "precision_error": 0.0}  # beyond rounding


@dataclass(frozen=True, eq=False)
class OptimizerEstimator:
    """It knows no truth and no derivative. It starts from the prior's mean, if that is in the domain."""

    replicates: Replicates
    penalty: Penalty
    stream: Callable[[str], np.random.Generator]
    method: Literal["regression", "weights"] = "regression"
    _results: dict[int, Result] = field(default_factory=dict)

    def _result(self, replicate: int) -> Result:
        if replicate not in self._results:
            log_likelihood, start = self.replicates[replicate], self.penalty.centre
            if not np.isfinite(log_likelihood(start)):
                start = self.replicates.model.initial_guess(self.replicates.data[replicate])
            self._results[replicate] = maximize(
                lambda points: log_likelihood(points) - self.penalty(points),
                start,
                method=self.method,
                tolerance=TOLERANCES[self.method],
                vectorized=True,
                rng=self.stream(f"optimizer {replicate}"),
            )
        return self._results[replicate]

    @cached_property
    def modes(self) -> Array:
        results = map(self._result, range(len(self.replicates)))
        return np.array([np.where(_has_answer(result), result.x, np.nan) for result in results])

    def failure(self, replicate: int) -> str | None:
        result = self._result(replicate)
        return None if _has_answer(result) else result.status.value

    def posterior(self, replicate: int) -> Fit:
        result, log_likelihood = self._result(replicate), self.replicates[replicate]
        assert result.covariance is not None
        # The true information is kept apart from the precision, so that the Laplace error sees their difference.
        return Fit(
            result.x,
            np.linalg.inv(result.covariance),
            log_likelihood.information(result.x),
            log_likelihood,
            self.penalty,
        )

    def errors(self) -> dict[str, float]:
        # Its own estimates are cautious, so the true errors are taken where smaller. Larger ones excuse nothing.
        in_mode, in_precision = [0.0], [0.0]
        for replicate, result in islice(self._results.items(), INSPECTED):
            if _has_answer(result):
                fit = self.posterior(replicate)
                mismatch = fit.metric.whiten_form(fit.information + self.penalty.precision - fit.precision)
                in_mode.append(min(result.mode_error, float(np.linalg.norm(fit.whitened_gradient(0 * fit.mode)))))
                in_precision.append(
                    min(result.covariance_error * len(fit.mode) ** 0.5, float(np.linalg.norm(mismatch)))
                )
        return {"mode_error": max(in_mode), "precision_error": float(np.mean(in_precision[1:] or 0))}


def _has_answer(result: Result) -> bool:
    """An answer that rounding kept from the tolerance is still the optimizer's, and is judged like any other."""
    return result.status in {Status.CONVERGED, Status.IMPRECISE} and result.covariance is not None
