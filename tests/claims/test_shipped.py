"""Every claim holds where it should, and every control fails."""

import pytest

import theorycheck as tc
from theorycheck.claims.catalogue import CLAIMS
from theorycheck.reporting.charts import claim_chart
from theorycheck.testing import assert_claim

# The large grids run whole in the wheel check. Here they are cut down, or left to it.
LARGE = {"logistic", "poisson", "distinct-rows", "distinct-rows-logistic", "critical-dimension", "optimizer-rates"}
SMALLER = {"n": [2**21, 2**27, 2**33], "p": [8, 16], "rows": 1024, "replicates": 512, "block_size": 64}
SLOPES = {"fisher": -1, "wilks": -0.5, "gaussian-all-sets": -0.5, "gaussian-symmetric-sets": -1, "posterior-mean": -0.5}


@pytest.mark.parametrize("name", [name for name in tc.shipped_experiments() if name not in LARGE])
def test_a_shipped_experiment_gives_its_verdicts(name):
    findings = assert_claim(name)
    if name.startswith("control-"):
        assert all(finding.premises != "met" for finding in findings.values())


@pytest.mark.parametrize("name", ["logistic", "poisson"])
def test_the_theorems_hold_with_the_leading_terms_slopes(name):
    findings = assert_claim(tc.load_experiment(name).replace(**SMALLER))
    assert {finding.premises for finding in findings.values()} == {"met"}
    for claim, slope in SLOPES.items():
        assert findings[claim].exponents["n"].value == pytest.approx(slope, abs=0.05)


def test_without_skew_the_rates_double():
    claims = ["fisher", "wilks", "gaussian-all-sets"]
    experiment = (
        tc.load_experiment("logistic").replace(**SMALLER).replace(truth=0.0, n=[2**12, 2**16, 2**20], claims=claims)
    )
    for claim, finding in assert_claim(experiment).items():
        assert finding.exponents["n"].value == pytest.approx(2 * SLOPES[claim], abs=0.05)
        assert finding.sharpness.startswith("loose in n")


def test_the_gaussian_approximation_turns_at_the_square_root_of_n():
    experiment = tc.load_experiment("critical-dimension").replace(n=[256, 1024], c=[0.25, 0.6], draws=2000)
    exponents = assert_claim(experiment)["critical-dimension"].exponents
    assert exponents["n at c = 0.25"].high < 0 < exponents["n at c = 0.6"].low


def test_the_optimizer_alone_recovers_the_rate_on_all_sets():
    assert_claim(tc.load_experiment("optimizer-rates").replace(replicates=8), "gaussian-all-sets")


def test_in_the_euclidean_norm_the_evidence_misses_the_best_scale():
    euclidean = tc.load_experiment("prior-selection").replace(
        n=[4096], options={"prior-selection": {"loss": "euclidean"}}
    )
    points = tc.run(euclidean, jobs=1).findings("prior-selection")["prior-selection"].points
    assert (points[points.statistic == "ratio"].low > 1.15).all()


def test_where_a_bound_becomes_informative_agrees_with_a_direct_measurement():
    experiment = tc.load_experiment("poisson").replace(
        design="groups", rows=None, claims=["pmle-concentration"], p=[16]
    )
    (bound,) = assert_claim(experiment)["pmle-concentration"].looseness
    for factor, met in (0.9, False), (1.1, True):
        near = tc.run(experiment.replace(n=[int(factor * bound.informative_from)]), jobs=1)
        assert (near.verdicts.premises.item() == "met") == met


@pytest.mark.parametrize("claim", CLAIMS)
def test_every_panel_of_every_claim_can_be_drawn_from_a_small_run(claim):
    experiment = min(
        (
            each
            for each in map(tc.load_experiment, tc.shipped_experiments())
            if claim in each.claims and not each.breaks
        ),
        key=lambda each: (
            each.name in LARGE or (each.model is not None and each.model.family == "gaussian"),
            len(each.grid.cells),
        ),
    )
    sizes = {"p": experiment.grid.p[:2]} if experiment.grid.p else {"c": experiment.grid.c[:2]}
    study = tc.run(experiment.replace(claims=[claim], replicates=32, draws=200, **sizes), jobs=1)
    for panel in range(len(claim_chart(study, claim).panels)):
        assert tc.plot(study, claim, panel=panel).has_data()
