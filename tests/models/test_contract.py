"""Every shipped model passes `check_model`, and the check catches each kind of fault."""

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.models.densities import CurvatureBound
from theorycheck.testing import check_model
from theorycheck.theories.bayes.sections.catalogue import SECTIONS

ONE_OF_EACH = {
    (each.model.family, "calmed" in each.name, "last-layer" in each.name): each
    for each in map(tc.load_experiment, reversed(tc.shipped_experiments()))
    if hasattr(each, "model")
}


def test_every_family_has_a_shipped_experiment():
    assert {family for family, *_ in ONE_OF_EACH if ":" not in family} == set(SECTIONS)


@pytest.mark.parametrize("experiment", ONE_OF_EACH.values(), ids=lambda each: each.name)
def test_a_shipped_model_passes(experiment):
    n, p, *_ = experiment.grid_of(next(iter(experiment.profiles))).cells[0].values()
    with experiment.user_code().importable():
        check_model(*experiment.model.build(n, p, np.random.default_rng(0)), replicates=1000)


X = np.column_stack([np.ones(40), np.linspace(-1, 1, 40)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (tc.GLM(X, "gamma", dispersion=0.5, offset=0.1), tc.Truth(np.array([1.0, 0.5]), overdispersion=2)),
        (tc.GLM(X, "binomial", repeats=3), [0.3, -1]),
        (tc.GLM(X * [1, 1e6], "poisson"), None),
        (tc.ParetoTail(X, threshold=7, repeats=2), [2, 1]),
        (tc.Probit(X, offset=-0.5), [0.3, 2]),
        (tc.Probit([[1.0]], repeats=10**7), None),
        (tc.GLM(X, "poisson", repeats=10**10), [0.2, 0.1]),
        (tc.LogDensity(3, 10**12, bins=16), None),
        (tc.Cox(50 + 10 * X[::4, 1:]), [-0.1]),
        (tc.LogDensity(3, 50, bins=16), [1, 0, -0.5]),
        (tc.Cox(np.tile(X[:, 1:], (5, 1)), censoring=0, follow_up=3), [1.0]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_small_models_pass(model, truth, seed):
    check_model(model, truth, replicates=1000, seed=seed)


def outside_positive(model, points):
    return -model.weights / (points @ model.X.T) @ model.X


FAULTS = {
    "gradient disagrees with the values": ("cumulant", lambda right: lambda points: 1.01 * right(points)),
    "information disagrees with": ("information", lambda right: lambda point: right(np.array([1, 0.5]))),
    "must draw from its rng": ("simulate", lambda right: lambda truth, count, rng: right(truth, count, rng=0)),
    "information disagrees": ("information", lambda right: lambda point: 1.01 * right(point)),
    "third derivative disagrees": ("cumulant_derivative", lambda right: lambda v, m: lambda u: -right(v, m)(u)),
    "remainder disagrees": ("remainder", lambda right: lambda point: lambda steps: right(point)(steps)[::-1]),
    "faster than curvature_bound": ("curvature_bound", lambda right: lambda v: CurvatureBound(right(v).rates / 9)),
    "from its stated mean": ("simulate", lambda right: lambda *args, **options: 1.03 * right(*args, **options)),
    "variance is": (
        "simulate",
        lambda right: lambda truth, count, rng: right(tc.Truth(truth.parameter, 1.15), count, rng=rng),
    ),
    "the values at a batch": (
        "cumulant",
        lambda right: lambda points: right(points).sum() * np.ones((2,)[: points.ndim - 1]),
    ),
    "must be NaN outside the domain": (
        "cumulant_gradient",
        lambda right: lambda v: outside_positive(right.__self__, v),
    ),
}


@pytest.mark.parametrize("message", FAULTS)
@pytest.mark.parametrize("repeats", [5, 10**6])
def test_a_planted_fault_is_named(message, repeats):
    model, (method, spoil) = tc.GLM(X, "gamma", repeats=repeats), FAULTS[message]
    setattr(model, method, spoil(getattr(model, method)))
    with pytest.raises(AssertionError, match=message):
        check_model(model, [1, 0.5])


def test_a_truth_outside_the_domain_is_bad_input():
    with pytest.raises(tc.InputError, match="predictor"):
        check_model(tc.GLM(X, "gamma"))
