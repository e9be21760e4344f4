"""Drawing more until a slope is seen to be inside or outside its tolerance."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from theorycheck.arrays import Array
from theorycheck.stats.estimate import Estimate, square_root, with_influence


def mean(values: Array) -> Estimate:
    return with_influence(values.mean(), values)


def root_mean_square(values: Array) -> Estimate:
    return square_root(mean(values**2))


def median(values: Array) -> Estimate:
    """Its error is read from the order statistics that bound a 99% interval."""
    reach = float(special.ndtri(0.995))
    low, middle, high = np.quantile(values, 0.5 + np.array([-1, 0, 1]) * reach / 2 / np.sqrt(len(values)))
    return Estimate(float(middle), float(high - low) / (2 * reach), np.sqrt(len(values)))


STATISTICS: dict[str, Callable[[Array], Estimate]] = {"mean": mean, "rms": root_mean_square, "median": median}


def looks(first: int, budget: int, false_alarm: float) -> Iterator[tuple[int, float]]:
    """Sample sizes that double up to `budget`, each with its share of the false-alarm rate.

    Any look could raise the alarm, so the shares sum to the whole rate.
    """
    counts = [first]
    while counts[-1] < budget:
        counts.append(min(2 * counts[-1], budget))
    return ((count, false_alarm / len(counts)) for count in counts)
