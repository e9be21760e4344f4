"""The options of `method="weights"`, which choose a schedule, and each schedule's defaults."""

from functools import partial

import numpy as np

from theorycheck.errors import InputError
from theorycheck.optimizers.schedules.adaptive import adaptive_steps
from theorycheck.optimizers.schedules.plain import plain_steps
from theorycheck.optimizers.search import Method

TEMPERING = 0.3


def weights_method(
    dimension: int,
    *,
    draws: int | None = None,
    shrink: float | None = None,
    tempering: float | None = None,
    trim: float = 0.0,
) -> Method:
    """The adaptive schedule, unless `shrink` fixes the pace or `tempering=0` leaves the weights no way to set it."""
    if draws is not None and (not isinstance(draws, int | np.integer) or draws < 2):
        raise InputError(f"draws is {draws!r}, but must be a whole number, at least 2")
    if shrink is not None and not 0 < shrink < 1:
        raise InputError(f"shrink is {shrink}, but must be between 0 and 1")
    for name, share, limit in ("tempering", tempering or 0, 0.9), ("trim", trim, 0.5):
        if not 0 <= share < limit:
            raise InputError(f"{name} is {share}, but must be at least 0 and below {limit}")

    if shrink is None and tempering != 0:
        draws = draws or 100 + 4 * dimension
        steps = partial(adaptive_steps, draws=draws, tempering=tempering or TEMPERING, trim=trim)
        return Method(steps, tolerance=0.1 * dimension**0.5, extra_evaluations=(200 + 20 * dimension) * draws)
    draws = draws or 1000
    steps = partial(plain_steps, draws=draws, shrink=shrink or 0.7, tempering=tempering or 0.0, trim=trim)
    # These steps aim at a posterior mean, not at the mode.
    return Method(steps, tolerance=0.5 * dimension**0.5, extra_evaluations=200 * draws, can_widen=False)
