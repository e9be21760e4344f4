"""Drawing more until a verdict is reached."""

from collections.abc import Iterator


def looks(first: int, budget: int, false_alarm: float) -> Iterator[tuple[int, float]]:
    """Sample sizes that double up to `budget`, each with its share of the false-alarm rate.

    Any look could raise the alarm, so the shares sum to the whole rate.
    """
    counts = [first]
    while counts[-1] < budget:
        counts.append(min(2 * counts[-1], budget))
    return ((count, false_alarm / len(counts)) for count in counts)
