import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import theorycheck as tc
from theorycheck.errors import InputError
from theorycheck.reporting.figures.convergence import plot_convergence


def test_distances_are_in_posterior_sds(logistic):
    problem = logistic(4, stretch=10)
    result = tc.maximize(problem, problem.start, rng=0)
    evaluations, distances = plot_convergence(result).lines[0].get_data()
    assert list(evaluations[:3]) == [1, *(step.evaluations for step in result.history[:2])]
    points = problem.start, result.history[0].mean, result.history[1].mean
    np.testing.assert_allclose(distances[:3], [problem.mode_error(point) for point in points], rtol=0.01)


def test_a_failed_run_is_drawn_on_the_callers_axes_in_the_callers_style(logistic, tmp_path):
    problem, ax = logistic(4), Figure().add_subplot()
    with mpl.rc_context({"lines.linewidth": 7}):
        assert plot_convergence(tc.maximize(problem, problem.start, max_evaluations=20, rng=0), ax=ax) is ax
    ax.figure.savefig(tmp_path / "plot.svg")
    assert ax.lines[0].get_linewidth() == 7
    assert "sds" not in ax.get_ylabel()
    assert ax.get_legend().get_title().get_text() == "status: budget"


def test_a_run_without_steps_is_refused_with_its_reason():
    with pytest.raises(InputError, match="not finite at x0"):
        plot_convergence(tc.maximize(lambda x: np.nan, [0]))
