import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.run.failures import HOPELESS, measure_apart, simulate_apart
from theorycheck.engine.run.plan import Plan
from theorycheck.inference.fit.estimators import NewtonEstimator
from theorycheck.theories.zeroth_order.reinforce_variance import ReinforceVariance


def is_faulty(data, share):
    return data[..., :4].sum(axis=-1) * 0.6180339887 % 1 < share


@pytest.mark.parametrize("stage", ["simulation", "fit", "claim"])
def test_only_the_replicates_that_raise_fail_and_many_withhold_the_verdict(own_file, monkeypatch, stage):
    experiment = tc.load_experiment(own_file)
    healthy = tc.run(experiment, jobs=1)
    assert healthy.findings("my-wilks")["own"].verdict == "holds"
    with experiment.user_code().importable():
        batches = [block.batch(experiment) for block in Plan(experiment, "quick", 0).blocks()]
        data = np.concatenate([experiment.simulator.simulate(batch).data for batch in batches])
    culprits = is_faulty(data, 0.04)
    assert culprits.sum() > 4

    monkeypatch.setenv("FAULT", f"{stage} ValueError 0.04")
    study = tc.run(experiment, jobs=1)
    table = study.table("my-wilks")
    # The conditions are measured on one more data set. If that raises, its block has no setting.
    unset = np.repeat(study.table("conditions").radius.isna().to_numpy(), 16)
    assert unset.mean() < 0.2
    failed = culprits | unset
    assert list(table.status) == [f"raised `ValueError: no <b>{stage} here`" if each else "ok" for each in failed]
    assert table.remainder[failed].isna().all()
    pd.testing.assert_frame_equal(table[~failed], healthy.table("my-wilks")[~failed], rtol=1e-6)
    assert study.findings("my-wilks")["own"].verdict == "inconclusive"
    assert (study.table("score-deviation").status != "ok").sum() == (0 if stage == "claim" else failed.sum())


def test_the_run_prints_the_command_that_replays_the_error(own_file, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "claim ZeroDivisionError 0.04")
    out = tmp_path / "my results"
    result = CliRunner().invoke(main, ["run", str(own_file), "--out", str(out), "--jobs", "1"])
    assert result.exit_code == 0
    assert "no &lt;b&gt;claim here" in (out / "report.html").read_text(encoding="utf-8")
    (command,) = (shlex.split(line)[1:] for line in result.stdout.splitlines() if "theorycheck replay" in line)
    replayed = CliRunner().invoke(main, command)
    assert replayed.exit_code == 3
    assert all(text in replayed.stderr for text in ("mine.py", "in fail_on", "ZeroDivisionError: no <b>claim"))

    last = tc.load_results(out).errors.iloc[-1]
    with pytest.raises(ZeroDivisionError, match=f"block {last.block}, replicate {last.replicate}"):
        tc.replay(out, n=last.n, block=last.block, replicate=last.replicate)
    for options, message in (["--claim", "score-deviation"], "has failed"), (["--experiment", "owm"], "'own'?"):
        refused = CliRunner().invoke(main, ["replay", str(out), *options])
        assert (refused.exit_code, message in refused.stderr) == (2, True)

    monkeypatch.delenv("FAULT")
    with own_file.with_name("mine.py").open("a") as module:
        module.write("# mended\n")
    mended = CliRunner().invoke(main, command)
    assert (mended.exit_code, " ok " in mended.stdout, "user_source_sha256" in mended.stderr) == (0, True, True)


def test_a_study_in_which_everything_raises_is_still_reported(own_file, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "simulation KeyError 1")
    study = tc.run(own_file, jobs=1, out=tmp_path / "out")
    assert set(study.verdicts.verdict) == {"inconclusive"}
    assert len(study.errors) == 2 * 256
    assert tc.load_results(tmp_path / "out").records == study.records


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt, OSError])
def test_the_machines_errors_are_not_results(own_file, tmp_path, monkeypatch, error):
    monkeypatch.setenv("FAULT", f"claim {error.__name__} 0.04")
    with pytest.raises(error):
        tc.run(own_file, jobs=1, out=tmp_path / "out")
    assert not any(b"raised" in path.read_bytes() for path in tmp_path.glob("out/checkpoints/*"))


def test_a_claim_that_measures_one_posterior_a_block_keeps_one_row(small, monkeypatch):
    posterior = NewtonEstimator.posterior

    def fragile(estimator, replicate):
        if is_faulty(estimator.replicates.data[replicate], 0.2):
            raise np.linalg.LinAlgError
        return posterior(estimator, replicate)

    monkeypatch.setattr(NewtonEstimator, "posterior", fragile)
    study = tc.run(small.replace(claims=["gaussian-all-sets"], p=[4], replicates=64), jobs=1)
    table = study.table("gaussian-all-sets")
    assert (list(table.replicate), set(table.status)) == ([0] * 16, {"ok", "raised `LinAlgError`"})


def test_a_claim_without_a_model_fails_by_the_block(monkeypatch):
    monkeypatch.setattr(ReinforceVariance, "measure", lambda claim, batch: {"value": range(batch.count)})
    study = tc.run(tc.load_experiment("reinforce-variance"), jobs=1)
    assert study.errors.status.str.contains("must return the columns replicate and status").sum() == 32


def test_an_error_that_no_single_replicate_repeats_fails_the_block():
    def only_together(chosen, *rng):
        if (chosen if rng else len(chosen)) > 1:
            raise ValueError
        return np.zeros(1) if rng else pd.DataFrame({"replicate": [0], "status": "ok"})

    assert set(measure_apart(only_together, 4, {}).errors) == {0, 1, 2, 3}
    with pytest.raises(ValueError, match=r"^$"):
        simulate_apart(only_together, 4, lambda: np.random.default_rng(0))


@pytest.mark.parametrize(("culprits", "most_calls"), [({700}, 22), (set(range(1024)), 12 + 2 * HOPELESS)])
def test_finding_the_culprits_is_cheap(culprits, most_calls):
    calls = []

    def measure(chosen):
        calls.append(chosen)
        if culprits & set(chosen):
            raise ValueError
        return pd.DataFrame({"replicate": range(len(chosen)), "status": "ok"})

    assert set(measure_apart(measure, 1024, {}).errors) == culprits
    assert len(calls) <= most_calls


def test_a_failed_data_set_counts_fully_where_each_has_many_rows(small):
    (run,) = tc.run(small.replace(claims=["score-deviation"], p=[4], replicates=32), jobs=1).runs
    table = run.tables["score-deviation"]
    failed = table[:1].assign(status="raised", score_length=np.nan)
    tables = run.tables | {"score-deviation": pd.concat([failed, *[table[1:]] * 10], ignore_index=True)}
    finding = replace(run, tables=tables).findings["score-deviation"]
    assert finding.measured == "3.12% failed at n = 1,048,576, p = 4"
