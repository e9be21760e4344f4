"""The faults in an experiment that show only once it is about to run."""

from collections.abc import Sequence

from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.run.memory import check_memory
from theorycheck.errors import InputError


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
        try:
            experiment.simulator.check(profile, seed)
        except ConfigError as error:
            raise InputError(f"{experiment.source}: {error}") from None
