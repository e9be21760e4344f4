"""The faults in an experiment that show only once it is about to run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.run import memory
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.tasks import Task
from theorycheck.engine.run.workers import Workers
from theorycheck.errors import InputError

MOST_BLOCKS = 200_000  # of one experiment


def check_plans(plans: Sequence[Plan]) -> None:
    """Without running any simulator."""
    names = [plan.experiment.slug.casefold() for plan in plans]
    for plan in plans:
        experiment = plan.experiment
        if names.count(experiment.slug.casefold()) > 1:
            raise InputError(f"{experiment.source}: name: two experiments in this run are called {experiment.name!r}")
        experiment.check_runnable(plan.profile)
    memory.room_beside_results(plans)
    for plan in plans:
        experiment, cells = plan.experiment, len(plan.experiment.grid_of(plan.profile).cells)
        blocks = cells * experiment.profiles[plan.profile].replicates // experiment.size_of_a_block(plan.profile)
        if blocks > MOST_BLOCKS:
            raise InputError(
                f"{experiment.source}: block_size: gives {blocks:,} blocks, and the limit is {MOST_BLOCKS:,}; raise it"
            )


def try_simulators(plans: Sequence[Plan], workers: Workers, jobs: int) -> None:
    """Memory comes first, since the checks build what may be too large."""
    room = memory.room_beside_results(plans)
    for plan in plans:
        needs = _ask(plan, partial(_memory, plan.profile, workers.memory_limit or room), workers)
        memory.check_blocks(plan.experiment, needs, workers, jobs, room)
    for plan in plans:
        _ask(plan, partial(_check, plan.profile, plan.seed), workers)


def _ask(plan: Plan, question: Callable[[Experiment], Any], workers: Workers) -> Any:
    """A user's modules run on the workers alone: here they may be outdated, or end the process."""
    asked = workers if plan.experiment.references() else Workers()
    ((_, answer),) = asked.results({f"the checks of {plan.experiment.name}": Task(plan.parcel(asked), question)})
    return answer


def _memory(profile: ProfileName, free: int, experiment: Experiment) -> Any:
    return experiment.simulator.memory(experiment.workload(profile), free)


def _check(profile: ProfileName, seed: int, experiment: Experiment) -> None:
    experiment.simulator.check(experiment.workload(profile), (seed, experiment.name))
