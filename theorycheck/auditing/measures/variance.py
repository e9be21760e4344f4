"""The variance of a Gaussian response, where the user has not given it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theorycheck.errors import FitError
from theorycheck.inference.fit.result import Fit

LEAST_FREEDOM = 3  # below it, Student's law has no variance
NEGLIGIBLE_LOG_ODDS = 9.0
STARTS = 8


@dataclass(frozen=True, eq=False)
class Trial:
    """The fit that takes `variance` as known."""

    variance: float
    fit: Fit
    residual_sum: float
    sample_size: int

    @property
    def freedom(self) -> float:
        return self.sample_size - self.fit.effective_dimension

    @property
    def log_posterior(self) -> float:
        """Of log σ² under the prior 1/σ², with the coefficients integrated out."""
        misfit = self.residual_sum / self.variance + self.sample_size * np.log(self.variance)
        return float(-misfit / 2 - self.fit.penalty(self.fit.mode) - self.fit.metric.log_determinant)


def likeliest(trial_at: Callable[[float], Trial], mean_square: float) -> tuple[Trial, bool]:
    """The mode of the variance's posterior, and whether the prior has more than doubled it.

    A prior that conflicts with the data adds a second mode, in which the conflict is put down to noise.
    """
    first = trial_at(1e-8 * mean_square)
    if first.freedom < LEAST_FREEDOM - 1e-3 or first.residual_sum < 1e-24 * mean_square * first.sample_size:
        raise FitError(
            "too little is left over to estimate the variance; give it as the dispersion, or use fewer columns"
        )
    modes = [_nearest_mode(trial_at, first)]
    if first.fit.penalty.precision.any():
        highest = _nearest_mode(trial_at, trial_at(1e8 * mean_square))
        if not _same(highest, modes[0]):
            between = np.geomspace(modes[0].variance, highest.variance, STARTS)[1:-1]
            modes += [highest, *(_nearest_mode(trial_at, trial_at(start)) for start in between)]
    best = max(modes, key=lambda mode: mode.log_posterior)
    if any(mode.log_posterior > best.log_posterior - NEGLIGIBLE_LOG_ODDS and not _same(mode, best) for mode in modes):
        raise FitError(
            "no Laplace approximation here: the prior conflicts with the data, and the posterior has two modes; "
            "widen the prior, or centre the response"
        )
    return best, best.variance > 2 * first.residual_sum / first.freedom


def _nearest_mode(trial_at: Callable[[float], Trial], trial: Trial) -> Trial:
    """At a mode the variance is the residual sum over the degrees of freedom. Iterating that climbs to one."""
    for _ in range(1000):
        variance = trial.residual_sum / trial.freedom
        if abs(variance / trial.variance - 1) < 1e-9:
            break
        trial = trial_at(variance)
    return trial


def _same(first: Trial, second: Trial) -> bool:
    return bool(abs(np.log(first.variance / second.variance)) < 1e-3)
