"""From experiments to tables, on joblib's workers."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from theorycheck.errors import InputError
from theorycheck.study.blocks import Block
from theorycheck.study.experiment import Experiment, ProfileName
from theorycheck.study.observed import OBSERVED, measure_observed
from theorycheck.study.provenance import current_provenance
from theorycheck.study.results import Run
from theorycheck.study.settings import keyed_generator


def blocks_of(experiment: Experiment, profile: ProfileName, seed: int) -> list[Block]:
    grid, draws = experiment.grid_of(profile), experiment.profiles[profile].draws
    return [
        Block(experiment, seed, n, p, index, size, draws, grid.power_of(n, p))
        for n, p in grid.cells
        for index, size in enumerate(experiment.block_sizes(profile))
    ]


def simulate(experiments: Sequence[Experiment], profile: ProfileName, seed: int, jobs: int) -> Iterator[Run]:
    """Yields each experiment's run as soon as it is complete."""
    work = [blocks_of(experiment, profile, seed) for experiment in experiments]
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter)) as progress:
        bar = progress.add_task("", total=sum(map(len, work)))
        done = Parallel(jobs, return_as="generator")(delayed(block.run)() for blocks in work for block in blocks)
        for experiment, blocks in zip(experiments, work, strict=True):
            progress.update(bar, description=escape(experiment.name))
            parts = []
            for part in islice(done, len(blocks)):
                parts.append(part)
                progress.advance(bar)
            tables = {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
            if experiment.model and experiment.prior and (data_set := experiment.model.data_set):
                tables[OBSERVED] = measure_observed(
                    data_set, experiment.prior, keyed_generator(seed, experiment.name, OBSERVED)
                )
            yield Run(experiment, profile, seed, tables, current_provenance())
        next(done, None)  # lets joblib finish, and keep its workers


def worker_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}, but must be 1 or more")
    return jobs or cpu_count()
