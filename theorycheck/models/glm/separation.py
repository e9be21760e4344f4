"""Whether a GLM's likelihood rises for ever along some direction."""

import numpy as np

from theorycheck.arrays import Array, unit_rows


def separating_direction(design: Array, sides: Array) -> Array | None:
    """A direction that moves some row's predictor, and each row's only towards its side; None if there is none.

    A row's side is +1 if its response is the largest possible, -1 if the smallest, and otherwise 0: it must stay put.
    """
    from scipy.optimize import linprog  # slow to import, and seldom needed

    if not sides.any():
        return None
    column_sizes = np.abs(design).max(axis=0)
    rows = unit_rows(design / column_sizes)
    outward, fixed = sides[sides != 0, None] * rows[sides != 0], rows[sides == 0]
    programme = linprog(
        -outward.sum(axis=0), A_ub=-outward, b_ub=np.zeros(len(outward)), A_eq=fixed, b_eq=np.zeros(len(fixed)),
        bounds=(-1, 1),
    )  # fmt: skip
    return programme.x / column_sizes if programme.success and -programme.fun > 1e-6 else None
