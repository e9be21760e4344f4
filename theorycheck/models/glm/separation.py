"""Whether a GLM's likelihood rises for ever along some direction."""

import numpy as np
from scipy import sparse
lazy from scipy.optimize import linprog

from theorycheck.arrays import Array


def separating_direction(design: Array, sides: Array) -> Array | None:
    """A direction that moves some row's predictor, and each row's only towards its side; None if there is none.

    A row's side is +1 if its response is the largest possible, -1 if the smallest, and otherwise 0: it must stay put.
    """
    if not sides.any():
        return None
    rows = sparse.csr_array(design)
    column_sizes = abs(rows).max(axis=0).toarray().ravel()
    rows = rows @ sparse.diags_array(1 / column_sizes)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    rows = sparse.diags_array(np.where(sides < 0, -1.0, 1.0) / np.where(lengths > 0, lengths, 1.0)) @ rows
    outward, fixed = rows[sides != 0], rows[sides == 0]
    programme = linprog(
        -outward.sum(axis=0), A_ub=-outward, b_ub=np.zeros(outward.shape[0]), A_eq=fixed, b_eq=np.zeros(fixed.shape[0]),
        bounds=(-1, 1),
    )  # fmt: skip
    return programme.x / column_sizes if programme.success and -programme.fun > 1e-6 else None
