"""Refusing a study that will not fit in memory. The sizes below are measured peaks, rounded."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil

from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.workers import Workers
from theorycheck.engine.simulator import Need
from theorycheck.errors import InputError

PROCESS = 150 * 2**20  # bytes, for Python and the libraries
RESULT = 200  # for one replicate of one claim: its row, and the copies made to store and judge it
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For each version of cgroups: its folder, the limit, the use, and the part of that which is a cache and can be freed.
CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def room_beside_results(plans: Sequence[Plan]) -> int:
    """What is free once this process holds all their tables."""
    free, total = free_memory(), 0
    for plan in plans:
        need = _results(plan.experiment, plan.profile)
        if (total := total + need.size) > free:
            raise _too_large(plan.experiment, total, f"{_gib(free)} are free", [need])
    return free - total


def check_blocks(experiment: Experiment, needs: list[Need], workers: Workers, jobs: int, room: int) -> None:
    """`needs` are those of one block. On this machine `jobs` blocks are computed at a time, within `room`."""
    if not needs:
        return
    each = _total(needs) + (PROCESS if workers.executor else 0)
    if workers.remote:
        if workers.memory_limit and each > workers.memory_limit:
            raise _too_large(experiment, each, f"the cluster's smallest worker has {_gib(workers.memory_limit)}", needs)
    elif jobs * each > room:
        advice = f"; with jobs = {room // each} it would fit" if room >= each else ""
        split = f" ({_gib(each)} for each of {jobs} jobs)" if jobs > 1 else ""
        raise _too_large(experiment, jobs * each, f"{_gib(room)} are free", needs, split, advice)


def free_memory() -> int:
    """A container or a batch job may have less left than the machine has."""
    free = [psutil.virtual_memory().available]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        own = Path(line.split(":", 2)[-1].lstrip("/"))
        for group, (root, limit, use, cache) in product((own, *own.parents), CGROUP_FILES):
            folder = CGROUPS / root / group
            with suppress(OSError, ValueError):  # no such group, or no limit
                free.append(int((folder / limit).read_text()))
                free[-1] -= int((folder / use).read_text())
                free[-1] += int(dict(map(str.split, (folder / "memory.stat").read_text().splitlines())).get(cache, 0))
    return max(0, int(min(free)))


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
