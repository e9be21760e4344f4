import json
import re
from pathlib import Path

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.inference.derivatives import higher_derivative
from theorycheck.models.glm.probit import ProbitLogLikelihood
from theorycheck.reporting.figures import charts
from theorycheck.testing import assert_claim


@pytest.fixture(scope="module")
def probit(small):
    return small.replace(name="bent", family="probit", truth=[0.5], claims=["fisher", "wilks", "nonlinear-noise"])


def test_the_report_sets_apart_what_is_found_without_condition_e(small, probit, tmp_path, monkeypatch):
    monkeypatch.setattr(charts, "MOST_LINES", 1)
    tc.run([probit, small], jobs=1, out=tmp_path)
    report, records = (tmp_path / "appendix.md").read_text(), json.loads((tmp_path / "verdicts.json").read_text())
    assert {(each["experiment"], each["outside_theorem"]) for each in records["verdicts"]} == {
        ("bent", True),
        ("small", False),
    }
    assert "| bent<br>*outside the theorem* | **holds** |" in report
    assert "| bent | failed | met | met | met | met |  | **holds** |" in report
    assert {each["premise_state"] for each in records["verdicts"] if each["experiment"] == "bent"} == {"failed"}
    assert "bent" in (tmp_path / "figures/models-outside.csv").read_text()


def test_the_noise_is_linear_exactly_where_e_holds(small, probit):
    assert assert_claim(small.replace(claims=["nonlinear-noise"]))["nonlinear-noise"].sharpness == "exact"
    assert assert_claim(probit, "nonlinear-noise")["nonlinear-noise"].exponents["n"].value == pytest.approx(
        -0.5, abs=0.05
    )


def test_a_wrong_expectation_turns_the_verdicts(probit, monkeypatch):
    def too_curved(model, truth):
        successes = model.expected_totals(truth.parameter)
        return ProbitLogLikelihood(model, 1.05 * successes, 1.05 * (model.repeats - successes))

    monkeypatch.setattr(tc.Probit, "expected_log_likelihood", too_curved)
    assert_claim(probit.replace(name="spoilt"), verdict="violated")


def test_the_excess_uses_each_data_sets_own_curvature(probit, sample_of):
    sample = sample_of(probit, n=512, p=4, replicates=5, draws=400)
    fits = map(sample.estimator.posterior, range(5))
    gains = [fit.log_posterior(fit.mode) - fit.log_posterior(sample.target.mode) for fit in fits]
    np.testing.assert_allclose(sample.excess(sample.whitened_error), 2 * np.array(gains), rtol=1e-9)


@pytest.mark.parametrize("order", [3, 4])
def test_differences_of_gradients_stand_in_for_a_derivative(probit, monkeypatch, order, sample_of):
    target = sample_of(probit, n=2**20, p=4, replicates=1, draws=400).target
    steps = target.metric.unwhiten(np.random.default_rng(0).normal(size=(3, 4)) * [[0], [1], [1000]])
    exact = higher_derivative(target, order)(steps)
    monkeypatch.setattr(ProbitLogLikelihood, "derivative", lambda *_: None)
    np.testing.assert_allclose(higher_derivative(target, order)(steps), exact, rtol=1e-3)


def test_no_claim_imports_a_particular_model():
    for path in (Path(tc.__file__).parent / "theories/bayes").glob("c[lo]*/**/*.py"):
        imported = set(re.findall(r"theorycheck\.models\.(\w+)", path.read_text(encoding="utf-8")))
        assert imported <= {"protocols", "densities", "scores", "priors", "designs"}, path


def test_a_failure_of_e_is_seen_on_any_design(probit):
    tiny_local_set = probit.replace(design="cosine", rows=32, truth=0, n=[10**12, 10**14], p=[4], replicates=8)
    assert tc.run(tiny_local_set, jobs=1).outside_theorem == {"bent"}
    for seed in range(8):
        saturated = tc.fit(tc.Probit([[1.0]], repeats=4000), [1500])
        assert tc.audit(saturated, draws=200, replicates=10, rng=seed).conditions.state["(E)"] == "failed"


def test_a_curvature_bound_that_the_search_refutes_proves_nothing(small, monkeypatch):
    monkeypatch.setattr(tc.GLM, "curvature_bound", lambda model, _: tc.CurvatureBound(0.3 * model.X))
    study = tc.run(small.replace(name="boastful", design="groups", rows=None, replicates=8), jobs=1)
    assert "(L0) in D_G undetermined" in study.verdicts.premises[1]


def test_the_optimizer_starts_inside_the_domain():
    changes = {"estimator": "optimizer", "n": [256, 4096], "p": [3], "replicates": 8, "claims": ["fisher"]}
    assert tc.run(tc.load_experiment("lifetimes").replace(**changes), jobs=1).verdicts.failures.item() == 0


def test_a_single_data_sets_own_radius_does_not_survive_a_random_hessian():
    changes = {"claims": ["pmle-concentration"], "n": [1024], "p": [1], "replicates": 640}
    finding = assert_claim(tc.load_experiment("cox").replace(**changes), verdict="violated")["pmle-concentration"]
    assert finding.details["outside r_G"] == "0"
