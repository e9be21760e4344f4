"""Studies of a JaxModel, against the same model with its exact expectations."""

import numpy as np
import pandas as pd
import pytest

import theorycheck as tc
from theorycheck.engine.cells import Cell
from theorycheck.engine.run.plan import Plan
from theorycheck.theories.bayes.claims.score_deviation import ScoreDeviation

MODELS = """
import jax
import numpy as np
from scipy import special

import theorycheck as tc

drawn = []


def build(n, p, rng, link="probit", exact=False, random=False, replicates=200, broken=False):
    X = (rng if random else np.random.default_rng(0)).standard_normal((n, p))
    truth = tc.Truth(0.6 * np.eye(p)[0])
    if exact:
        return tc.Probit(X) if link == "probit" else tc.GLM(X, "binomial"), truth
    chance, log_chance = {
        "probit": (special.ndtr, jax.scipy.special.log_ndtr),
        "logistic": (special.expit, jax.nn.log_sigmoid),
    }[link]

    def log_likelihood(v, y):
        return (np.log if broken else log_chance)((2 * y - 1) * (X @ v)).sum()

    def simulate(v, rng):
        drawn.append(1)
        return rng.binomial(1, chance(X @ v))

    return tc.JaxModel(log_likelihood, simulate, dimension=p, sample_size=n, expectation_replicates=replicates), truth
"""


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    pytest.importorskip("jax")
    folder = tmp_path_factory.mktemp("jax")
    (folder / "binary.py").write_text(MODELS)
    (folder / "binary.toml").write_text("""
        claims = ["fisher", "wilks", "gaussian-all-sets"]
        model = { family = "binary:build" }
        prior = { kind = "ridge" }
        grid = { n = [100, 400], p = [2] }
        profiles = { quick = { replicates = 256, draws = 200 } }
    """)
    return tc.load_experiment(folder / "binary.toml")


def points(experiment, seed=0, **arguments):
    """In this process, which has compiled the model already."""
    from theorycheck.engine.run.runner import carry_out
    from theorycheck.engine.run.workers import Workers

    (run,) = carry_out([Plan(experiment.replace(arguments=arguments), "quick", seed)], Workers())
    return run, pd.concat(finding.points for finding in run.findings.values())


@pytest.mark.parametrize("link", ["logistic", "probit"])
def test_on_the_same_data_a_study_agrees_with_the_built_in_models(experiment, link):
    (run, ours), (exact, theirs) = points(experiment, link=link), points(experiment, link=link, exact=True)
    assert (abs(ours.value - theirs.value) < 2 * ours.stderr).all()
    assert run.outside_theorem == exact.outside_theorem == (link == "probit")


def test_fewer_data_sets_behind_the_expectation_widen_the_errors_enough(experiment):
    experiment = experiment.replace(claims=["fisher", "wilks"])
    distances, widths = [], []
    for seed in range(4):
        (_, rough), (_, exact) = points(experiment, seed, replicates=16), points(experiment, seed, exact=True)
        distances += list(abs(rough.value - exact.value) / rough.stderr)
        widths += list(rough.stderr / exact.stderr)
    assert np.mean(np.array(distances) < 2) >= 0.9
    assert np.median(widths) > 3


@pytest.mark.parametrize(("random", "estimates"), [(False, 1), (True, 8)])
def test_the_expectation_is_simulated_once_for_each_design(experiment, random, estimates):
    experiment = experiment.replace(claims=["score-deviation"], n=[100], arguments={"random": random, "replicates": 99})
    with experiment.user_code().importable():
        import binary

        binary.drawn.clear()
        tables = [block.run(experiment)["conditions"] for block in Plan(experiment, "quick", 0).blocks()]
    assert 0 <= len(binary.drawn) - 256 - 99 * estimates <= 2 * estimates
    conditions = pd.concat(map(pd.DataFrame, tables))
    assert conditions.score_trace.nunique() == estimates
    assert set(conditions.shared_replicates) == {0 if random else 99}
    assert conditions.score_trace_error.mean() == pytest.approx(np.sqrt(2 * 2 / 99), rel=0.35)


def test_a_likelihood_in_numpy_is_refused_before_the_run(experiment):
    with pytest.raises(tc.InputError, match=r"model\.family: .* must use jax\.numpy"):
        tc.run(experiment.replace(arguments={"broken": True}), jobs=1)


def test_a_shared_centre_adds_the_variance_of_its_own_mean():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        rows = {"block": np.arange(400) // 20, "x": rng.normal(size=400) - rng.normal(size=25).mean()}
        estimate = Cell({}, pd.DataFrame(rows | {"shared_replicates": 25})).estimate(np.mean, "x")
        covered += estimate.low < 0 < estimate.high
    assert 0.91 < covered / 300 < 0.99


@pytest.mark.parametrize(("error", "verdict"), [(0.0, "holds"), (0.05, "holds"), (0.4, "inconclusive")])
def test_the_deviation_of_the_score_is_undecided_where_the_error_of_its_variance_could_turn_it(error, verdict):
    table = pd.DataFrame({"n": 9, "p": 1, "block": 0, "score_length": abs(np.random.default_rng(0).normal(size=2000))})
    ones = ["nu0_low", "nu0_high", "score_trace", "score_norm"]
    table = table.assign(**dict.fromkeys(ones, 1.0), score_trace_error=error, score_norm_error=error)
    assert ScoreDeviation().judge(table).verdict == verdict


def test_without_jax_the_shipped_experiments_are_skipped_with_a_reason(monkeypatch):
    monkeypatch.setattr("theorycheck.engine.config.experiment.find_spec", lambda name: None)
    study = tc.run(["student-t", "multinomial-logit", "ar1"], jobs=1)
    assert [reason.startswith("It needs the extra 'jax'") for reason in study.skipped.values()] == [True] * 3
