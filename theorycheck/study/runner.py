"""From experiments to tables, on joblib's workers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from theorycheck.errors import FitError, InputError
from theorycheck.study.blocks import Block, keyed_generator
from theorycheck.study.experiment import LEAST_BLOCKS, Experiment, ProfileName
from theorycheck.study.observed import OBSERVED, measure_observed
from theorycheck.study.provenance import current_provenance
from theorycheck.study.results import Run

LARGEST_EXACT_COUNT = 2.0**53


def blocks_of(experiment: Experiment, profile: ProfileName, seed: int) -> list[Block]:
    return [
        Block(experiment, seed, n, p, index, size, experiment.profiles[profile].draws)
        for n, p in experiment.grid.cells
        for index, size in enumerate(experiment.block_sizes(profile))
    ]


def check_runnable(experiments: Sequence[Experiment], profile: ProfileName, seed: int) -> None:
    """Find the mistakes that show only once a model is built, by trying the extreme cells."""
    names = [experiment.name for experiment in experiments]
    for experiment in experiments:
        if names.count(experiment.name) > 1:
            raise InputError(f"{experiment.source}: name: two experiments in this run are called {experiment.name!r}")
        if profile not in experiment.profiles:
            raise InputError(f"{experiment.source}: profiles.{profile}: is required to run that profile")
        grid = experiment.grid
        _try(Block(experiment, seed, grid.n[0], grid.p[-1], 0, 1, 0))
        _try(Block(experiment, seed, grid.n[-1], grid.p[0], 0, 1, 0))


def _try(block: Block) -> None:
    def mistake(key: str, problem: object) -> InputError:
        return InputError(f"{block.experiment.source}: {key}: at n = {block.n}, p = {block.p}, {problem}")

    model, truth = block.setting()
    with np.errstate(over="ignore"):
        if not np.abs(model.expected_data(truth)).max() < LARGEST_EXACT_COUNT:
            raise mistake("model.truth", "the expected totals are too large to simulate")
    try:
        model.simulate(truth, 1, rng=block.stream("trial"))
    except InputError as error:
        raise mistake("model.overdispersion", error) from None
    # One singular random design is bad luck, which the run will count. So many in a row are a mistake.
    for index in range(LEAST_BLOCKS):
        try:
            block.target(*replace(block, index=index).setting())
            return
        except FitError as error:
            problem = error
    raise mistake("prior.kind", problem)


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
            if data_set := experiment.model.data_set:
                rng = keyed_generator(seed, experiment.name, OBSERVED)
                tables[OBSERVED] = measure_observed(data_set, experiment.prior.build(data_set.dimension), rng)
            yield Run(experiment, profile, seed, tables, current_provenance())
        next(done, None)  # lets joblib finish, and keep its workers
