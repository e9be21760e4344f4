import pytest

import theorycheck as tc
from theorycheck.engine.run.blocks import Block

SMALL = """\
description = "Small enough for any test."
claims = ["score-deviation", "fisher", "gaussian-all-sets"]
expect = { fisher = "holds" }

[model]
family = "poisson"
design = "signs"
rows = 256
truth = [0.0]

[prior]
kind = "ridge"

[grid]
n = [1_048_576, 67_108_864]
p = [4, 8]

[profiles.quick]
replicates = 128
draws = 400
"""


@pytest.fixture
def small_file(tmp_path):
    path = tmp_path / "small.toml"
    path.write_text(SMALL)
    return path


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiment") / "small.toml"
    path.write_text(SMALL)
    return tc.load_experiment(path)


@pytest.fixture(scope="session")
def stored(small, tmp_path_factory):
    """A study and the folder that it was written to. Tests that change the folder must copy it."""
    folder = tmp_path_factory.mktemp("stored")
    return tc.run(small, jobs=1, out=folder), folder


@pytest.fixture(scope="session")
def sample_of():
    """The sample of the first block of a Bayesian experiment, at any size."""

    def sample(experiment, *, n, p, replicates, draws=400, index=0):
        block = Block(seed=0, cell={"n": n, "p": p}, index=index, replicates=replicates, draws=draws)
        return experiment.simulator.simulate(block.batch(experiment)).sample(tuple(range(replicates)))

    return sample
