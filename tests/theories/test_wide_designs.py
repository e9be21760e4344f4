"""Studies with many more columns than rows."""

import tracemalloc

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.inference.fit import low_rank
from theorycheck.theories.bayes.columns.table import MEASURED_BY
from theorycheck.theories.bayes.design import _prepare
from theorycheck.theories.bayes.memory import needs_square_matrices
from theorycheck.theories.catalogue import CLAIMS

WIDE = """
description = "Wide."
claims = ["{claim}"]
model = {{ family = "poisson", design = "cosine", rows = {rows}, truth = [0.0, 0.3] }}
prior = {prior}
grid = {{ n = [4096, 16384], p = [8, {p}] }}
profiles.quick = {{ replicates = 8, draws = 1000 }}
"""
SMOOTH, RIDGE = '{ kind = "smoothness", smoothness = 1.5 }', '{ kind = "ridge", precision = 1e6 }'


@pytest.fixture
def wide(tmp_path):
    def load(p, rows=64, prior=SMOOTH, claim="dimension-free"):
        (tmp_path / "wide.toml").write_text(WIDE.format(p=p, rows=rows, prior=prior, claim=claim))
        _prepare.cache_clear()
        return tc.load_experiment(tmp_path / "wide.toml")

    yield load
    _prepare.cache_clear()


def test_remainders_are_the_dense_ones(wide, sample_of, monkeypatch):
    ours = sample_of(wide(600, rows=400), n=10**8, p=600, replicates=4)
    ours = ours.table(["fisher_remainder", "wilks_remainder", "squared_score"], {})
    monkeypatch.setattr(low_rank, "LARGEST_DENSE", 600)
    oracle = sample_of(wide(600, rows=400), n=10**8, p=600, replicates=4).table(list(ours)[2:], {})
    for name in list(ours)[2:]:
        np.testing.assert_allclose(ours[name], oracle[name], rtol=1e-4)


@pytest.mark.parametrize(("rows", "prior"), [(300, SMOOTH), (300, RIDGE), (16, SMOOTH)])
def test_the_listed_claims_stay_within_the_memory_estimate(wide, sample_of, rows, prior):
    p, experiment = 6000, wide(6000, rows, prior)
    tc.laplace_error(sample_of(experiment, n=4096, p=8, replicates=1).first.fit, rng=0)  # loads the compiled loops
    tracemalloc.start()
    try:
        sample = sample_of(experiment, n=4096, p=p, replicates=experiment.size_of_a_block("quick"))
        claims = [each() if isinstance(each, type) else each for each in CLAIMS.values()]
        matrix_free = [each for each in claims if not needs_square_matrices(each)]
        assert len(matrix_free) == 14
        for claim in matrix_free:
            assert np.all(np.asarray(claim.measure(sample)["status"]) == "ok")
        sample.table([name for name, each in MEASURED_BY.items() if not each.square_matrices], {})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    estimate = sum(need.size for need in experiment.simulator.memory(experiment.workload("quick"), 2**30))
    assert 0.6 < estimate / peak < 4
    assert estimate < 8 * p * p / 2


def test_only_studies_that_need_no_square_matrix_may_be_very_wide(wide):
    wide(20_000)
    for changes in ({"claim": "credible-coverage"}, {"prior": '{ kind = "flat" }'}):
        with pytest.raises(tc.InputError, match="20,000 columns are too many"):
            wide(20_000, **changes)
