"""The course of one run of the optimizer."""

import numpy as np
from matplotlib.axes import Axes

from theorycheck.errors import InputError
from theorycheck.optimizers.result import Result
from theorycheck.reporting.figures.axes import new_axes


def plot_convergence(result: Result, *, ax: Axes | None = None) -> Axes:
    """Plot each step's distance from the final point against the evaluations spent.

    Distances are in posterior sds if the run measured a covariance, and in the units of x if not.

    Parameters
    ----------
    result
        From `maximize`.
    ax
        By default, new Axes.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Examples
    --------
    >>> tc.plot_convergence(tc.maximize(lambda v: -np.cosh(v - 3).sum(), [0.0, 0.0], rng=0)).get_xlabel()
    'evaluations'
    """
    if not result.history:
        raise InputError(f"the run made no step to plot: {result.message}")
    if ax is None:
        ax = new_axes()

    evaluations = np.array([1, *(step.evaluations for step in result.history)])
    offsets = np.array([result.history[0].prior_mean, *(step.mean for step in result.history)]) - result.x
    if result.covariance is not None:
        offsets = np.linalg.solve(np.linalg.cholesky(result.covariance), offsets.T).T
    distances = np.linalg.norm(offsets, axis=1)

    shown = distances > 0  # the final point itself has no place on a log scale
    (line,) = ax.plot(evaluations[shown], distances[shown], marker="o", markersize=3, label="after each step")
    if result.mode_error > 0:
        ax.plot(result.nfev, result.mode_error, "s", color=line.get_color(), label="final point: estimated error")
    ax.set_yscale("log")
    ax.set_xlabel("evaluations")
    ax.set_ylabel("distance from the final point" + (" (posterior sds)" if result.covariance is not None else ""))
    ax.legend(title=f"status: {result.status.name.lower().replace('_', ' ')}")
    return ax
