"""Bringing results that an earlier release stored up to the present format, in memory. Their files never change."""

from dataclasses import replace

from theorycheck.engine.run.blocks import CONDITIONS
from theorycheck.engine.store.results import Run


def _add_remainder_rounding(run: Run) -> Run:
    """Every model of version 1 summed its remainder from Taylor terms, which loses nothing to rounding."""
    if "rounding" not in run.tables[CONDITIONS]:
        return run
    return replace(run, tables=run.tables | {CONDITIONS: run.tables[CONDITIONS].assign(remainder_rounding=0.0)})


def _state_block_size(run: Run) -> Run:
    """Version 1 lowered the size of a block to an eighth of the replicates, and not to a power of two."""
    experiment = run.experiment
    used = min(experiment.block_size, experiment.profiles[run.profile].replicates // 8)
    if used == experiment.block_sizes(run.profile)[0]:
        return run
    return replace(run, experiment=experiment.model_copy(update={"block_size": used}))


STEPS = {1: (_add_remainder_rounding, _state_block_size)}  # they take a run from its version to the next
FORMAT_VERSION = max(STEPS) + 1
READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)


def migrate(run: Run, version: int) -> Run:
    for earlier in range(version, FORMAT_VERSION):
        for step in STEPS[earlier]:
            run = step(run)
    return run
