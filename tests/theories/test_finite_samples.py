"""The theorems apart from their rates, and how verdicts are filed."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

import theorycheck as tc
from theorycheck.optimizers import weights
from theorycheck.theories.bayes.report import finite, overall

CORE = [
    "score-deviation", "pmle-concentration", "fisher", "wilks", "wilks-local", "posterior-contraction",
    "gaussian-all-sets", "gaussian-symmetric-sets", "posterior-mean",
    "fisher-theorem", "wilks-theorem", "gaussian-theorem", "predicted-error",
]  # fmt: skip


@pytest.fixture(scope="module")
def groups():
    return tc.load_experiment("unbalanced-3").replace(p=[4, 8, 16], replicates=64, block_size=8, draws=2000)


def test_an_experiment_on_the_rates_has_every_core_claim():
    for experiment in map(tc.load_experiment, tc.shipped_experiments()):
        is_about_a_model = {"wilks", "gaussian-all-sets"} <= set(experiment.claims) and not experiment.breaks
        if is_about_a_model and experiment.estimator == "newton":
            assert set(CORE) <= set(experiment.claims), experiment.name


def test_the_theorem_survives_where_its_rate_does_not(groups):
    study = tc.run(groups.replace(claims=["gaussian-symmetric-sets", "gaussian-theorem"]), jobs=1)
    assert list(study.verdicts.verdict) == ["violated", "holds"]
    assert list(study.verdicts.premise_state) == ["failed", "met"]
    assert study.verdicts.premises[0].startswith("bounded τ√n failed")
    assert study.tally() == {"met": {"holds": 1}, "failed": {"violated": 1}}
    assert overall.violations(study).keys() == {"failed"}
    assert overall.theorem(study).constant.value == study.verdicts.constant[1] < 0.1


def test_the_constants_of_one_poisson_mean_are_those_of_quadrature(groups):
    """With n counts of mean 1, τ is n^-1/2 and the leading term of the error is E|γ³| τ/12."""
    claims = ["fisher", "gaussian-all-sets", "fisher-theorem", "predicted-error"]
    study = tc.run(groups.replace(claims=claims, n=[1000, 4000, 16_000], p=[1], replicates=1024, block_size=64), jobs=1)
    cubic = integrate.quad(lambda z: abs(z) ** 3 * stats.norm.pdf(z), -10, 10)[0]
    summary = finite.summaries(study)["gaussian-all-sets"]
    assert summary.median == pytest.approx(cubic / 12, rel=0.05)
    assert (summary.settled_from, summary.unsettled) == (1000, 0)
    assert study.findings("fisher-theorem")["unbalanced-3"].constant == pytest.approx(1 / 2, rel=0.1)
    assert finite.predictions(study)["finite"] == (3, 3)
    assert finite.breadth(study) == {"all": 2, "small": 2, "shrunk": 0, "varied": 0}


def test_cells_beyond_the_bounds_region_are_drawn_but_not_fitted():
    changes = {"claims": ["gaussian-all-sets"], "n": [30, 1000, 4000], "p": [8], "replicates": 8, "draws": 400}
    (finding,) = tc.run(tc.load_experiment("finite-poisson").replace(**changes), jobs=1).runs[0].findings.values()
    points = finding.points.query("statistic == 'mean'")
    assert list(points.in_region) == [False, True, True]
    inside = points[1:]
    assert finding.exponents["n"].value == pytest.approx(np.diff(np.log(inside.value)).item() / np.log(4))


def test_a_remainder_that_leaves_the_domain_is_a_violation():
    changes = {"claims": ["wilks-local"], "n": [12, 3000], "p": [8], "replicates": 16}
    (finding,) = tc.run(tc.load_experiment("finite-lifetimes").replace(**changes), jobs=1).runs[0].findings.values()
    assert (finding.verdict, finding.worst_cell) == ("violated", {"n": 12, "p": 8})
    assert "infinite in 1 of 2 cells" in finding.lines


def test_a_quadratic_model_is_counted_apart():
    study = tc.run(tc.load_experiment("gaussian").replace(claims=["fisher"], p=[4], replicates=8), jobs=1)
    assert study.tally() == {"exact": {"holds": 1}}
    assert not overall.total(study)


def test_an_indefinite_information_is_flagged(groups):
    (run,) = tc.run(groups.replace(claims=["fisher-theorem"], p=[4], replicates=8), jobs=1).runs
    indefinite = replace(
        run, tables=run.tables | {"conditions": run.tables["conditions"].assign(least_information=-0.1)}
    )
    assert run.findings["fisher-theorem"].premises == "met"
    assert indefinite.findings["fisher-theorem"].premises == "semidefinite F failed in 3 of 3 cells"


def test_weights_that_are_tempered_by_mistake_are_not_gaussian(monkeypatch):
    experiment = tc.load_experiment("weights-sample").replace(p=[2])
    assert tc.run(experiment, jobs=1).verdicts.algorithm.item() == "weights, adaptive"
    monkeypatch.setattr(
        "theorycheck.optimizers.schedules.adaptive.weigh",
        lambda *args, power, **more: weights.weigh(*args, power=0.9 * power, **more),
    )
    tc.testing.assert_claim(experiment, verdict="violated")
