"""Columns about the score and the pMLE. Each data set has its own."""

import numpy as np

from theorycheck.arrays import Array, row_dot, unit_rows
from theorycheck.engine.columns import Column, Columns
from theorycheck.inference.sphere import climb
from theorycheck.theories.bayes.columns.floors import OF_A_VECTOR, QUADRATIC
from theorycheck.theories.bayes.columns.measurement import Options, measurement
from theorycheck.theories.bayes.definitions import PREMISES
from theorycheck.theories.bayes.sample import Sample

STEPS_FROM_SKEW = 1  # that direction already maximises the cubic term
STEPS_FROM_ERROR = 8
# The remainders are measured against ‖ξ‖², and their errors grow with it.
OF_A_SQUARE, OF_AN_EXCESS = (f"({OF_A_VECTOR})**{power} * max(score_trace, 1)" for power in (2, 1))


@measurement({"squared_score": Column(low=0), "score_length": Column(low=0), "cubed_score": Column(low=0)})
def scores(sample: Sample, options: Options) -> Columns:
    squares = sample.squared_score
    return sample.rows(squared_score=squares, score_length=np.sqrt(squares), cubed_score=squares**1.5)


@measurement(
    {
        "squared_error": Column(low=0),
        "distance": Column(low=0, floor=OF_A_VECTOR),
        "fisher_remainder": Column(low=0, floor=OF_A_SQUARE, zero_if=QUADRATIC),
        "fisher_distance": Column(low=0, floor=OF_A_VECTOR, zero_if=QUADRATIC),
    }
)
def fisher_expansion(sample: Sample, options: Options) -> Columns:
    errors, remainders = sample.whitened_error, sample.fisher_remainder()
    return sample.rows(
        squared_error=row_dot(errors, errors),
        distance=np.linalg.norm(errors, axis=1),
        fisher_remainder=remainders,
        fisher_distance=np.sqrt(remainders),
    )


@measurement(
    {
        "excess": Column(low=0, floor=OF_AN_EXCESS),
        "wilks_difference": Column(floor=OF_AN_EXCESS, zero_if=QUADRATIC),
        "wilks_remainder": Column(low=0, floor=OF_AN_EXCESS, zero_if=QUADRATIC),
    }
)
def wilks_expansion(sample: Sample, options: Options) -> Columns:
    excess = sample.excess(sample.whitened_error)
    differences = excess - sample.squared_score
    return sample.rows(excess=excess, wilks_difference=differences, wilks_remainder=np.abs(differences))


@measurement({"local_remainder": Column(low=0, floor=OF_AN_EXCESS, zero_if=QUADRATIC)}, options=("searches",))
def worst_direction(sample: Sample, options: Options) -> Columns:
    """The largest |2L_G(ṽ) - 2L_G(v) - p_G| that a search finds where ‖D_G(ṽ - v)‖² = p_G."""
    estimates, squared_distance = sample.whitened_error[: options.searches], sample.conditions.effective_dimension
    distance, peak = np.sqrt(squared_distance), sample.excess(estimates)

    def remainder(directions: Array) -> Array:
        return peak - sample.excess(estimates + distance * directions) - squared_distance

    def worst_from(starts: Array, step_count: int) -> Array:
        initial = remainder(starts)

        def outward(directions: Array) -> Array:
            steps = distance * directions
            return -np.sign(initial)[:, None] * (sample.excess_gradient(estimates + steps) + 2 * steps)

        return np.fmax(np.abs(initial), np.abs(remainder(climb(outward, starts, step_count))))

    # The remainder is near -T[d, d, d]/3 - T[d, d, error]: large along the most skewed direction, or the error's.
    skewed = np.broadcast_to(sample.skew_directions[0], estimates.shape)
    searches = (skewed, STEPS_FROM_SKEW), (-skewed, STEPS_FROM_SKEW), (unit_rows(estimates), STEPS_FROM_ERROR)
    worst = np.max([worst_from(*search) for search in searches], axis=0)
    return sample.rows(options.searches, local_remainder=worst)


@measurement({"noise_change": Column(low=0, floor=OF_A_VECTOR, zero_if=PREMISES["E"].met)}, square_matrices=True)
def change_of_the_noise(sample: Sample, options: Options) -> Columns:
    """How far the whitened gradient of L - E L moves from v*_G to the pMLE."""
    target, modes = sample.target, sample.estimator.modes
    fitted = ~np.isnan(modes[:, 0])
    points = np.where(fitted[:, None], modes, target.mode)
    noise = target.metric.whiten_gradient(sample.replicates.gradient(points) - target.log_likelihood.gradient(points))
    change = np.linalg.norm(noise - sample.whitened_score, axis=1)
    return sample.rows(noise_change=np.where(fitted, change, np.nan))


MEASUREMENTS = (scores, fisher_expansion, wilks_expansion, worst_direction, change_of_the_noise)
