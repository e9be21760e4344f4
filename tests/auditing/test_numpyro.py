"""NumPyro models whose posteriors are known in closed form or by quadrature."""

import json

import numpy as np
import pytest
from scipy import stats

import theorycheck as tc

jax = pytest.importorskip("jax")
numpyro = pytest.importorskip("numpyro")
jnp, dist, sample = jax.numpy, numpyro.distributions, numpyro.sample

TAILS = [0.025, 0.975]
EFFECTS, ERRORS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def assert_ends(audit, name, ends, sd):
    assert audit.laplace.reliable
    assert audit.coefficients.loc[name, ["corrected_low", "corrected_high"]].tolist() == pytest.approx(
        ends, abs=sd / 10
    )


def assert_ends_on_grid(audit, name, grid, log_density):
    mass = np.exp(log_density - log_density.max())
    sd = np.sqrt(np.cov(grid, aweights=mass))
    assert_ends(audit, name, np.interp(TAILS, np.cumsum(mass) / mass.sum(), grid), sd)


def conjugate(counts, *, votes):
    rate = sample("rate", dist.Gamma(2, 1))
    sample("counts", dist.Poisson(rate), obs=counts)
    sample("votes", dist.Multinomial(20, sample("shares", dist.Dirichlet(np.ones(3)))), obs=votes)
    numpyro.deterministic("wait", 1 / rate)
    numpyro.deterministic("table", jnp.array([[rate, 7.0], [jnp.log(rate - 3), 0.0]]))


@pytest.fixture(scope="module")
def conjugate_audit():
    return tc.audit(tc.from_numpyro(conjugate, np.array([3, 5, 6]), votes=np.array([2, 6, 12])), rng=0)


def test_constrained_and_deterministic_sites_have_their_exact_posteriors(conjugate_audit):
    laws = {"rate": stats.gamma(16, scale=1 / 4), "wait": stats.invgamma(16, scale=4)}
    laws |= {f"shares[{index}]": stats.beta(count, 23 - count) for index, count in enumerate([3, 7, 13])}
    for name, law in laws.items():
        assert_ends(conjugate_audit, name, law.ppf(TAILS), law.std())
    rate = conjugate_audit.coefficients.loc["rate"]  # in its logarithm the mode is log 4, and the sd 1/4
    assert [rate.gaussian_low, rate.gaussian_high] == pytest.approx(4 * np.exp(stats.norm.ppf(TAILS) / 4), rel=1e-5)


def test_constant_and_undefined_entries_are_shown_as_such(conjugate_audit, tmp_path):
    plain = json.loads(json.dumps(conjugate_audit.to_dict(), allow_nan=False))["intervals"]
    assert (plain["table[0, 1]"]["corrected_low"], plain["table[0, 1]"]["sd"]) == (7, 0)
    assert plain["table[1, 0]"]["corrected_low"] is None
    tc.write_audit(conjugate_audit, tmp_path)
    assert "table[1, 0]" in (tmp_path / "audit.html").read_text(encoding="utf-8")


def test_draws_keep_their_constraints_and_shapes(conjugate_audit):
    draws = conjugate_audit.draws(rng=0)
    assert draws.filter(like="shares").sum(axis=1).to_numpy() == pytest.approx(1)
    assert stats.kstest(draws.rate, stats.gamma(16, scale=1 / 4).cdf).statistic < 0.03
    pytest.importorskip("arviz_base")
    posterior = conjugate_audit.to_arviz(50, rng=0).posterior
    assert posterior["table"].shape == (1, 50, 2, 2)
    assert np.array_equal(posterior["table"][..., 0, 0], posterior["rate"])


def test_precision_is_double_and_the_setting_is_untouched():
    times = 1.7e9 + np.array([0.25, 0.5, 0.75, 1.5])

    def model():
        sample("times", dist.Normal(sample("start", dist.Normal(0, 1e12)), 0.5), obs=times)

    before = jnp.ones(1).dtype
    fit = tc.from_numpyro(model)
    assert (fit.mode[0] - 1.7e9, fit.precision[0, 0]) == pytest.approx((0.75, 16), abs=1e-3)
    assert jnp.ones(1).dtype == before


def test_a_series_in_a_scan_with_single_precision_data_is_gaussian():
    from numpyro.contrib.control_flow import scan

    def model(y):
        def step(last, seen):
            level = sample("level", dist.Normal(last, 1))
            sample("y", dist.Normal(level, 1), obs=seen)
            return level, None

        scan(step, 0 * y[0], y)

    fit = tc.from_numpyro(model, jnp.array([1.0, 3.0, 2.0], dtype="float32"))
    assert fit.mode == pytest.approx(np.linalg.solve([[3, -1, 0], [-1, 3, -1], [0, -1, 2]], [1, 3, 2]))
    assert tc.laplace_error(fit, rng=0).tv.value < 1e-6


def test_non_centred_schools_match_quadrature_though_the_gaussian_is_useless():
    def model():
        mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfNormal(10))
        sample("y", dist.Normal(mu + tau * sample("z", dist.Normal().expand([8])), ERRORS), obs=EFFECTS)

    audit, taus = tc.audit(tc.from_numpyro(model), rng=0), np.linspace(0.01, 50, 2500)
    marginal = [stats.multivariate_normal.logpdf(EFFECTS, cov=25 + np.diag(ERRORS**2 + tau**2)) for tau in taus]
    assert_ends_on_grid(audit, "tau", taus, marginal - taus**2 / 200)
    assert audit.laplace.tv.value > 0.5


def test_a_kink_gets_a_variational_gaussian_and_right_intervals():
    fit = tc.from_numpyro(lambda: sample("y", dist.Normal(sample("b", dist.Laplace(0, 0.5)), 1), obs=1.0))
    audit, grid = tc.audit(fit, rng=0), np.linspace(-8, 8, 8001)
    assert_ends_on_grid(audit, "b", grid, -2 * np.abs(grid) - (grid - 1) ** 2 / 2)
    assert any("variational" in sentence for sentence in audit.answer)


def test_a_funnel_is_not_reliable_and_its_draws_warn():
    def model():
        sample("x", dist.Normal(0, jnp.exp(sample("v", dist.Normal(0, 3)) / 2)).expand([9]))

    audit = tc.audit(tc.from_numpyro(model), draws=2000, rng=0)
    assert not audit.laplace.reliable
    with pytest.warns(UserWarning, match="not reliable"):
        audit.draws(10)


def test_the_coordinates_are_in_the_order_of_numpyros_guides():
    from numpyro.infer import autoguide, init_to_value

    def model():
        sample("z", dist.Normal(np.array([1.0, 2.0]), 1))
        sample("a", dist.LogNormal(3, 1))

    guide = autoguide.AutoMultivariateNormal(
        model, init_loc_fn=init_to_value(values={"z": jnp.array([1.0, 2.0]), "a": jnp.exp(3.0)})
    )
    centre = numpyro.handlers.trace(numpyro.handlers.seed(guide, 0)).get_trace()["auto_loc"]["value"]
    fit = tc.from_numpyro(model)
    assert fit.mode == pytest.approx(np.asarray(centre), abs=1e-5)
    by_name = fit.with_gaussian({"a": 3.0, "z": [1, 2]}, {"a": 4.0, "z": [1, 1]})
    assert np.diag(by_name.precision) == pytest.approx([1, 1, 0.25])
    with pytest.raises(tc.InputError, match="must have"):
        fit.with_gaussian({"z": [1, 2]}, np.ones(3))


def subsampled():
    with numpyro.plate("rows", 10, subsample_size=2):
        sample("x", dist.Normal())


@pytest.mark.filterwarnings("ignore:Out-of-support")
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: sample("k", dist.Bernoulli(0.5)), "'k' is discrete"),
        (subsampled, "'rows' takes a subsample"),
        (lambda: sample("y", dist.Normal(), obs=1.0), "0 latent numbers"),
        (lambda: sample("x", dist.Normal().expand([10**6])), "1,000,000 latent numbers"),
        (lambda: sample("y", dist.Normal(sample("a", dist.Normal())), obs=np.nan), "of 'y' is not finite"),
        (lambda: sample("a", dist.ImproperUniform(dist.constraints.real, (), ())), "may be improper"),
        ("model", "must be a NumPyro model"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(tc.InputError, match=message):
        tc.from_numpyro(model)
