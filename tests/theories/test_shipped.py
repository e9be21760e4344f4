"""The shipped experiments give the verdicts that they pin, and every control fails."""

import pytest

import theorycheck as tc
from theorycheck.reporting.figures.charts import claim_chart
from theorycheck.testing import assert_claim
from theorycheck.theories.bayes.report.looseness import looseness
from theorycheck.theories.catalogue import CLAIMS

# The large grids run whole in the wheel check. Here they are cut down, or left to it.
LARGE = {"critical-dimension", "optimizer-rates", "calderon-reconstruction", "darcy-optimizer"}
LARGE |= {f"{name}-basis" for name in ("schrodinger", "darcy", "calderon")}
LARGE |= {"lasso", "sur-candes-bias", "sur-candes-ratio"}
LARGE |= {name for name in tc.shipped_experiments() if len(tc.load_experiment(name).claims) > 10} - {"finite-logistic"}
LARGE |= {"weights-rates", "weights-sample"}
SMALLER = {"n": [2**21, 2**27, 2**33], "p": [8, 16], "rows": 1024, "replicates": 512, "block_size": 64}
SLOPES = {"fisher": -1, "wilks": -0.5, "gaussian-all-sets": -0.5, "gaussian-symmetric-sets": -1, "posterior-mean": -0.5}


@pytest.mark.parametrize(
    "name", [name for name in tc.shipped_experiments() if name not in LARGE and tc.load_experiment(name).expect]
)
def test_a_shipped_experiment_gives_its_verdicts(name):
    experiment = tc.load_experiment(name)
    findings = assert_claim(experiment.replace(claims=list(experiment.expect), expect=experiment.expect))
    if experiment.breaks:
        assert {(each.verdict, each.premise_state) for each in findings.values()} == {("violated", "failed")}


@pytest.mark.parametrize("name", ["logistic", "poisson"])
def test_the_theorems_hold_with_the_leading_terms_slopes(name):
    findings = assert_claim(tc.load_experiment(name).replace(**SMALLER))
    assert {finding.premises for finding in findings.values()} == {"met"}
    for claim, slope in SLOPES.items():
        assert findings[claim].exponents["n"].interval() == pytest.approx((slope, slope), abs=0.05)


def test_without_skew_the_rates_double():
    claims = ["fisher", "wilks", "gaussian-all-sets"]
    experiment = (
        tc.load_experiment("logistic").replace(**SMALLER).replace(truth=0.0, n=[2**12, 2**16, 2**20], claims=claims)
    )
    for claim, finding in assert_claim(experiment).items():
        assert finding.exponents["n"].interval() == pytest.approx((2 * SLOPES[claim],) * 2, abs=0.05)
        assert finding.sharpness.startswith("loose in n")


def test_the_gaussian_approximation_turns_at_the_square_root_of_n():
    experiment = tc.load_experiment("critical-dimension").replace(n=[256, 1024], c=[0.25, 0.6], draws=2000)
    finding = assert_claim(experiment)["critical-dimension"]
    assert finding.measured.endswith("untested: the level at c = 1/2")
    exponents = finding.exponents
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
    (bound,) = looseness(tc.run(experiment, jobs=1))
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
            each.name in LARGE or (hasattr(each, "model") and each.model.family == "gaussian"),
            len(each.grid_of(next(iter(each.profiles))).cells),
        ),
    )
    sizes = {axis: experiment.grid[axis][:2] for axis in ("p", "c") if axis in experiment.grid}
    study = tc.run(experiment.replace(claims=[claim], replicates=32, draws=200, **sizes), jobs=1)
    for panel in range(len(claim_chart(study, claim).panels)):
        assert tc.plot(study, claim, panel=panel).has_data()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("wilks-law", {"replicates": 64}),
        ("critical-dimension", {"n": [256, 1024], "c": [0.5], "draws": 400, "replicates": 32}),
        ("near-conjugacy", {"n": [4096], "draws": 400}),
        ("dimension-free", {"p": [16, 64], "draws": 400}),
        ("gaussian", {"p": [4], "replicates": 16, "estimator": "optimizer"}),
    ],
)
def test_no_power_law_is_fitted_to_the_numerical_error_of_a_gaussian_model(name, changes):
    verdicts = tc.run(tc.load_experiment(name).replace(family="gaussian", **changes), jobs=1).verdicts
    assert "exact" in set(verdicts.sharpness)
    assert "violated" not in set(verdicts.verdict)


def test_a_statistic_below_the_optimizers_own_error_is_not_a_violation():
    changes = {"estimator": "optimizer", "p": [4], "rows": 256, "replicates": 16, "claims": ["gaussian-symmetric-sets"]}
    assert tc.run(tc.load_experiment("logistic").replace(**changes), jobs=1).verdicts.verdict.item() == "inconclusive"


@pytest.mark.parametrize(
    ("name", "changes", "doubt"),
    [
        ("prior-impact", {"truth": 0.0}, "a truth away from the prior's mean failed"),
        ("estimation-rate", {"p": [8]}, "p_G ≤ p/2 failed"),
        ("estimation-rate", {"truth_smoothness": 0.3}, "a truth as smooth as the prior failed"),
        ("critical-dimension", {"design": "cosine", "rows": 8, "n": [256, 1024], "c": [0.6]}, "p_G follows p failed"),
    ],
)
def test_where_a_claim_does_not_apply_its_premises_say_so(name, changes, doubt):
    study = tc.run(tc.load_experiment(name).replace(replicates=16, draws=400, **changes), jobs=1)
    assert doubt in study.verdicts.premises.item()
