"""The mistakes in an experiment that show only once its model is built."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.inference.self_check import DIRECTIONS, SelfCheck
from theorycheck.models.protocols import Model, Truth
from theorycheck.study.blocks import Block
from theorycheck.study.experiment import LEAST_BLOCKS, Experiment, ProfileName
from theorycheck.study.failures import attempt
from theorycheck.study.memory import check_memory
from theorycheck.study.sections.user import UserSection


def check_runnable(experiments: Sequence[Experiment], profile: ProfileName, seed: int, local_jobs: int = 1) -> None:
    names = [experiment.slug.casefold() for experiment in experiments]
    for experiment in experiments:
        if names.count(experiment.slug.casefold()) > 1:
            raise InputError(f"{experiment.source}: name: two experiments in this run are called {experiment.name!r}")
        if profile not in experiment.profiles:
            raise InputError(f"{experiment.source}: profiles.{profile}: is required to run that profile")
        if reason := experiment.missing_extra():
            raise InputError(f"{experiment.source}: {reason}")
    check_memory(experiments, profile, local_jobs)
    for experiment in experiments:
        if experiment.model is not None:
            cells = experiment.grid_of(profile).cells
            # The fewest observations for each parameter, and the most.
            for n, p in {extreme(cells, key=lambda cell: cell[0] / cell[1]) for extreme in (min, max)}:
                _try(Block(experiment, seed, n, p, index=0, replicates=1, draws=0))


def _try(block: Block) -> None:
    @contextmanager
    def blaming(key: str) -> Iterator[None]:
        try:
            with np.errstate(over="ignore"):
                yield
        except InputError as error:
            raise InputError(f"{block.experiment.source}: {key}: at n = {block.n}, p = {block.p}, {error}") from None

    with blaming("model.family"):
        model, truth = block.recipe.model_and_truth()
    with blaming("prior"):
        penalty = block.recipe.penalty(model.dimension)
    with blaming("model.truth"):
        model.check_truth(truth)
    if isinstance(block.experiment.model, UserSection):
        with blaming("model.family"):
            _check_derivatives(model, truth, block.stream("self-check"))
    with blaming("model.tail_degrees"):
        law = model.score_law(truth, truth.parameter)
    with blaming("model.overdispersion"):
        # Any other error may be this one replicate's, which the run will record.
        if isinstance(trial := attempt(lambda: model.simulate(truth, 1, rng=block.stream("trial"))), InputError):
            raise trial
    for claim in block.experiment.claims:
        with blaming(f"claims: {claim}"):
            block.experiment.claim(claim).check(law, penalty)
            block.experiment.claim(claim).check_model(model)
    with blaming("prior.kind"):
        # One singular random design is bad luck, which the run will count. So many in a row are a mistake.
        for index in reversed(range(LEAST_BLOCKS)):
            try:
                fit_expected(*replace(block, index=index).recipe.model_and_truth(), penalty)
                return
            except FitError:
                if index == 0:
                    raise


def _check_derivatives(model: Model, truth: Truth, rng: np.random.Generator) -> None:
    """A wrong derivative would be blamed on the theorems. An error that is raised is left for the run to record."""
    fault = attempt(lambda: next(SelfCheck(model, truth, rng).faults(DIRECTIONS), None))
    if isinstance(fault, str):
        raise InputError(f"the model fails check_model: {' '.join(fault.split())}")
