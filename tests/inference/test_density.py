import numpy as np
import pytest
from scipy import special, stats

import theorycheck as tc

MODEL = tc.GLM([[1, -1], [1, 0], [1, 1], [1, 2]], "poisson")
LIKELIHOOD, PRIOR = MODEL.log_likelihood([2, 3, 9, 14]), tc.GaussianPrior(1.0)
GRADIENT, HESSIAN = {"gradient": LIKELIHOOD.gradient}, {"hessian": lambda point: -LIKELIHOOD.information(point)}


@pytest.mark.parametrize("derivatives", [{}, GRADIENT, HESSIAN, GRADIENT | HESSIAN], ids=lambda given: "+".join(given))
def test_a_callable_gives_the_same_error_as_the_model(derivatives):
    exact, found = tc.fit(MODEL, [2, 3, 9, 14], PRIOR), tc.fit_density(LIKELIHOOD, [0, 0], prior=PRIOR, **derivatives)
    np.testing.assert_allclose(found.mode, exact.mode, atol=1e-6)
    np.testing.assert_allclose(found.precision, exact.precision, rtol=1e-5)
    assert found.effective_dimension == pytest.approx(exact.effective_dimension, rel=1e-5)
    ours, theirs = (tc.laplace_error(fit, draws=2000, rng=0) for fit in (found, exact))
    for name in ("tv", "tv_symmetric", "mean_shift", "log_evidence"):
        assert getattr(ours, name).value == pytest.approx(getattr(theirs, name).value, rel=1e-3)


@pytest.mark.parametrize(
    ("law", "start"),
    [(stats.gamma(4), 1.0), (stats.beta(3, 9), 0.5), (stats.t(4), 3.0), (stats.truncnorm(-0.8, 9), 1.0)],
    ids=["gamma", "beta", "student", "truncated"],
)
def test_domains_and_heavy_tails_match_quadrature(law, start):
    grid = np.linspace(law.ppf(1e-7), law.isf(1e-7), 200_001)
    logs = law.logpdf(grid)
    fast = {
        "gamma": lambda x: 3 * np.log(x) - x,
        "beta": lambda x: 2 * np.log(x) + 8 * np.log1p(-x),
        "t": lambda x: -2.5 * np.log1p(x**2 / 4),
    }
    fit = tc.fit_density(fast.get(law.dist.name, lambda x: np.where(x > -0.8, -(x**2) / 2, -np.inf)), [start])
    gaussian = stats.norm(fit.mode[0], fit.precision.item() ** -0.5)
    audit = tc.audit(fit, rng=0)
    error, row = audit.laplace, audit.coefficients.iloc[0]
    assert error.reliable
    assert (
        abs(error.tv.value - np.maximum(special.softmax(logs) - gaussian.pdf(grid) * np.diff(grid)[0], 0).sum())
        < 4 * error.tv.stderr
    )
    assert abs(error.posterior_mean[0] - law.mean()) < 0.05 * gaussian.std()
    assert abs(row.corrected_high - law.ppf(0.975)) < 4 * row.corrected_high_stderr


@pytest.mark.parametrize(
    ("log_density", "start", "direction"),
    [
        (lambda x: -(x[0] ** 2), [1, 1], r"\[-?0.0, -?1.0\]"),
        (lambda x: x[0] ** 2 - x[1] ** 2, [0, 0], r"\[-?1.0, -?0.0\]"),
    ],
    ids=["ignored coordinate", "saddle"],
)
def test_where_there_is_no_gaussian_the_direction_is_named(log_density, start, direction):
    with pytest.raises(tc.FitError, match=f"no Laplace approximation here.*{direction}"):
        tc.fit_density(log_density, start)


@pytest.mark.parametrize(
    "wrong",
    [
        {"gradient": lambda point: LIKELIHOOD.gradient(point) + 1},
        GRADIENT | {"hessian": LIKELIHOOD.information},
        GRADIENT | {"hessian": lambda point: -1.03 * LIKELIHOOD.information(point)},
    ],
)
def test_wrong_derivatives_are_refused(wrong):
    with pytest.raises(tc.InputError, match="disagree"):
        tc.fit_density(LIKELIHOOD, [0, 0], **wrong)


def test_right_derivatives_of_a_very_skewed_density_are_accepted():
    derivatives = {"gradient": lambda x: 0.02 / x - 1, "hessian": lambda x: -0.02 / x**2}
    assert tc.fit_density(lambda x: 0.02 * np.log(x) - x, [0.03], **derivatives).mode[0] == pytest.approx(0.02)
