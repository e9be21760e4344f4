"""A planted fault turns the verdict."""

from dataclasses import replace

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.inference.distance.leading import LeadingTerms
from theorycheck.inference.fit.estimators import NewtonEstimator
from theorycheck.models.glm.model import GLM
from theorycheck.optimizers.weights import weighted_step
from theorycheck.testing import assert_claim
from theorycheck.theories.bayes.claims.optimizer import output as optimizer_output
from theorycheck.theories.bayes.simulator import DataSets
from theorycheck.theories.zeroth_order import random_search, reinforce_dimension, reinforce_variance

OF_THE_ESTIMATE = ["pmle-concentration", "fisher", "wilks", "wilks-local", "exact-inequalities"]
OF_THE_ESTIMATE += ["fisher-theorem", "wilks-theorem"]
OF_THE_POSTERIOR = ["gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean", "dimension-law", "skew-modal"]
OF_THE_POSTERIOR += ["gaussian-theorem", "predicted-error"]


@pytest.fixture(scope="module")
def base():
    return tc.load_experiment("poisson").replace(n=[2**20, 2**26, 2**32], p=[8, 16], rows=256, replicates=128)


def wrap(monkeypatch, owner, name, change):
    """Pass what `owner.name` returns through `change`."""
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: change(original(*args, **options)))


def assert_violated(experiment, *claims, **changes):
    assert_claim(experiment.replace(claims=claims, **changes), verdict="violated")


def test_a_five_percent_error_in_the_precision(base, monkeypatch):
    wrap(
        monkeypatch,
        DataSets,
        "sample",
        lambda s: replace(s, target=replace(s.target, precision=1.05 * s.target.precision)),
    )
    wrap(monkeypatch, NewtonEstimator, "posterior", lambda fit: replace(fit, precision=1.05 * fit.precision))
    assert_violated(base, *OF_THE_ESTIMATE, "gaussian-all-sets", "gaussian-symmetric-sets", "leading-terms")


def test_a_mode_moved_by_half_a_standard_deviation(base, monkeypatch):
    modes = NewtonEstimator.modes.fget
    monkeypatch.setattr(NewtonEstimator, "modes", property(lambda self: modes(self) + self.target.metric.axes[0] / 2))
    wrap(monkeypatch, NewtonEstimator, "posterior", lambda fit: replace(fit, mode=fit.mode + fit.metric.axes[0] / 2))
    assert_violated(base, *OF_THE_ESTIMATE, *OF_THE_POSTERIOR)


def test_a_prior_a_fifth_as_strong_as_the_data_left_out_of_the_precision(base, monkeypatch):
    strong = base.replace(
        prior={"kind": "ridge", "precision": 0.2, "growth": 1}, claims=["fisher", "wilks", "gaussian-all-sets"]
    )
    assert_claim(strong.replace(replicates=512))
    wrap(
        monkeypatch, DataSets, "sample", lambda s: replace(s, target=replace(s.target, precision=s.target.information))
    )
    wrap(monkeypatch, NewtonEstimator, "posterior", lambda fit: replace(fit, precision=fit.information))
    assert_claim(strong, verdict="violated")


def test_the_symmetric_rate_claimed_for_all_sets(base):
    assert_violated(base, tc.load_claim("gaussian-all-sets").replace(formula="p_G**3 / n"))


def test_a_law_sharper_than_the_square(base):
    sharper = tc.load_claim("dimension-law").replace(formula=["sqrt(p_G / n)", "p_G**2 / n"], where="p_G <= n")
    assert_violated(base, sharper)


def test_variance_that_the_bound_does_not_know_of(base, monkeypatch):
    simulate = GLM.simulate
    monkeypatch.setattr(
        GLM,
        "simulate",
        lambda model, truth, *args, **kw: simulate(model, replace(truth, overdispersion=3), *args, **kw),
    )
    assert_violated(base, "score-deviation")


def test_a_third_derivative_that_is_off_by_a_fifth(base, monkeypatch):
    wrap(monkeypatch, LeadingTerms, "contraction", lambda terms: 1.2 * terms)
    assert_violated(base, "leading-terms", "skew-modal")
    assert_claim("near-conjugacy", verdict="violated")


def test_the_rate_of_another_smoothness():
    assert_violated(
        tc.load_experiment("estimation-rate"), "estimation-rate", options={"estimation-rate": {"smoothness": 3}}
    )


def test_an_error_that_does_not_fall_below_the_critical_dimension(monkeypatch):
    wrap(monkeypatch, NewtonEstimator, "posterior", lambda fit: replace(fit, precision=1.2 * fit.precision))
    assert_violated(tc.load_experiment("critical-dimension"), "critical-dimension", c=[0.25], draws=1000, replicates=64)


def test_a_remainder_where_a_quadratic_has_none(monkeypatch):
    wrap(monkeypatch, NewtonEstimator, "posterior", lambda fit: replace(fit, precision=1.000001 * fit.precision))
    assert_violated(tc.load_experiment("gaussian"), "gaussian-all-sets", "gaussian-symmetric-sets", "dimension-free")


def test_an_optimizer_that_stalls():
    options = {"optimizer-output": {"draws": [64, 2048], "redraws": 0, "scale": 0.05, "shrink": 0.1}}
    finding = assert_claim(tc.load_experiment("optimizer").replace(options=options), verdict="violated")[
        "optimizer-output"
    ]
    assert finding.details["runs that stalled"] != "0"


def test_an_optimizer_whose_error_stops_falling_with_m(monkeypatch):
    monkeypatch.setattr(
        optimizer_output,
        "weighted_step",
        lambda f, mean, sd, draws, rng: weighted_step(f, mean, sd, min(draws, 500), rng),
    )
    assert_violated(
        tc.load_experiment("optimizer"),
        "optimizer-output",
        n=[1000],
        options={"optimizer-output": {"draws": [64, 2048]}},
    )


def test_a_search_whose_step_shrinks_too_fast_with_p(monkeypatch):
    monkeypatch.setattr(random_search, "safe_step_size", lambda p, curvature: 1 / (p + 4) ** 1.6)
    assert_violated(tc.load_experiment("random-search"), "random-search", p=[4, 16])


def test_gradient_estimators_with_the_wrong_variance(monkeypatch):
    wrap(monkeypatch, reinforce_variance, "best_baseline", lambda baseline: baseline - 2)
    assert_claim("reinforce-variance", verdict="violated")
    wrap(monkeypatch, reinforce_dimension, "per_coordinate", lambda estimates: 1.1 * estimates)
    assert_violated(tc.load_experiment("reinforce-dimension"), "reinforce-dimension", p=[2, 8])


def test_failed_fits_are_kept_counted_and_forbid_a_verdict(base):
    study = tc.run(base.replace(design="groups", rows=None, n=[8, 4096], p=[4], prior={"kind": "flat"}), jobs=1)
    table, verdicts = study.table("fisher"), study.verdicts.set_index("claim")
    failed = table[table.status != "ok"]
    assert len(table) == 2 * 128
    assert len(failed) / 128 == pytest.approx(1 - (1 - np.exp(-2)) ** 4, abs=0.15)
    assert failed.status.str.contains("no finite maximum").all()
    assert (verdicts.verdict["fisher"], verdicts.failures["fisher"]) == ("inconclusive", len(failed))
    assert verdicts.sharpness["fisher"] == "unresolved in n"
    assert "(L0) in D_G failed in 1 of 2 cells" in verdicts.premises["fisher"]
    assert verdicts.failures["score-deviation"] == 0


def test_a_remainder_lost_in_rounding_is_not_called_exact(base):
    study = tc.run(base.replace(n=[2**48, 2**50], claims=["fisher", "wilks"]), jobs=1)
    assert set(study.verdicts.verdict) == {"inconclusive"}
