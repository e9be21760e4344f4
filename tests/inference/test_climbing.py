import numpy as np
import pytest
from scipy import optimize

import theorycheck as tc
from theorycheck.inference.climbing import climb


def test_every_climb_ends_at_the_top_of_a_curved_valley():
    def terrain(points):
        return -optimize.rosen(points.T), -np.array([optimize.rosen_der(point) for point in points])

    summits = climb(terrain, np.random.default_rng(0).uniform(-2, 2, (8, 3)), 300)
    assert summits.levelled.all()
    assert summits.points == pytest.approx(1, abs=0.01)


def test_a_cliff_is_climbed_in_few_steps_and_a_start_outside_the_domain_stays_there():
    def terrain(points):
        return np.where(points > -9, 5 * points - np.exp(points), -np.inf)[:, 0], 5 - np.exp(points)

    summits = climb(terrain, np.array([[300.0], [-10.0]]), 60)
    assert summits.points[:, 0] == pytest.approx([np.log(5), -10], abs=1e-3)
    assert summits.levelled.tolist() == [True, False]


def test_a_higher_spike_without_mass_is_no_rival():
    fit = tc.fit_density(lambda x: np.logaddexp(-x @ x / 2, 3 - 2 * np.log1p((x - 9) @ (x - 9) / 1e-6)), [0.3, 0.3])
    error = tc.laplace_error(fit, rng=0)
    assert error.reliable
    assert error.tv.value < 1e-3
