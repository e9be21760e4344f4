import numpy as np
import pytest
from scipy import integrate, special

import theorycheck as tc
from theorycheck.arrays import unit_rows
from theorycheck.inference.tails.mass import Mass, Side
from theorycheck.inference.tails.rays import Cones, Rays
from theorycheck.inference.tails.tempering import log_mean_exp


def poisson_groups(groups, count, radius, width=0.04):
    """The fit and its exact log ρ: the groups are independent, so the law of ‖Du‖² is a convolution."""
    fit = tc.fit(tc.GLM(np.eye(groups), "poisson", repeats=count), np.full(groups, count), tc.GaussianPrior(1))
    bins = round(radius**2 / width - groups / 2)
    fine = np.linspace(0, 2 * radius / np.sqrt(count), 400_001)
    density = sum(np.exp(count * (v - np.expm1(v)) - v**2 / 2) for v in (fine, -fine))
    beyond = -integrate.cumulative_trapezoid(density[::-1], fine[::-1], initial=0)[::-1]
    survival = np.interp(np.sqrt(width * np.arange(bins + 1) / count), fine, beyond) / beyond[0]
    masses, tail = np.eye(1, bins)[0], 0.0
    for _ in range(groups):
        tail += masses @ survival[:0:-1]
        masses = np.convolve(masses, -np.diff(survival))[:bins]  # an FFT would round the far bins away
    return fit, special.logit(tail)


@pytest.mark.parametrize(("groups", "count", "radius"), [(50, 20, 16), (40, 8, 11)])
def test_a_tail_in_dozens_of_cones_is_not_too_low_and_its_error_covers_the_truth(groups, count, radius):
    fit, exact = poisson_groups(groups, count, radius)
    estimates = [tc.log_tail_ratio(fit, radius, rng=seed) for seed in range(20)]
    assert np.mean([each.value for each in estimates]) == pytest.approx(exact, abs=0.12)
    assert np.mean([each.low < exact < each.high for each in estimates]) >= 0.8
    assert np.median([each.stderr for each in estimates]) < 0.2


def some_rays(rng, dimension=5):
    axes = unit_rows(rng.standard_normal((2, dimension)))
    cones = Cones(axes=axes, means=np.array([0.0, 1.0]), sds=np.array([0.3, 0.6]), shares=np.array([0.2, 0.4]))
    return Rays(rng.uniform(0.3, 1, dimension), cones)


def test_rays_weighted_by_their_stated_density_are_uniform():
    rng = np.random.default_rng(0)
    rays, log_density, _ = some_rays(rng).from_noise(rng.standard_normal((200_000, 6)), rng.random(200_000))
    np.testing.assert_allclose(rays.T * np.exp(-log_density) @ rays / len(rays), np.eye(5) / 5, atol=0.003)


@pytest.mark.parametrize("outside", [True, False])
def test_the_slopes_that_guide_the_moves_are_those_of_the_weights(outside):
    rng, (fit, _) = np.random.default_rng(1), poisson_groups(5, 3, 9)
    side = Side(fit=fit, radius=9.0, shares=rng.uniform(0.5, 1, 5), axes=np.eye(5), outside=outside)
    side.__dict__["log_ratio"] = lambda points: fit.log_ratio(points) - [[0], [1e9]]  # one image, so they are exact
    mass, noise, labels = Mass(side, some_rays(rng)), rng.standard_normal((40, 7)), rng.random(40)
    step = 1e-6 * rng.standard_normal(noise.shape)
    rises = (mass.values(noise + step, labels) - mass.values(noise - step, labels)) / 2
    np.testing.assert_allclose(np.sum(mass.with_slopes(noise, labels)[1] * step, axis=1), rises, rtol=1e-3, atol=1e-9)


class Tilt:
    """f(g) = a Σ g_j, whose log E exp f is a² dimension/2."""

    dimension = 25

    def __init__(self, slope):
        self.slope = slope

    def values(self, noise, labels):
        return self.slope * noise.sum(axis=1)

    def with_slopes(self, noise, labels):
        return self.values(noise, labels), np.full(noise.shape, self.slope)


@pytest.mark.parametrize("slope", [0.0, 0.1, 1.0, 2.0])
def test_tempering_finds_a_lognormal_mean_far_beyond_plain_sampling(slope):
    estimate = log_mean_exp(Tilt(slope), 4000, np.random.default_rng(0))
    assert abs(estimate.value - 12.5 * slope**2) < 4 * estimate.stderr < 2


def test_weights_that_no_tempering_evens_out_give_no_estimate():
    assert np.isnan(log_mean_exp(Tilt(100.0), 100, np.random.default_rng(0)).value)
