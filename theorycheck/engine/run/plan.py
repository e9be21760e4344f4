"""One run before it is made: its blocks, and the digests that keep it apart from every other."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from uuid import uuid4

from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.config.user_code import UserCode
from theorycheck.engine.run.blocks import Block, OtherTable
from theorycheck.engine.run.fingerprint import fingerprint
from theorycheck.engine.run.provenance import software_for
from theorycheck.engine.run.tasks import Parcel, pickled
from theorycheck.engine.run.workers import Workers
from theorycheck.errors import InputError

# The keys that only label an experiment, or say which blocks it has. Every other key counts, as will any new one.
NO_EFFECT_ON_A_BLOCK = {"description", "expect", "breaks", "grid", "profiles", "block_size"}


type Part = Block | OtherTable


@dataclass(frozen=True, eq=False)
class Plan:
    experiment: Experiment
    profile: ProfileName
    seed: int

    @cached_property
    def code(self) -> UserCode:
        """As it is when the run begins."""
        try:
            return self.experiment.user_code()
        except InputError as error:
            raise InputError(f"{self.experiment.source}: {error}") from None

    @cached_property
    def made_by(self) -> dict[str, str]:
        own = {}
        if self.code.homes:
            own["user_source_sha256"] = self.code.digest
            own["user_imports_sha256"] = self.code.reach_digest(self.experiment.references())
        # A claim's own function has no part in a block that stores every column.
        experiment = self.experiment
        functions = [experiment.simulate] if experiment.simulator.stores_every_column else experiment.user_functions()
        if functions := [each for each in functions if not isinstance(each, str)]:
            own["user_function_sha256"] = _digest(*map(fingerprint, functions))
        return software_for(self.experiment) | own

    def parcel(self, workers: Workers) -> Parcel:
        return Parcel(
            experiment=pickled(self.experiment) if workers.executor else self.experiment,
            code=self.code,
            software=software_for(self.experiment),
            remote_run=uuid4().hex if workers.remote else None,
        )

    @cached_property
    def run_digest(self) -> str:
        """Of everything that is stored with the run."""
        return _digest(self.experiment.model_dump(mode="json"), self.profile, self.seed, self.made_by)

    @cached_property
    def block_digest(self) -> str:
        """Of everything that determines a block's numbers, beside its own `key`."""
        unused = NO_EFFECT_ON_A_BLOCK | (
            {"claims", "options"} if self.experiment.simulator.stores_every_column else set()
        )
        return _digest(self.experiment.model_dump(mode="json", exclude=unused), self.seed, self.made_by)

    def blocks(self) -> list[Block]:
        grid, draws = self.experiment.grid_of(self.profile), self.experiment.profiles[self.profile].draws
        return [
            Block(seed=self.seed, cell=cell, index=index, replicates=size, draws=draws)
            for cell in grid.cells
            for index, size in enumerate(self.experiment.block_sizes(self.profile))
        ]

    @cached_property
    def parts(self) -> list[Part]:
        """All the work, in the order of its rows."""
        return [*self.blocks(), *(OtherTable(self.seed, name) for name in self.experiment.simulator.other_tables())]


def _digest(*content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
