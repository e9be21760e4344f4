"""The audit itself, once the user's input has become a regression or a fit."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood
from theorycheck.auditing.measures.conflict import conflict_in_fit, conflict_in_regression
from theorycheck.auditing.measures.diagnostics import dispersion, doubted_in_regression, robust_ratios, skew_shares
from theorycheck.auditing.measures.forecast import forecast
from theorycheck.auditing.measures.intervals import CONFIDENCE, coefficient_table, ellipsoid_mass, noise_in_ends
from theorycheck.auditing.measures.resampling import Resampling, resample, resample_likelihood
from theorycheck.auditing.priors import describe
from theorycheck.auditing.regression import Fitted
from theorycheck.auditing.summary import Audit
from theorycheck.engine.findings.wording import STATE_OF_PREMISE
from theorycheck.inference.conditions import measure_conditions
from theorycheck.inference.distance.laplace import laplace_error
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.inference.fit.quantities import Quantities
from theorycheck.inference.fit.result import Fit
from theorycheck.models.black_box import BlackBox
from theorycheck.models.glm.probit import Probit
from theorycheck.models.glm.unknown_variance import UnknownVariance
from theorycheck.models.protocols import Truth
from theorycheck.theories.bayes.definitions import PREMISES

FIT, POSTERIOR, SIMULATION = "the fit", "draws from the posterior", "the simulated data sets"
CONDITIONS, FORECAST = "the theorems' conditions", "the forecast"
STAGES = FIT, POSTERIOR, SIMULATION, CONDITIONS, FORECAST
DEVIATION = 3.0  # x
# The defaults, for data small enough; and the least, to which they fall as the design grows.
DRAWS, REPLICATES = (8000, 2000), (400, 100)
NOISE_GOAL, MOST_DRAWS, MOST_ENTRIES = 0.03, 400_000, 2**25  # the first is a standard error, in sds
NEAR_MISS = 1.25
MOST_SLOW_DRAWS = 32_000  # for a Python function of one point
AFFORDABLE_ENTRIES = 2_000_000
# For a likelihood that is evaluated one point at a time. The call itself costs as much as some rows do.
AFFORDABLE_ROWS, SIMULATED_ROWS, ROWS_PER_CALL = 2000, 30_000_000, 500


def audit_fit(
    fit: Fit, names: Sequence[str], draws: int | None, rng: np.random.Generator, confidence: float = CONFIDENCE
) -> Audit:
    """`names` are those of the coordinates, which are reported unless the fit has its own quantities.

    Unless `draws` is given, they grow until the corrected ends are known well enough.
    """
    quantities = fit.quantities or Quantities.of(names)
    most = MOST_SLOW_DRAWS if isinstance(fit.log_likelihood, BlackBox) else MOST_DRAWS
    count, most = draws or DRAWS[0], draws or min(most, MOST_ENTRIES // len(fit.mode))
    allowed = 1.0
    while True:
        findings = _posterior_findings(fit, fit, quantities, count, confidence, rng)
        excess = noise_in_ends(findings["coefficients"]) / NOISE_GOAL
        if not (findings["laplace"].reliable and excess > allowed and 2 * count <= most):
            break
        count = int(min(max(2, 1.3 * excess**2) * count, most))
        allowed = NEAR_MISS  # to begin again for less would double the time
    return Audit(
        **findings,
        prior=describe(fit.penalty) if fit.penalty.precision.any() else "whatever the log-density includes",
        prior_conflict=conflict_in_fit(fit.original or fit, names),
    )


def audit_regression(
    fitted: Fitted,
    draws: int | None,
    replicates: int | None,
    level: float,
    rng: np.random.Generator,
    confidence: float,
    finish: Callable[[str], None],
) -> Audit:
    """`finish` is told of each of the `STAGES` as it ends."""
    model, regression, notes = fitted.model, fitted.regression, list(fitted.regression.notes)
    share = min(1.0, AFFORDABLE_ENTRIES / (model.rows * model.dimension))
    draws = draws or max(int(share * DRAWS[0]), DRAWS[1])
    findings = _posterior_findings(
        fitted.posterior, fitted.reported, Quantities.of(model.names), draws, confidence, rng
    )
    finish(POSTERIOR)
    resampling = resample(fitted, replicates or max(int(share * REPLICATES[0]), REPLICATES[1]), rng, confidence)
    finish(SIMULATION)
    conditions = _conditions(fitted, rng)
    finish(CONDITIONS)
    columns = {**_coverage_columns(resampling), "robust_ratio": robust_ratios(fitted)}
    findings["coefficients"] = findings["coefficients"].assign(**columns)
    if fitted.prior_inflates_variance:
        notes.append("The prior conflicts with the data, and much of the estimated variance is that conflict.")
    if fitted.shape_estimated:
        notes.append(
            f"The dispersion, 1/shape, was not given. It is estimated by Pearson's statistic as "
            f"{model.family.dispersion:.4g}, which the posterior takes as known; exponential lifetimes have 1."
        )
    if isinstance(model, Probit):
        notes.append("Probit regression lacks condition (E). These errors are measured, but are outside the theorem.")
    if regression.expected_information:
        notes.append("The Gaussian has the expected information, as in the fitted model, and not the observed.")
    error = findings["laplace"]
    if evidence := error.log_evidence:
        findings["laplace"] = replace(
            error, log_evidence=replace(evidence, value=evidence.value + regression.log_records_over_totals())
        )
    return Audit(
        **findings,
        prior=fitted.prior,
        prior_conflict=conflict_in_regression(fitted),
        aliased=fitted.aliased,
        family=type(model if isinstance(model, Probit) else model.family).__name__.lower(),
        rows=model.rows,
        n=model.sample_size,
        estimated_variance=model.family.dispersion if regression.variance_unknown else None,
        estimated_dispersion=model.family.dispersion if fitted.shape_estimated else None,
        conditions=conditions,
        dispersion=dispersion(fitted),
        doubted=doubted_in_regression(fitted, findings["coefficients"].robust_ratio),
        skew_shares=skew_shares(fitted),
        resampling=resampling,
        forecast=forecast(fitted, error, level, rng) if error.reliable else None,
        notes=tuple(notes),
    )


def audit_likelihood(
    fitted: FittedLikelihood,
    draws: int | None,
    replicates: int | None,
    rng: np.random.Generator,
    confidence: float,
    finish: Callable[[str], None],
) -> Audit:
    fit, rows, notes = fitted.posterior, fitted.findings["rows"], list(fitted.notes)
    share, quantities = min(1.0, AFFORDABLE_ROWS / rows), Quantities.of(fitted.names)
    draws = draws or max(int(share * DRAWS[0]), DRAWS[1])
    findings = _posterior_findings(fit, fitted.reported, quantities, draws, confidence, rng)
    finish(POSTERIOR)
    columns, resampling = dict(fitted.columns), None
    affordable = SIMULATED_ROWS // ((rows + ROWS_PER_CALL) * fitted.likelihood.evaluations_per_fit(len(fit.mode)))
    if replicates or affordable >= REPLICATES[1] / 2:
        replicates = replicates or int(np.clip(round(affordable, -2), REPLICATES[1], REPLICATES[0]))
        if resampling := resample_likelihood(fitted, replicates, rng, confidence):
            columns |= _coverage_columns(resampling)
        else:
            notes.append("Coverage and the test's size are left out: this model cannot be simulated.")
    else:
        notes.append("Coverage and the test's size are left out, since to simulate this model would be slow.")
    if (search := findings["laplace"].search) and not search.contained and not fit.penalty.precision.any():
        notes.insert(0, "A proper prior, such as --prior weak (prior='weak'), would bound the posterior's mass.")
    notes.append("The forecast, the skewing rows and the theorems' conditions are left out for a model of this kind.")
    findings["coefficients"] = findings["coefficients"].assign(**columns)
    return Audit(
        **findings,
        **fitted.findings,
        prior_conflict=conflict_in_fit(fit, fitted.names, fitted.basis),
        resampling=resampling,
        notes=tuple(notes),
    )


def _coverage_columns(resampling: Resampling) -> dict[str, Array]:
    if (coverage := resampling.coverage_by_coefficient) is None:
        return {}
    stderr = np.sqrt(coverage * (1 - coverage) / (resampling.replicates - resampling.failures))
    return {"coverage": coverage, "coverage_stderr": stderr}


def _posterior_findings(
    fit: Fit, reported: Fit, quantities: Quantities, draws: int, confidence: float, rng: np.random.Generator
) -> dict[str, Any]:
    """`reported` is the same fit in the user's coordinates, and has the same whitened ones."""
    error = laplace_error(fit, draws=draws, rng=rng)
    if reported is not fit:
        shift = reported.metric.unwhiten(fit.metric.whiten(error.posterior_mean - fit.mode))
        error = replace(error, posterior_mean=reported.mode + shift)
        if error.search and (rival := error.search.rival) is not None:
            rival = reported.mode + reported.metric.unwhiten(fit.metric.whiten(rival - fit.mode))
            error = replace(error, search=replace(error.search, rival=rival))
    if isinstance(fit.log_likelihood, UnknownVariance):
        error = replace(error, log_evidence=None)  # the variance's prior is improper
    return {
        "fit": reported,
        "laplace": error,
        "ellipsoid_mass": ellipsoid_mass(error.sample, confidence),
        "quantities": quantities,
        "confidence": confidence,
        "coefficients": coefficient_table(reported, error.sample, quantities, confidence),
    }


def _conditions(fitted: Fitted, rng: np.random.Generator) -> pd.DataFrame:
    """With the fitted coefficients as the truth, and any estimated variance as known."""
    model, truth = fitted.model, Truth(fitted.plug_in.mode)
    target = fit_expected(model, truth, fitted.plug_in.penalty)
    # At their own fit the real data may leave no residual, and so no noise to probe.
    simulated = model.log_likelihood(model.simulate(truth, 1, rng=rng)[0])
    found, _ = measure_conditions(model, truth, target, simulated, DEVIATION, rng)
    table, n = pd.DataFrame([asdict(found)]), model.sample_size
    measured = {
        "E": f"the noise in the gradient varies by {found.nonlinearity:.1g}",
        "ED0": f"ν0 is {found.nu0_low:.3g} to {found.nu0_high:.3g}",
        "L": f"the curvature is at least {found.least_curvature_low:.2g}",
        "L0": f"ω3 is {found.omega3_low:.2g} to {found.omega3_high:.2g}, against 1/6",
        "L0-in-D": f"ω3 is {found.omega3_low_d:.2g} to {found.omega3_high_d:.2g}, against 1/6",
    }
    rows = {PREMISES[key].name: (STATE_OF_PREMISE[PREMISES[key].state(table)], text) for key, text in measured.items()}
    for power, symbol in (2, "²"), (3, "³"):
        ratio = fitted.plug_in.effective_dimension**power / n
        rows[f"p_G{symbol} < n"] = ("met" if ratio < 1 else "failed", f"p_G{symbol}/n is {ratio:.2g}")
    return pd.DataFrame.from_dict(rows, "index", columns=["state", "measured"]).rename_axis("condition")
