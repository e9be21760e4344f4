"""Columns about the posterior. It costs far more than a fit and varies far less, so a block measures its first."""

from dataclasses import replace

import numpy as np
from scipy import special

from theorycheck.arrays import row_dot
from theorycheck.engine.columns import OK, Column, Columns
from theorycheck.inference.conditions import contraction_radius
from theorycheck.inference.distance.draws import total_variation
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.inference.distance.weighted import weighted_mean
from theorycheck.inference.fit.fitting import refit
from theorycheck.inference.fit.result import Fit
from theorycheck.inference.tails.ratio import log_tail_ratio
from theorycheck.models.priors import Penalty
from theorycheck.optimizers.maximization import maximize
from theorycheck.theories.bayes.columns.floors import OF_A_DISTANCE, OF_A_VECTOR, OF_THE_PRECISION, QUADRATIC
from theorycheck.theories.bayes.columns.measurement import Options, measurement
from theorycheck.theories.bayes.sample import MeasuredPosterior, Sample

UNJUDGED_DRAWS = 200
TAIL_DRAWS = 512  # log ρ is needed only to within a fraction of 1
DISTANCE = Column(low=0, high=1, floor=OF_A_DISTANCE, zero_if=QUADRATIC, error_freedom=np.inf)
LAPLACE_ERRORS = {
    "tv": DISTANCE,
    # An error in the mode cancels like the skew. Those in the precision and in the weights themselves do not.
    "tv_symmetric": replace(DISTANCE, floor=f"({OF_A_VECTOR})**2 + {OF_THE_PRECISION} + 2.2e-14"),
    "mean_shift": replace(DISTANCE, high=np.inf, floor=OF_A_VECTOR),
    "squared_mean_shift": replace(DISTANCE, low=-np.inf, high=np.inf, floor=f"({OF_A_VECTOR})**2"),  # unbiased
}


@measurement(LAPLACE_ERRORS, options=("judged_from",))
def laplace_errors(sample: Sample, options: Options) -> Columns:
    def errors(first: MeasuredPosterior) -> Columns:
        estimates = {name: getattr(first.error, name) for name in LAPLACE_ERRORS}
        values = {name: each.value for name, each in estimates.items()}
        return {"status": first.status} | values | {f"{name}_stderr": each.stderr for name, each in estimates.items()}

    if sample.p < options.judged_from:
        sample = replace(sample, draws=min(sample.draws, UNJUDGED_DRAWS))
    return sample.of_first(errors)


@measurement({"predicted_tv": replace(DISTANCE, high=np.inf, error_freedom=None)}, square_matrices=True)
def predicted_error(sample: Sample, options: Options) -> Columns:
    return sample.of_first(lambda first: {"predicted_tv": LeadingTerms(first.fit).tv_with_quartic(first.draws)})


@measurement({"skew_modal_tv": DISTANCE, "gaussian_tv": replace(DISTANCE, error_freedom=None)}, square_matrices=True)
def skew_modal_error(sample: Sample, options: Options) -> Columns:
    def distances(first: MeasuredPosterior) -> Columns:
        draws = first.draws
        tv = total_variation(LeadingTerms(first.fit).skew_modal(draws), draws.posterior)
        return {
            "status": first.draws_status,
            "skew_modal_tv": tv.value,
            "skew_modal_tv_stderr": tv.stderr,
            "gaussian_tv": total_variation(draws.gaussian, draws.posterior).value,
        }

    return sample.of_first(distances)


@measurement(
    {
        "log_ratio": Column(error_freedom=15),  # a few large weights may carry its error
        "log_bound": Column(high=0),
        "r0": Column(low=0),
        "in_likely_set": Column(low=0, high=1),
    },
    options=("norm",),
    square_matrices=True,
)
def tail(sample: Sample, options: Options) -> Columns:
    def beyond_the_radius(first: MeasuredPosterior) -> Columns:
        fit, conditions, rng = first.fit, sample.conditions, sample.stream("posterior-contraction")
        larger_dimension = max(conditions.effective_dimension, fit.effective_dimension)
        radius = contraction_radius(larger_dimension, sample.x, conditions.omega3_high_d)
        log_ratio = log_tail_ratio(fit, radius, norm=options.norm, draws=TAIL_DRAWS, rng=rng)
        return {
            "status": OK if np.isfinite(log_ratio.value) else "the tail could not be estimated",
            "r0": radius,
            "log_ratio": log_ratio.value,
            "log_ratio_stderr": log_ratio.stderr,
            "log_bound": -(fit.effective_dimension + sample.x) / 2,
            "in_likely_set": sample.in_likely_set[:1].astype(float),
        }

    return sample.of_first(beyond_the_radius)


@measurement(
    {f"{name}_leading": Column(low=0) for name in ("fisher", "wilks", "squared_mean_shift", "tv", "tv_symmetric")},
    square_matrices=True,
    fills_the_block=True,
)
def leading_terms(sample: Sample, options: Options) -> Columns:
    def predicted(first: MeasuredPosterior) -> Columns:
        bent, leading = LeadingTerms(sample.target).contraction(3, sample.whitened_score), LeadingTerms(first.fit)
        return {
            "fisher_leading": row_dot(bent, bent) / 4,
            "wilks_leading": np.abs(row_dot(bent, sample.whitened_score)) / 3,
            "squared_mean_shift_leading": np.sum(leading.mean_shift() ** 2),
            "tv_leading": leading.tv(first.draws),
            "tv_symmetric_leading": leading.tv_symmetric(first.draws),
        }

    return sample.of_first(predicted, count=None)


@measurement(
    {"squared_loss": Column(low=0), "squared_radius": Column(low=0)}, square_matrices=True, fills_the_block=True
)
def euclidean_errors(sample: Sample, options: Options) -> Columns:
    """‖ṽ - v*‖², and the posterior mean of ‖v - ṽ‖²."""

    def sizes(first: MeasuredPosterior) -> Columns:
        errors, drawn = sample.estimator.modes - sample.truth.parameter, first.weighted
        steps = first.fit.metric.unwhiten(drawn.points)
        radius = weighted_mean(row_dot(steps, steps), drawn.posterior)
        status = {} if first.status == OK else {"status": first.status}
        return {**status, "squared_loss": row_dot(errors, errors), "squared_radius": radius}

    return sample.of_first(sizes, count=None)


@measurement(
    {"weighted_tv": Column(low=0, high=1, floor=OF_A_VECTOR), "steps": Column(low=0), "evaluations": Column(low=0)},
    square_matrices=True,
)
def weighted_sample(sample: Sample, options: Options) -> Columns:
    """The optimizer's last weights against those that make its draws Gaussian. Every replicate has its own run."""
    rng = sample.stream("weighted-sample")

    def last_step(fit: Fit) -> list[dict[str, object]]:
        result = maximize(fit.log_posterior, fit.penalty.centre, method="weights", vectorized=True, rng=rng)
        if not result.success or (drawn := result.sample) is None:
            return [{"status": result.message}]
        prior = Penalty(np.linalg.inv(drawn.prior_covariance), drawn.prior_mean)
        step = refit(fit, fit.penalty + prior)
        whitened = step.metric.whiten(drawn.draws - step.mode)
        gaussian = special.softmax(prior(drawn.draws) - row_dot(whitened, whitened) / 2)
        costs = {"steps": len(result.history), "evaluations": result.nfev}
        return [{"status": OK, "weighted_tv": np.abs(drawn.weights - gaussian).sum() / 2, **costs}]

    return sample.each_posterior(last_step)


MEASUREMENTS = (
    laplace_errors,
    predicted_error,
    skew_modal_error,
    tail,
    leading_terms,
    euclidean_errors,
    weighted_sample,
)
