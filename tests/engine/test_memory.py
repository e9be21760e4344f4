import tracemalloc
from types import SimpleNamespace

import pytest

import theorycheck as tc
from theorycheck.engine.run import memory
from theorycheck.engine.run.plan import Plan
from theorycheck.theories.bayes.design import _prepare

GIB = 2**30


@pytest.fixture
def four_gib(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 4 * GIB)


@pytest.mark.usefixtures("four_gib")
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rows": 2**24, "p": [8]}, r"a model of 16,777,216 rows at n = 67,108,864, p = 8 \(model.rows\)$"),
        ({"rows": 64, "p": [8000]}, r"the p × p matrices .* p = 8,000 \(grid.p\)$"),
        ({"rows": 2**17, "block_size": 2048, "replicates": 2**14}, r"a block of 2,048 data sets .*\(block_size\)$"),
        ({"draws": 10**8}, r"100,000,000 draws .*\(profiles.quick.draws\)$"),
        ({"replicates": 10**12}, r"the results of 1,000,000,000,000 replicates"),
        ({"draws": 5 * 10**6}, r"for each of 4 jobs.* with jobs = 2 it would fit$"),
    ],
)
def test_a_grid_too_large_is_refused_before_it_starts(small, tmp_path, computed, changes, cause):
    changes = {"replicates": 8} | changes
    with pytest.raises(tc.InputError, match=rf"needs about [\d,.]+ GiB of memory.*{cause}"):
        tc.run(small.replace(**changes), jobs=4, out=tmp_path / "out")
    assert not computed
    assert not (tmp_path / "out").exists()


def test_a_users_model_is_measured_by_building_it(own_file, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: GIB // 8)
    own_file.with_name("mine_sizes.py").write_text("ROWS = 2**18\n")
    with pytest.raises(tc.InputError, match="a block of 16 data sets"):
        tc.run(own_file, jobs=1)


@pytest.mark.parametrize(
    "changes",
    [
        {"rows": 8000, "p": [32]},
        {"rows": 4000, "block_size": 128, "replicates": 1024},
        {"rows": 256, "p": [200]},
    ],
    ids=str,
)
def test_the_estimate_is_near_the_measured_peak(small, changes):
    experiment = small.replace(**{"replicates": 8} | changes)
    Plan(experiment, "quick", 0).blocks()[0].run(experiment)  # loading numba is no part of a block
    _prepare.cache_clear()
    tracemalloc.start()
    try:
        Plan(experiment, "quick", 0).blocks()[-1].run(experiment)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.6 < sum(need.size for need in experiment.simulator.memory(experiment.workload("quick"), GIB)) / peak < 4


@pytest.mark.parametrize("file", ["job/memory.max", "memory/job/memory.limit_in_bytes"])
def test_the_limit_of_a_batch_job_counts(tmp_path, monkeypatch, file):
    for name, content in {"own": "0::/job/step\n", "job/step/memory.max": "max\n", file: f"{GIB}\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=4 * GIB))
    assert memory.free_memory() == GIB
    (tmp_path / file).with_name("memory.current" if "max" in file else "memory.usage_in_bytes").write_text(
        f"{GIB - 9}\n"
    )
    assert memory.free_memory() == 9
    (tmp_path / file).with_name("memory.stat").write_text("inactive_file 4\ntotal_inactive_file 4\n")
    assert memory.free_memory() == 13
