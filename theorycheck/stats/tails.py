"""How much of a mean may lie in values larger than any that were seen."""

import numpy as np
lazy from arviz_stats.base import array_stats

from theorycheck.arrays import Array

LEAST_VALUES = 25  # for a tail to be fitted
LEAST_EVENTS = 5  # among values that are otherwise all alike, for the sizes of the events to be known
# A tail is fitted only if Hill's estimate of its shape is above the first of these, and its largest value lies more
# than the second times as far from the centre as its least. That spares light tails the noise of the fit.
SUSPECT_SHAPE, SUSPECT_LENGTH = 0.65, 8
MOST_SHAPE_ERROR = 0.3


def unseen_share(values: Array) -> float:
    """To be added to the upper limit of their mean. It is infinite if the tail may be too heavy for any limit.

    Under a Pareto tail of shape k, the values beyond the largest seen add k/(1 - k) times that one to the total.
    The shape is taken at the upper end of its error, so that a small sample gives no limit from k̂ = 0.7 on.
    """
    excesses = values - np.median(values)
    if np.count_nonzero(excesses) < len(values) / 2:  # the events among zeros have a tail of their own
        excesses = excesses[excesses != 0]
        excesses = excesses - np.median(excesses) if len(excesses) else excesses
    if len(excesses) < LEAST_VALUES:
        return 0.0
    size = int(min(len(excesses) / 5, 3 * np.sqrt(len(excesses))))
    start, *tail = np.sort(np.partition(excesses, -size - 1)[-size - 1 :])
    if start <= 0 or tail[-1] <= SUSPECT_LENGTH * start or np.mean(np.log(np.array(tail) / start)) <= SUSPECT_SHAPE:
        return 0.0
    shape = _pareto_shape(excesses, start) + min(MOST_SHAPE_ERROR, 2.5 / np.sqrt(size))
    return np.inf if not shape < 1 else float(max(shape, 0) / (1 - shape) * tail[-1] / len(values))


def _pareto_shape(excesses: Array, start: float) -> float:
    # The fit divides by a quantile of the tail, which ties would make 0. They are spread evenly up to the next value.
    levels, places, counts = np.unique(excesses, return_inverse=True, return_counts=True)
    order = np.argsort(places, kind="stable")
    ranks = np.arange(len(excesses)) - (np.cumsum(counts) - counts)[places[order]]
    spread = excesses[order] + ranks / counts[places[order]] * np.append(np.diff(levels), 0)[places[order]]
    with np.errstate(all="ignore"):
        return float(array_stats.pareto_khat(spread[None] / start, r_eff=1, tail="right"))


def has_few_events(values: Array) -> bool:
    """Whether nearly all are alike, and too few lie above those to show how large such an event may be."""
    usual = np.median(values)
    return bool(np.mean(values == usual) >= 0.8 and 0 < np.sum(values > usual) < LEAST_EVENTS)
