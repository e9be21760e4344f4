"""A user's regression, whatever it came from, and its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.auditing.arrow import Arrow
from theorycheck.auditing.measures.variance import LEAST_FREEDOM, Trial, likeliest
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.dense import require_finite_maximum
from theorycheck.inference.fit.fitting import fit_from
from theorycheck.inference.fit.mapped import mapped
from theorycheck.inference.fit.newton import Ascent
from theorycheck.inference.fit.result import Fit
from theorycheck.models.glm.model import GLM
from theorycheck.models.glm.probit import Probit
from theorycheck.models.glm.regression import RowModel
from theorycheck.models.glm.sums import gram
from theorycheck.models.glm.unknown_variance import UnknownVariance
from theorycheck.models.priors import Penalty

MOST_COLUMNS, MOST_ENTRIES = 2500, 250_000_000
LEAST_SPARSE_COLUMNS, MOST_DENSITY = 64, 0.15
WHOLE = 1e-8
SHAPE_ROUNDS = 100
SUCCESSES, CONTINUOUS = ("binomial", "probit"), ("gaussian", "gamma")


def check_size(rows: int, columns: int, entries: int | None = None) -> None:
    """`entries` counts those that are stored, if the design is sparse."""
    if columns > MOST_COLUMNS or (rows * columns if entries is None else entries) > MOST_ENTRIES:
        raise InputError(
            f"the design would have {rows:,} rows and {columns:,} columns; the limits are {MOST_COLUMNS:,} columns and "
            f"{MOST_ENTRIES:,} entries"
        )


def is_sparse(columns: int, entries_per_row: float) -> bool:
    """Whether a design is better kept so."""
    return columns >= LEAST_SPARSE_COLUMNS and entries_per_row < MOST_DENSITY * columns


def written_out(design: Array) -> Array:
    check_size(*design.shape)
    return sparse.csr_array(design).toarray() if sparse.issparse(design) else design


@dataclass(frozen=True, eq=False)
class Regression:
    """`copies[i]` identical records make up row i. A Gaussian `model` whose variance is unknown has dispersion 1."""

    model: RowModel
    totals: Array
    copies: Array
    row_labels: Sequence[Any]
    variance_unknown: bool = False
    shape_unknown: bool = False  # of a gamma response
    within_rows: Array | float = 0.0  # the sum of squares of each row's records about their mean
    student_freedom: float = np.inf  # finite if the user's intervals are Student's
    expected_information: bool = False  # whether they rest on that, and not on the observed information
    notes: tuple[str, ...] = ()
    log_constant: float = 0.0  # what a change of the records' units has taken from the log-likelihood
    carried: dict[str, Array] = field(default_factory=dict)  # columns for a wider model: times, or groups

    @classmethod
    def of(
        cls,
        design: Array,
        response: Array,
        family: str,
        names: Sequence[str],
        row_labels: Any,
        *,
        trials: Array | None = None,
        weights: Array | None = None,
        exposure: Array | None = None,
        offset: Array | None = None,
        dispersion: float | None = None,
        notes: Sequence[str] = (),
        carried: dict[str, Array] | None = None,
    ) -> Self:
        """`response` is that of one record, and counts successes if there are `trials`. `weights` count records."""
        entries = design.size if sparse.issparse(design) else np.count_nonzero(design)
        if family != "probit" and is_sparse(design.shape[1], entries / design.shape[0]):
            design = sparse.csr_array(design)
        else:
            design = written_out(design)
        check_size(design.shape[0], design.shape[1], design.size)
        ones = np.ones(len(response))
        trials, weights, exposure = (ones if given is None else given for given in (trials, weights, exposure))

        def require(valid: Array, name: str, values: Array, expected: str) -> None:
            if not valid.all():
                first = np.argmin(valid)
                raise InputError(f"row {row_labels[first]}: {name} is {values[first]:g}, but must be {expected}")

        counted = {
            "the variance weight" if family == "gamma" else "the number of trials": trials,
            "the frequency weight": weights,
        }
        for name, values in (counted | ({} if family in CONTINUOUS else {"the response": response})).items():
            require(
                (values >= 0) & (np.abs(values - np.round(values)) <= WHOLE * (1 + values)),
                name,
                values,
                "a whole number, 0 or more",
            )
        unexposed = (exposure == 0) & (response == 0)
        require((exposure > 0) | unexposed, "the exposure", exposure, "positive, or 0 in a row with no events")
        if family == "gamma":
            require(response > 0, "the response", response, "positive")
        if family in SUCCESSES:
            require(
                np.round(response) <= np.round(trials),
                "the response",
                response,
                "at most the number of trials, which is 1 unless given",
            )

        weights = np.round(weights)
        repeats, totals = (
            weights * np.round(trials),
            weights * (response if family in CONTINUOUS else np.round(response)),
        )
        empty = {"no trials or no weight": repeats == 0, "no exposure and no events": unexposed & (repeats > 0)}
        notes = [*notes, *(f"Rows left out for {why}: {rows.sum():,}." for why, rows in empty.items() if rows.any())]
        informative = (repeats > 0) & ~unexposed
        if not informative.any():
            raise InputError("every row has no trials, no weight or no exposure")
        kept = slice(None) if informative.all() else informative
        offset = np.log(np.where(unexposed, 1.0, exposure)) + (0 if offset is None else offset)
        rows: dict[str, Any] = {"repeats": repeats[kept], "offset": offset[kept], "names": names}
        model = Probit(design[kept], **rows) if family == "probit" else GLM(design[kept], family, **rows)
        return cls(
            model if dispersion is None else model.with_dispersion(dispersion),
            totals[kept],
            weights[kept],
            row_labels[kept],
            variance_unknown=family == "gaussian" and dispersion is None,
            shape_unknown=family == "gamma" and dispersion is None,
            notes=tuple(notes),
            carried={name: values[kept] for name, values in (carried or {}).items()},
        )

    def residuals(self, point: Array) -> Array:
        return self.totals - self.model.expected_totals(point)

    def _squares(self, point: Array) -> Array:
        """Each row's sum of squared residuals over its records, times their number."""
        return self.residuals(point) ** 2 + self.copies * self.within_rows

    def residual_sum(self, point: Array) -> float:
        return float(np.sum(self._squares(point) / self.model.repeats))

    def row_curvatures(self, point: Array) -> Array:
        """Of the observed or the expected information, as in the user's fit. With a canonical link they agree."""
        totals = self.model.expected_totals(point) if self.expected_information else self.totals
        return self.model.row_derivatives(totals, point, 2)

    def log_records_over_totals(self) -> float:
        """The log-likelihood of the records less that of the totals."""
        base, repeats = self.model.family.log_base_measure, self.model.repeats
        records = self.copies @ base(self.totals / self.copies, repeats / self.copies)
        return float(self.log_constant + records - base(self.totals, repeats).sum())

    def pearson(self, point: Array) -> float:
        """Pearson's statistic, over the records."""
        variance = self.model.family.variance(self.model.natural_parameter(point), self.model.repeats, 1.0)
        return float(np.sum(self._squares(point) / np.maximum(variance, np.finfo(float).tiny ** 0.25)))

    def _with_estimated_shape(self, penalty: Penalty) -> Regression:
        """Pearson's estimate. Under a prior the coefficients depend on it in turn."""
        current = replace(self, shape_unknown=False)
        for _ in range(SHAPE_ROUNDS):
            fit = _fit(current.model, self.totals, penalty)
            freedom, pearson = self.copies.sum() - fit.effective_dimension, current.pearson(fit.mode)
            if freedom < LEAST_FREEDOM - 1e-3 or not pearson * current.model.family.dispersion > 1e-20:
                raise FitError("too little is left over to estimate the shape; give its inverse as the dispersion")
            if abs(pearson / freedom - 1) < 1e-9:
                break
            current = replace(
                current, model=self.model.with_dispersion(current.model.family.dispersion * pearson / freedom)
            )
        return current

    def fit(self, penalty: Penalty) -> Fitted:
        if self.shape_unknown:
            return replace(self._with_estimated_shape(penalty).fit(penalty), shape_estimated=True)
        if not self.variance_unknown:
            fit = _fit(self.model, self.totals, penalty)
            posterior = fit
            if self.expected_information:
                information = gram(self.model.X, self.row_curvatures(fit.mode))
                posterior = replace(fit, precision=information + penalty.precision, information=information)
            return Fitted(regression=self, model=self.model, plug_in=fit, posterior=posterior)
        if not self.totals.any():
            raise FitError("the response is 0 throughout, so its variance cannot be estimated")

        def trial_at(variance: float) -> Trial:
            fit = _fit(self.model.with_dispersion(variance), self.totals, penalty)
            return Trial(variance, fit, self.residual_sum(fit.mode), self.model.sample_size)

        best, conflict = likeliest(trial_at, float(np.mean((self.totals / self.model.repeats) ** 2)))
        fit, moments = best.fit, self.residuals(best.fit.mode) @ self.model.X
        student = UnknownVariance(
            best.sample_size, fit.information * best.variance, fit.mode, best.residual_sum, moments
        )
        return Fitted(
            regression=self,
            model=self.model.with_dispersion(best.variance),
            plug_in=fit,
            posterior=replace(fit, log_likelihood=student),
            prior_inflates_variance=conflict,
        )


def _fit(model: RowModel, totals: Array, penalty: Penalty) -> Fit:
    likelihood, start = model.log_likelihood(totals), model.initial_guess(totals)
    if sparse.issparse(model.X):
        if (mode := Arrow(model.X, penalty).mode(model, totals, start)) is not None:
            information = likelihood.information(mode)
            return Fit.at_end_of(Ascent(mode, information, converged=True), likelihood, penalty)
        if not penalty.is_proper:  # the dense ascent would take hundreds of steps to find that out
            require_finite_maximum(model, likelihood, penalty, likelihood.information(start))
    return fit_from(model, likelihood, penalty, start)


@dataclass(frozen=True, eq=False)
class Fitted:
    """`model` and `plug_in` take an estimated variance as known. `posterior` does not, and has the user's Gaussian.

    All are in working coordinates w. The user's coefficients are `basis` @ w.
    """

    regression: Regression
    model: RowModel
    plug_in: Fit
    posterior: Fit
    prior_inflates_variance: bool = False
    shape_estimated: bool = False  # the posterior then takes it as known
    basis: Array | None = None
    aliased: tuple[str, ...] = ()
    prior: str = "flat"  # in words

    @property
    def dispersion_estimated(self) -> bool:
        return self.regression.variance_unknown or self.shape_estimated

    def in_users_units(self, vectors: Array) -> Array:
        """Points or steps, one per row."""
        return vectors if self.basis is None else vectors @ self.basis.T

    @cached_property
    def reported(self) -> Fit:
        """`posterior` in the user's coordinates."""
        return self.posterior if self.basis is None else mapped(self.posterior, self.basis)
