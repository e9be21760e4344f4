"""Regression on a forward map, plain and calmed."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc
from theorycheck.errors import InputError
from theorycheck.models.densities import remainder_by_differences
from theorycheck.models.inverse.problems import PROBLEMS, inverse_problem
from theorycheck.models.nonlinear.calmed import Calmed
from theorycheck.models.nonlinear.network import Network, input_grid, teacher
from theorycheck.models.nonlinear.regression import NonlinearRegression
from theorycheck.models.protocols import Replicates, Truth

MAPS = [*PROBLEMS, "network"]


def build(name, n, calming=None):
    if name == "network":
        forward, parameter = Network(input_grid(5), teacher(2)), teacher(2).ravel()
    else:
        pytest.importorskip("skfem")
        forward, parameter = inverse_problem(name, 4, mesh=5, frequency=3), np.array([1.0, 0.3, -0.2, 0.25])
    plain = NonlinearRegression(forward, n)
    if calming is None:
        return plain, Truth(parameter)
    return Calmed(plain, calming), Calmed(plain, calming).extended(Truth(parameter))


@pytest.mark.parametrize("calming", [None, 2.0])
@pytest.mark.parametrize("name", MAPS)
def test_derivatives_and_remainders_match_differences_of_values(name, calming):
    (model, truth), rng = build(name, 100, calming), np.random.default_rng(0)
    data = model.simulate(truth, 3, rng=rng)
    density, steps = model.log_likelihood(data[0]), 0.1 * rng.standard_normal((4, model.dimension))
    point, tiny = truth.parameter + steps[3], 1e-5 * np.eye(model.dimension)

    def differences(function):
        return pytest.approx((function(point + tiny) - function(point - tiny)) / 2e-5, abs=1e-6, rel=1e-6)

    assert density.gradient(point) == differences(density)
    assert -density.information(point) == differences(density.gradient)
    assert density.remainder(point)(steps) == pytest.approx(remainder_by_differences(density, point)(steps), abs=1e-10)

    batched, singly, points = model.replicates(data), Replicates(model, data), point + steps[:2]
    assert batched.gradient(point) == pytest.approx(singly.gradient(point))
    assert batched.gradient(points, np.array([2, 0])) == pytest.approx(singly.gradient(points, np.array([2, 0])))
    assert batched.tangent_gap(point)(steps[:2]) == pytest.approx(singly.tangent_gap(point)(steps[:2]))


@pytest.mark.parametrize("calming", [None, 2.0])
@pytest.mark.parametrize("name", MAPS)
def test_the_remainder_stays_cubic_far_below_the_rounding_of_values(name, calming):
    model, truth = build(name, 1, calming)
    direction, scaled = np.random.default_rng(0).standard_normal((1, model.dimension)), []
    remainder = model.expected_log_likelihood(truth).remainder(truth.parameter)
    for length in 1e-4, 1e-8:
        forward, backward = remainder(length * direction)[:, 0]
        scaled.append((forward - backward) / length**3)
    assert scaled[1] == pytest.approx(scaled[0], rel=1e-3, abs=0)


def test_the_likelihood_is_the_normal_density():
    model, truth = build("network", 50)
    data = model.simulate(truth, 1, rng=0)[0]
    expected = stats.norm.logpdf(data, model.forward(truth.parameter), 50**-0.5).sum()
    assert model.log_likelihood(data)(truth.parameter) == pytest.approx(expected)


@pytest.mark.parametrize("calming", [None, 2.0])
def test_the_score_has_the_stated_mean_and_variance_away_from_the_truth(calming):
    model, truth = build("network", 50, calming)
    truth, point, count = Truth(truth.parameter, overdispersion=2.0), truth.parameter + 0.3, 20_000
    scores = model.replicates(model.simulate(truth, count, rng=0)).gradient(point)
    scores -= model.expected_log_likelihood(truth).gradient(point)
    variance = model.score_law(truth, point).variance
    assert np.linalg.norm(scores.T @ scores / count - variance) < 0.05 * np.linalg.norm(variance)


@pytest.mark.parametrize("name", MAPS)
def test_integrating_g_out_gives_the_plain_model_with_both_variances(name):
    n, calming = 1200, 3.0  # so σ² + 1/λ = 1/900
    (calmed, truth), (plain, plain_truth) = build(name, n, calming), build(name, 900)
    data, p = calmed.simulate(truth, 1, rng=0)[0], plain.dimension
    density, m = calmed.log_likelihood(data), calmed.dimension - p
    for f in plain_truth.parameter + 0.2 * np.random.default_rng(1).standard_normal((3, p)):
        # The integrand is a product over the coordinates of g, so each takes its own trapezoidal rule.
        centre, offsets = (
            np.concatenate([f, (data + calming * plain.forward(f)) / (1 + calming)]),
            np.arange(-9, 9, 0.6),
        )
        points = centre + offsets[:, None, None] / 70 * np.eye(p + m)[p:]
        integral = density(centre) + special.logsumexp(density(points) - density(centre), axis=0, b=0.6 / 70).sum()
        assert integral == pytest.approx(plain.log_likelihood(data)(f), abs=1e-8)


@pytest.mark.parametrize("name", MAPS)
def test_from_a_cold_start_the_calmed_fit_has_the_plain_fits_mode_and_covariance(name):
    (calmed, truth), (plain, _) = build(name, 2 * 10**8, 1.0), build(name, 10**8)
    data, p = calmed.simulate(truth, 1, rng=0)[0], plain.dimension
    joint = tc.fit(calmed, data, tc.GaussianPrior(precision=np.arange(calmed.dimension) < p))
    marginal = tc.fit(plain, data, tc.GaussianPrior(precision=1.0))
    assert np.linalg.norm(marginal.metric.whiten(joint.mode[:p] - marginal.mode)) < 1e-6
    assert np.linalg.inv(joint.precision)[:p, :p] @ marginal.precision == pytest.approx(np.eye(p), abs=1e-6)
    assert np.linalg.norm(marginal.metric.whiten(truth.parameter[:p] - marginal.mode)) < 6


@pytest.mark.parametrize("calming", [None, 2.0])
def test_outside_the_domain_the_likelihood_vanishes(calming):
    model, truth = build("darcy", 100, calming)
    density, far = model.expected_log_likelihood(truth), 50 * np.eye(model.dimension)[:1]
    assert density(far) == -np.inf
    assert np.isnan(density.gradient(far)).all()
    assert (density.remainder(truth.parameter)(far) == -np.inf).all()


def test_bad_input_names_its_cause():
    (plain, truth), (calmed, calmed_truth) = build("network", 100), build("network", 100, 1.0)
    for message, call in {
        "there are 25 measurements": lambda: plain.log_likelihood(np.zeros(3)),
        "sample_size is 0": lambda: NonlinearRegression(plain.forward, 0),
        "calming is -1": lambda: Calmed(plain, -1),
        "no tail_degrees": lambda: plain.simulate(Truth(truth.parameter, tail_degrees=5), 1),
        "must have g = A": lambda: calmed.check_truth(Truth(calmed_truth.parameter + 0.1)),
        "a row of 4 for each unit": lambda: Network(input_grid(3), np.zeros((2, 3))),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_loading_the_experiments_does_not_import_scikit_fem():
    code = "import sys, theorycheck as tc; tc.load_experiment('darcy'); sys.exit('skfem' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
