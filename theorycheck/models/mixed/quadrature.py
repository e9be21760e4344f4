"""Each group's intercept u ~ N(0, σ²), integrated out. Loading these loops is slow, so import this module late.

A group's integrand is exp(Su - Σ m_i b(η_i + u) - u²/2σ²), where S counts its events. It is log-concave. The rule is
the trapezoid's, centred at its peak and scaled to its width, and goes on until the integrand has died out. So it stays
accurate where Gauss and Hermite's does not, as for a large σ and a group with no events.

Rows are sorted by group, and `starts` has one more entry than there are groups. They come as `odds`, exp η. Poisson
rows enter only through Σ m_i exp η_i, so each group has one such row.
"""

from math import exp, expm1, log, pi, sqrt

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.glm.compiled import jit

# The error is about exp(-2π²/step²) for a Gaussian of sd 1, and exp(-2πd/step) where b has a pole at distance d.
STEP_IN_WIDTHS, LONGEST_LOGISTIC_STEP, LONGEST_POISSON_STEP = 0.8, 0.6, 0.35
SHORTEST_STEP_IN_WIDTHS = 0.05  # limits the work at an absurd σ
NEGLIGIBLE = 1e-10  # of the integrand's peak
LARGEST_EXPONENT, LARGEST_PRODUCT = 300.0, 1e250
MOST_STEPS = 200


@jit
def _mean(odds: float, logistic: bool) -> float:
    return odds / (1 + odds) if logistic else odds


@jit
def peaks(odds: Array, repeats: Array, starts: Array, events: Array, sd: float, logistic: bool) -> tuple[Array, Array]:
    """Where each integrand is highest, and the curvature of its logarithm there: by Newton's method, in a bracket."""
    places, curvatures, variance = np.zeros(len(events)), np.zeros(len(events)), sd * sd
    for group in range(len(events)):
        u, low, high, last_step = 0.0, -LARGEST_EXPONENT, LARGEST_EXPONENT, np.inf
        for _ in range(MOST_STEPS):
            factor, slope, curvature = exp(u), events[group] - u / variance, 1 / variance
            for row in range(starts[group], starts[group + 1]):
                mean = _mean(odds[row] * factor, logistic)
                slope -= repeats[row] * mean
                curvature += repeats[row] * mean * (1 - logistic * mean)
            step = slope / curvature
            places[group], curvatures[group] = u + step, curvature
            if step * slope < 1e-16:
                break
            # The curvature is at least the prior's.
            low, high = (u, min(high, u + variance * slope)) if slope > 0 else (max(low, u + variance * slope), u)
            if not (low <= u + step <= high and abs(step) < 0.9 * last_step):
                step = (low + high) / 2 - u
            u, last_step = u + step, abs(step)
    return places, curvatures


@jit
def corrections(
    means: Array,
    complements: Array,
    repeats: Array,
    starts: Array,
    events: Array,
    places: Array,
    curvatures: Array,
    sd: float,
    logistic: bool,
    with_moments: bool,
) -> tuple[Array, Array, float]:
    """Each integral over Laplace's value for it. `means` are the rows' at the peaks, and `complements` 1 less those.

    `with_moments`, also each row's mean averaged over its group's intercept, and the derivative in σ of the log total.
    """
    ratios, averages, sd_slope = np.empty(len(events)), np.zeros(len(means)), 0.0
    longest = LONGEST_LOGISTIC_STEP if logistic else LONGEST_POISSON_STEP
    for group in range(len(events)):
        first, last, width = starts[group], starts[group + 1], 1 / sqrt(curvatures[group])
        step = min(STEP_IN_WIDTHS * width, max(longest, SHORTEST_STEP_IN_WIDTHS * width))
        pull, total, moment = events[group] - places[group] / (sd * sd), 0.0, 0.0
        ours, others = means[first:last], complements[first:last]
        single = logistic and repeats[first:last].max() == 1  # then a product spares the logarithms
        for side in (step, -step):
            shift, factor, growth, first_growth, weight = 0.0, 1.0, 0.0, expm1(side), 1.0
            while weight > NEGLIGIBLE:
                exponent, product = shift * (pull - shift / (2 * sd * sd)), 1.0
                if single:
                    for row in range(len(ours)):
                        product *= others[row] + ours[row] * factor
                if not logistic:
                    exponent -= ours[0] * growth
                elif not (single and 1 / LARGEST_PRODUCT < product < LARGEST_PRODUCT):
                    product = 1.0
                    for row in range(first, last):
                        exponent -= repeats[row] * log(complements[row] + means[row] * factor)
                weight = exp(exponent) / product * (1.0 if shift else 0.5)
                total += weight
                if with_moments:
                    residual = events[group]
                    for row in range(first, last):
                        mean = means[row] * factor
                        mean /= complements[row] + mean if logistic else 1.0
                        averages[row] += weight * mean
                        residual -= repeats[row] * mean
                    moment += weight * residual * (places[group] + shift)
                shift += side
                if abs(shift) < LARGEST_EXPONENT:
                    factor, growth = factor * (1 + first_growth), growth + first_growth * (1 + growth)
                else:
                    break
        ratios[group] = total * step / (width * sqrt(2 * pi))
        for row in range(first, last):
            averages[row] /= total
        sd_slope += moment / (total * sd)
    return ratios, averages, sd_slope
