"""The audit itself, once the user's input has become a regression or a fit."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.auditing.measures.diagnostics import dispersion, robust_ratios, skew_shares
from theorycheck.auditing.measures.forecast import forecast
from theorycheck.auditing.measures.intervals import coefficient_table, ellipsoid_mass
from theorycheck.auditing.measures.resampling import resample
from theorycheck.auditing.regression import Fitted, Regression
from theorycheck.auditing.summary import Audit
from theorycheck.inference.conditions import measure_conditions
from theorycheck.inference.distance.laplace import laplace_error
from theorycheck.inference.fit.fitting import Fit, fit_expected, name_columns
from theorycheck.metric import null_space
from theorycheck.models.glm.probit import Probit
from theorycheck.models.glm.unknown_variance import UnknownVariance
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Truth
from theorycheck.theories.bayes.premises import STATE_OF_PREMISE, Premise

CONFIDENCE = 3.0  # x
# The defaults, for data small enough; and the least, to which they fall as the design grows.
DRAWS, REPLICATES = (8000, 2000), (400, 100)
AFFORDABLE_ENTRIES = 2_000_000


def audit_fit(fit: Fit, names: Sequence[str], draws: int | None, rng: np.random.Generator) -> Audit:
    audit = Audit(**_posterior_findings(fit, names, draws or DRAWS[0], rng))
    return audit if fit.penalty.precision.any() else replace(audit, prior="whatever the log-density includes")


def audit_regression(
    regression: Regression,
    penalty: Penalty,
    draws: int | None,
    replicates: int | None,
    level: float,
    rng: np.random.Generator,
) -> Audit:
    fitted, share = regression.fit(penalty), min(1.0, AFFORDABLE_ENTRIES / regression.model.X.size)
    model, notes = fitted.model, list(regression.notes)
    findings = _posterior_findings(fitted.posterior, model.names, draws or max(int(share * DRAWS[0]), DRAWS[1]), rng)
    resampling = resample(fitted, replicates or max(int(share * REPLICATES[0]), REPLICATES[1]), rng)
    if (coverage := resampling.coverage_by_coefficient) is not None:
        stderr = np.sqrt(coverage * (1 - coverage) / (resampling.replicates - resampling.failures))
        findings["coefficients"] = findings["coefficients"].assign(coverage=coverage, coverage_stderr=stderr)
    findings["coefficients"] = findings["coefficients"].assign(robust_ratio=robust_ratios(fitted))
    if fitted.prior_conflicts:
        notes.append("The prior conflicts with the data, and much of the estimated variance is that conflict.")
    if fitted.shape_estimated:
        notes.append(
            f"The dispersion, 1/shape, was not given. It is estimated by Pearson's statistic as "
            f"{model.family.dispersion:.4g}, and then taken as known; exponential lifetimes have 1."
        )
    if isinstance(model, Probit):
        notes.append("Probit regression lacks condition (E). These errors are measured, but are outside the theorem.")
    information = fitted.plug_in.information
    if (undetermined := null_space(information)).size:
        columns = name_columns(model, undetermined, information)
        notes.append(f"Only the prior identifies {columns}: the design is collinear there.")
    error = findings["laplace"]
    if evidence := error.log_evidence:
        findings["laplace"] = replace(
            error, log_evidence=replace(evidence, value=evidence.value + fitted.regression.log_records_over_totals())
        )
    return Audit(
        **findings,
        family=type(model if isinstance(model, Probit) else model.family).__name__.lower(),
        rows=len(model.X),
        n=model.sample_size,
        estimated_variance=model.family.dispersion if regression.variance_unknown else None,
        estimated_dispersion=model.family.dispersion if fitted.shape_estimated else None,
        conditions=_conditions(fitted, rng),
        dispersion=dispersion(fitted),
        skew_shares=skew_shares(fitted),
        resampling=resampling,
        forecast=forecast(fitted, error, level, rng) if error.reliable else None,
        notes=tuple(notes),
    )


def _posterior_findings(fit: Fit, names: Sequence[str], draws: int, rng: np.random.Generator) -> dict[str, Any]:
    error = laplace_error(fit, draws=draws, rng=rng)
    if isinstance(fit.log_likelihood, UnknownVariance):
        error = replace(error, log_evidence=None)  # the variance's prior is improper
    return {
        "fit": fit,
        "prior": _describe(fit.penalty),
        "laplace": error,
        "ellipsoid_mass": ellipsoid_mass(error.sample),
        "coefficients": coefficient_table(fit, error.sample, names),
    }


def _describe(penalty: Penalty) -> str:
    precisions = np.diag(penalty.precision)
    if not precisions.any():
        return "flat"
    units = "in the coefficients' own units, with the columns as given and not standardised"
    if np.array_equal(penalty.precision, precisions[0] * np.eye(len(precisions))) and not np.ptp(penalty.centre):
        return f"normal with mean {penalty.centre[0]:g} and sd {precisions[0] ** -0.5:g} on every coefficient, {units}"
    flat = penalty.free_directions.shape[1]
    return (
        f"normal with the given precision{f', flat in {flat} of {len(precisions)} directions' if flat else ''}, {units}"
    )


def _conditions(fitted: Fitted, rng: np.random.Generator) -> pd.DataFrame:
    """With the fitted coefficients as the truth, and any estimated variance as known."""
    model, truth = fitted.model, Truth(fitted.plug_in.mode)
    target = fit_expected(model, truth, fitted.plug_in.penalty)
    # At their own fit the real data may leave no residual, and so no noise to probe.
    simulated = model.log_likelihood(model.simulate(truth, 1, rng=rng)[0])
    found, _ = measure_conditions(model, truth, target, simulated, CONFIDENCE, rng)
    table, n = pd.DataFrame([asdict(found)]), model.sample_size
    measured = {
        Premise.LINEAR_NOISE: f"the noise in the gradient varies by {found.nonlinearity:.1g}",
        Premise.EXPONENTIAL_MOMENTS: f"ν0 is {found.nu0_low:.3g} to {found.nu0_high:.3g}",
        Premise.CONCAVITY: f"the curvature is at least {found.least_curvature_low:.2g}",
        Premise.SMOOTHNESS: f"ω3 is {found.omega3_low:.2g} to {found.omega3_high:.2g}, against 1/6",
        Premise.UNPENALISED_SMOOTHNESS: f"ω3 is {found.omega3_low_d:.2g} to {found.omega3_high_d:.2g}, against 1/6",
    }
    rows = {str(premise): (STATE_OF_PREMISE[premise.check(table)], text) for premise, text in measured.items()}
    for power, symbol in (2, "²"), (3, "³"):
        ratio = fitted.plug_in.effective_dimension**power / n
        rows[f"p_G{symbol} < n"] = ("met" if ratio < 1 else "failed", f"p_G{symbol}/n is {ratio:.2g}")
    return pd.DataFrame.from_dict(rows, "index", columns=["state", "measured"]).rename_axis("condition")
