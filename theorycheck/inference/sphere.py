"""The search for a worst direction."""

from collections.abc import Callable

from theorycheck.arrays import Array, unit_rows


def climb(gradient: Callable[[Array], Array], starts: Array, steps: int) -> Array:
    """Shifted power iteration on the unit sphere, from each row of `starts`. It may stop short of the maximum."""
    directions = unit_rows(starts)
    for _ in range(steps):
        # The shift keeps the iteration from swinging between two directions.
        directions = unit_rows(unit_rows(gradient(directions)) + directions / 4)
    return directions
