"""What the claims measure, against formulas that share no code with them."""

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.study.blocks import Block


@pytest.fixture(scope="module")
def groups(small):
    """Poisson groups under a flat prior, where the pMLE is log(y/m)."""
    experiment = small.replace(design="groups", rows=None, truth=0.0, prior={"kind": "flat"})
    sample = Block(experiment, seed=0, n=800, p=2, index=0, replicates=16, draws=400).sample()
    return experiment, sample, sample.replicates.data, 400


def test_fisher_and_wilks_remainders_in_closed_form(groups):
    experiment, sample, y, m = groups
    score = (y - m) / np.sqrt(m)
    fisher, wilks = (experiment.claim(claim).measure(sample) for claim in ("fisher", "wilks"))
    np.testing.assert_allclose(fisher["scale"], np.sum(score**2, axis=1))
    np.testing.assert_allclose(
        fisher["remainder"], np.sum((np.sqrt(m) * np.log(y / m) - score) ** 2, axis=1), rtol=1e-5
    )
    np.testing.assert_allclose(
        wilks["remainder"], np.sum(2 * (y * np.log(y / m) - y + m) - score**2, axis=1), atol=1e-10
    )


def test_the_local_wilks_search_is_near_the_worst_point_on_a_fine_circle(groups):
    experiment, sample, y, m = groups
    angles = np.linspace(0, 2 * np.pi, 2000)
    steps = np.sqrt(2 / m) * np.column_stack([np.cos(angles), np.sin(angles)])
    worst = np.abs(2 * y[:8] @ (np.expm1(steps) - steps).T - 2).max(axis=1)
    found = experiment.claim("wilks-local").measure(sample)["remainder"]
    assert (found <= worst * (1 + 1e-5)).all()
    assert found.mean() > 0.95 * worst.mean()


def test_the_excess_includes_a_prior_that_is_off_centre(small):
    experiment = small.replace(family="binomial", prior={"kind": "ridge", "precision": 50, "mean": 0.4})
    sample = Block(experiment, seed=0, n=1024, p=4, index=0, replicates=5, draws=400).sample()
    gain = sample.replicates(sample.fits.modes) - sample.replicates(sample.target.mode)
    cost = 25 * (np.sum((sample.fits.modes - 0.4) ** 2, axis=1) - np.sum((sample.target.mode - 0.4) ** 2))
    np.testing.assert_allclose(sample.excess(sample.whitened_error), 2 * (gain - cost))


def test_in_the_gaussian_model_every_remainder_is_rounding_error():
    study = tc.run("gaussian", jobs=1)
    verdicts = study.verdicts.set_index("claim")
    rates = ["fisher", "wilks", "wilks-local", "gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean"]
    assert set(verdicts.verdict) == {"holds"}
    assert set(verdicts.sharpness[rates]) == {"exact"}
    assert study.table("wilks").remainder.abs().max() < 1e-10
    assert study.table("gaussian-all-sets").tv.max() < 1e-11
