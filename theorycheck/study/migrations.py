"""Bringing results that an earlier release stored up to the present format, in memory. Their files never change."""

from dataclasses import replace

from theorycheck.study.blocks import CONDITIONS
from theorycheck.study.results import Run


def _add_remainder_rounding(run: Run) -> Run:
    """Every model of version 1 summed its remainder from Taylor terms, which loses nothing to rounding."""
    if run.experiment.model is None:
        return run
    return replace(run, tables=run.tables | {CONDITIONS: run.tables[CONDITIONS].assign(remainder_rounding=0.0)})


STEPS = {1: _add_remainder_rounding}  # each takes a run from its version to the next
FORMAT_VERSION = max(STEPS) + 1
READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)


def migrate(run: Run, version: int) -> Run:
    for step in range(version, FORMAT_VERSION):
        run = STEPS[step](run)
    return run
