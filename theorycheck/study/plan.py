"""One run before it is made: its blocks, and the digests that keep it apart from every other."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from theorycheck.study.blocks import Block
from theorycheck.study.experiment import Experiment, ProfileName
from theorycheck.study.observed import OBSERVED, measure_observed
from theorycheck.study.provenance import software, version_of
from theorycheck.study.settings import keyed_generator
from theorycheck.study.user_code import UserCode

# The keys that only label an experiment, or say which blocks it has. Every other key counts, as will any new one.
NO_EFFECT_ON_A_BLOCK = {"description", "expect", "breaks", "grid", "profiles", "block_size"}


@dataclass(frozen=True)
class ObservedPart:
    """The real responses, measured and kept like one more block."""

    experiment: Experiment
    seed: int
    key = OBSERVED

    def run(self) -> dict[str, pd.DataFrame]:
        model, prior = self.experiment.model, self.experiment.prior
        assert model is not None
        assert model.data_set is not None
        assert prior is not None
        rng = keyed_generator(self.seed, self.experiment.name, OBSERVED)
        return {OBSERVED: measure_observed(model.data_set, prior, rng)}


Part: TypeAlias = Block | ObservedPart


@dataclass(frozen=True, eq=False)
class Plan:
    experiment: Experiment
    profile: ProfileName
    seed: int

    @cached_property
    def user_code(self) -> UserCode | None:
        return UserCode.of(self.experiment)

    @cached_property
    def made_by(self) -> dict[str, str]:
        return software_for(self.experiment) | ({"user_source_sha256": self.user_code.digest} if self.user_code else {})

    @cached_property
    def run_digest(self) -> str:
        """Of everything that is stored with the run."""
        return _digest(self.experiment.model_dump(mode="json"), self.profile, self.seed, self.made_by)

    @cached_property
    def block_digest(self) -> str:
        """Of everything that determines a block's numbers, beside its own `key`."""
        return _digest(self.experiment.model_dump(mode="json", exclude=NO_EFFECT_ON_A_BLOCK), self.seed, self.made_by)

    def blocks(self) -> list[Block]:
        grid, draws = self.experiment.grid_of(self.profile), self.experiment.profiles[self.profile].draws
        return [
            Block(self.experiment, self.seed, n, p, index, size, draws, grid.power_of(n, p))
            for n, p in grid.cells
            for index, size in enumerate(self.experiment.block_sizes(self.profile))
        ]

    def parts(self) -> list[Part]:
        """All the work, in the order of its rows."""
        real = self.experiment.model and self.experiment.model.data_set
        return [*self.blocks(), *([ObservedPart(self.experiment, self.seed)] if real else [])]


def software_for(experiment: Experiment) -> dict[str, str]:
    """What this process would run it with."""
    extra = experiment.model and experiment.model.extra
    return software() | ({extra[1]: version_of(extra[1])} if extra else {})


def _digest(*content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
