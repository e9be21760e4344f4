"""Each claim holds where it should, and turns when a fault is planted."""

from dataclasses import replace

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.claims import optimizer_output
from theorycheck.claims.gaussian_all_sets import GaussianAllSets
from theorycheck.claims.sample import Sample
from theorycheck.models.glm import GLM
from theorycheck.optimizers.weights import weighted_step
from theorycheck.stats.rates import PowerBound
from theorycheck.study.blocks import Block

SLOPES = {"fisher": -1, "wilks": -0.5, "gaussian-all-sets": -0.5, "gaussian-symmetric-sets": -1, "posterior-mean": -0.5}


@pytest.fixture(scope="module")
def base():
    return tc.load_experiment("poisson").replace(
        n=[2**20, 2**26, 2**32], p=[8, 16], rows=256, replicates=512, block_size=64
    )


def finding(experiment, claim, **changes):
    return tc.run(experiment.replace(claims=[claim], **changes), jobs=1).findings(claim)[experiment.name]


@pytest.mark.parametrize("model", [{}, {"family": "binomial", "design": "gaussian", "truth": [1.0], "rows": 1024}])
def test_the_theorems_hold_with_the_leading_terms_slopes(base, model):
    verdicts = tc.run(base.replace(**model), jobs=1).verdicts.set_index("claim")
    assert set(verdicts.verdict) == {"holds"}
    assert set(verdicts.premises) == {"met"}
    for claim, slope in SLOPES.items():
        assert verdicts.n_estimate[claim] == pytest.approx(slope, abs=0.05)


def test_without_skew_the_rates_double(base):
    changes = {"family": "binomial", "n": [2**12, 2**16, 2**20]}
    for claim in ("fisher", "wilks", "gaussian-all-sets"):
        found = finding(base, claim, **changes)
        assert found.exponents["n"].value == pytest.approx(2 * SLOPES[claim], abs=0.05)
        assert found.sharpness.startswith("loose in n")


@pytest.mark.parametrize("claim", ["pmle-concentration", "fisher", "wilks", "wilks-local"])
def test_a_five_percent_error_in_the_precision_is_a_violation(base, monkeypatch, claim):
    true_target = Block.target
    monkeypatch.setattr(
        Block, "target", lambda *args: replace(fit := true_target(*args), precision=1.05 * fit.precision)
    )
    assert finding(base, claim).verdict == "violated"


@pytest.mark.parametrize("claim", ["gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean"])
def test_a_misplaced_mode_is_a_violation(base, monkeypatch, claim):
    true_posterior = Sample.posterior
    monkeypatch.setattr(
        Sample, "posterior", lambda *args: replace(fit := true_posterior(*args), mode=fit.mode + fit.metric.axes[0] / 2)
    )
    assert finding(base, claim).verdict == "violated"


def test_the_symmetric_rate_is_violated_on_all_sets(base, monkeypatch):
    monkeypatch.setattr(GaussianAllSets, "bound", PowerBound(3, 1))
    assert finding(base, "gaussian-all-sets").verdict == "violated"


def test_variance_that_the_bound_does_not_know_of_violates_it(base, monkeypatch):
    true_simulate = GLM.simulate
    monkeypatch.setattr(
        GLM,
        "simulate",
        lambda model, truth, *args, **kw: true_simulate(model, replace(truth, overdispersion=3), *args, **kw),
    )
    assert finding(base, "score-deviation").verdict == "violated"


def test_contraction_fails_in_the_norm_with_the_prior(base):
    changes = {"design": "cosine", "n": [1024], "p": [256], "prior": {"kind": "smoothness", "smoothness": 1.5}}
    assert finding(base, "posterior-contraction", **changes).verdict == "holds"
    control = {"posterior-contraction": {"norm": "D_G"}}
    assert finding(base, "posterior-contraction", options=control, **changes).verdict == "violated"


def test_the_worst_direction_outgrows_the_rate_on_poisson_groups(base):
    found = finding(base, "wilks-local", design="groups", rows=None, p=[16, 64])
    assert (found.verdict, found.premises) == ("violated", "τ√n grows as p_G^0.50")


def test_with_few_distinct_rows_even_the_mean_fisher_remainder_outgrows_it(base):
    changes = {"design": "correlated", "correlation": 0.5, "rows": 512, "truth": [0.3, -0.2], "p": [16, 32, 64]}
    found = finding(base, "fisher", **changes)
    assert found.verdict == "violated"
    assert "τ√n grows as p_G^" in found.premises


def test_failed_fits_are_kept_counted_and_forbid_a_verdict(base):
    sparse = base.replace(design="groups", rows=None, n=[8, 4096], p=[4], prior={"kind": "flat"})
    study = tc.run(sparse, jobs=1)
    table, verdicts = study.table("fisher"), study.verdicts.set_index("claim")
    failed = table[table.status != "ok"]
    assert len(table) == 2 * 512
    assert len(failed) / 512 == pytest.approx(1 - (1 - np.exp(-2)) ** 4, abs=0.08)
    assert failed.status.str.contains("no finite maximum").all()
    assert (verdicts.verdict["fisher"], verdicts.failures["fisher"]) == ("inconclusive", len(failed))
    assert "(L0) in D_G failed in 1 of 2 cells" in verdicts.premises["fisher"]
    assert verdicts.failures["score-deviation"] == 0


@pytest.fixture(scope="module")
def optimizer():
    return tc.load_experiment("optimizer").replace(n=[1000, 30_000], replicates=64)


OPTIONS = {"draws": [64, 2048], "redraws": 30}


def test_the_optimizers_squared_error_is_one_over_m(optimizer):
    found = finding(optimizer, "optimizer-output", options={"optimizer-output": OPTIONS})
    errors = found.points[found.points.statistic == "squared error"]
    assert found.verdict == "holds"
    np.testing.assert_allclose(errors.value * errors.M, 1, atol=0.2)  # nearly equal weights average M draws


def test_a_schedule_that_stalls_is_a_violation(optimizer):
    options = {"optimizer-output": {**OPTIONS, "redraws": 0, "scale": 0.05, "shrink": 0.1}}
    assert finding(optimizer, "optimizer-output", options=options).verdict == "violated"


def test_an_error_that_stops_falling_with_m_is_a_violation(optimizer, monkeypatch):
    def capped_step(function, mean, sd, draws, rng):
        return weighted_step(function, mean, sd, min(draws, 1000), rng)

    monkeypatch.setattr(optimizer_output, "weighted_step", capped_step)
    assert finding(optimizer, "optimizer-output", options={"optimizer-output": OPTIONS}).verdict == "violated"
