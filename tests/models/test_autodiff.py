import numpy as np
import pytest

jax = pytest.importorskip("jax")

from theorycheck.models.autodiff.compiled import Compiled  # noqa: E402
from theorycheck.models.autodiff.density import Derivatives, JaxDensity  # noqa: E402

jnp = jax.numpy


@pytest.mark.parametrize("count", [0, 1, 5, 32, 70])
def test_batches_of_any_length_are_in_double_precision_and_the_setting_stays(count):
    weights, points = np.array([1 + 1e-12, 1 / 3]), np.random.default_rng(0).standard_normal((count, 2))
    before = jax.config.jax_enable_x64
    found = Compiled(lambda v, shift: jnp.exp(v) @ weights + shift).at(points, 0.1)
    np.testing.assert_allclose(found, np.exp(points) @ weights + 0.1, rtol=1e-14)
    assert jax.config.jax_enable_x64 == before


def test_the_users_own_traces_in_single_precision_work_before_and_after_ours():
    weights = np.full(3, 1 + 1e-12)

    def function(v):
        return jnp.sum(weights * v)

    before, ours = jax.jit(function), Compiled(function)
    assert before(np.ones(3)) == 3
    assert ours(np.ones(3)) == pytest.approx(3 + 3e-12, abs=1e-14)
    assert jax.jit(jax.grad(function))(np.ones(3)).dtype == np.float32


def test_batches_of_other_lengths_are_not_traced_again():
    traces = []
    double = Compiled(lambda v: traces.append(1) or 2 * v)
    for count in (3, 40, 100):
        double.at(np.ones((count, 2)))
    assert len(traces) == 1


def test_derivatives_agree_with_closed_forms_and_nan_is_outside_the_domain():
    counts, point, steps = np.array([2.0, 5.0]), np.array([0.5, 2.0]), np.array([[1.0, -2.0], [0.3, 0.1]])
    density = JaxDensity(Derivatives(lambda v, y: jnp.sum(y * jnp.log(v) - v)), (counts,))
    np.testing.assert_allclose(density.gradient(point), counts / point - 1)
    np.testing.assert_allclose(density.information(point), np.diag(counts / point**2))
    np.testing.assert_allclose(density.derivative(point, 3)(steps), 2 * counts * steps**2 / point**3)
    np.testing.assert_allclose(density.derivative(point, 4)(steps), -6 * counts * steps**3 / point**4)
    assert density(-point) == -np.inf
    assert np.isnan(density.gradient(-point)).all()
