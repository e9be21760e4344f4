"""Refusing a study that will not fit in memory. The sizes below are measured peaks, rounded."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.simulator import Need
from theorycheck.errors import InputError

PROCESS = 150 * 2**20  # bytes, for Python and the libraries
RESULT = 200  # for one replicate of one claim: its row, and the copies made to store and judge it
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def check_memory(experiments: Sequence[Experiment], profile: ProfileName, jobs: int) -> None:
    """For this machine, with `jobs` blocks at a time. With none, it still holds the results."""
    free, results = free_memory(), 0
    for experiment in experiments:
        own_results = _results(experiment, profile)
        results += own_results.size
        if results > free:
            raise _too_large(experiment, results, f"{_gib(free)} are free", [own_results])
        needs = experiment.simulator.memory(profile, free) if jobs else []
        each = _total(needs) + (PROCESS if jobs > 1 else 0)
        if (total := results + max(jobs, 1) * each) > free:
            fitting = (free - results) // each
            advice = f"; with jobs = {fitting} it would fit" if fitting else ""
            split = f" ({_gib(each)} for each of {jobs} jobs)" if jobs > 1 else ""
            raise _too_large(experiment, total, f"{_gib(free)} are free", needs, split, advice)


def check_worker_memory(experiment: Experiment, profile: ProfileName, limit: int) -> None:
    needs = experiment.simulator.memory(profile, limit)
    if (total := PROCESS + _total(needs)) > limit:
        raise _too_large(experiment, total, f"the cluster's smallest worker has {_gib(limit)}", needs)


def free_memory() -> int:
    """A container or a batch job may be allowed less than the machine has."""
    limits = [psutil.virtual_memory().available]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        own = Path(line.split(":", 2)[-1].lstrip("/"))
        for group in (own, *own.parents):
            for path in (CGROUPS / group / "memory.max", CGROUPS / "memory" / group / "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # no such group, or no limit
                    limits.append(int(path.read_text()))
    return int(min(limits))


def _results(experiment: Experiment, profile: ProfileName) -> Need:
    replicates, cells = experiment.profiles[profile].replicates, len(experiment.grid_of(profile).cells)
    cause = f"the results of {replicates:,} replicates in {cells:,} cells (profiles.{profile}.replicates)"
    return Need(RESULT * replicates * cells * len(experiment.claims), cause)


def _total(needs: list[Need]) -> int:
    return sum(need.size for need in needs)


def _too_large(
    experiment: Experiment, total: int, limit: str, needs: list[Need], split: str = "", advice: str = ""
) -> InputError:
    cause = max(needs, key=lambda need: need.size).cause
    return InputError(
        f"{experiment.source}: needs about {_gib(total)} of memory{split}, but {limit}; most is for {cause}{advice}"
    )


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
