"""Refusing a study that will not fit in memory. The multiples below are measured peaks, rounded."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import log, prod
from pathlib import Path

import numpy as np
import psutil

from theorycheck.errors import InputError
from theorycheck.models.glm.model import FAMILIES
from theorycheck.study.experiment import Experiment, ProfileName
from theorycheck.study.sections.design import SectionWithDesign
from theorycheck.study.sections.model import ModelSection

FLOAT = 8  # bytes, as are all sizes here
PROCESS = 150 * 2**20  # Python and the libraries
RESULT = 200  # for one replicate of one claim: its row, and the copies made to store and judge it
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@dataclass(frozen=True)
class Need:
    size: int
    cause: str  # with the key that would lower it


def check_memory(experiments: Sequence[Experiment], profile: ProfileName, jobs: int) -> None:
    """For this machine, with `jobs` blocks at a time. With none, it still builds each model and holds the results."""
    free, results = free_memory(), 0
    for experiment in experiments:
        own_results = _results(experiment, profile)
        results += own_results.size
        if results > free:
            raise _too_large(experiment, results, f"{_gib(free)} are free", [own_results])
        needs = _needs(experiment, profile, simulating=jobs > 0)
        each = _total(needs) + (PROCESS if jobs > 1 else 0)
        if (total := results + max(jobs, 1) * each) > free:
            fitting = (free - results) // each
            advice = f"; with jobs = {fitting} it would fit" if fitting else ""
            split = f" ({_gib(each)} for each of {jobs} jobs)" if jobs > 1 else ""
            raise _too_large(experiment, total, f"{_gib(free)} are free", needs, split, advice)


def block_memory(experiment: Experiment, profile: ProfileName) -> int:
    """For the largest block and its model."""
    return _total(_needs(experiment, profile, simulating=True))


def check_worker_memory(experiment: Experiment, profile: ProfileName, limit: int) -> None:
    if (total := PROCESS + block_memory(experiment, profile)) > limit:
        needs = _needs(experiment, profile, simulating=True)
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


def _needs(experiment: Experiment, profile: ProfileName, simulating: bool) -> list[Need]:
    """Of one worker, in the cell that needs most."""
    model, cells = experiment.model, experiment.grid_of(profile).cells
    replicates, draws = experiment.block_sizes(profile)[0], experiment.profiles[profile].draws

    def in_cell(n: int, p: int, rows: int, entries: int) -> list[Need]:
        # Outside the GLM families each data set has its own information matrix, and weighted copies of the design.
        own_copies = 0 if model is None or model.family in FAMILIES else 2 * (entries + p * p + 6 * rows)
        at = f"at n = {n:,}, p = {p:,}"
        setting = [
            Need(FLOAT * (4 * entries + 24 * rows), f"a model of {rows:,} rows {at} (model.rows)"),
            Need(FLOAT * 12 * p * p * bool(model), f"the p × p matrices {at} (grid.p)"),
        ]
        block = [
            Need(
                FLOAT * replicates * (3 * rows + own_copies), f"a block of {replicates:,} data sets {at} (block_size)"
            ),
            Need(FLOAT * draws * (12 + 3 * p), f"{draws:,} draws {at} (profiles.{profile}.draws)"),
        ]
        return setting + block if simulating else setting

    return max((in_cell(*each) for each in _shapes(model, cells)), key=_total)


def _shapes(section: ModelSection | None, cells: list[tuple[int, int]]) -> Iterator[tuple[int, int, int, int]]:
    """n, p and `_shape`, from the smallest cell up. A model that may have to be built is not, once it would not fit."""
    size, entries, growth, free = 1, 0, 0.0, free_memory()
    for n, p in sorted(cells, key=prod):
        if FLOAT * (foreseen := int(entries * (n * p / size) ** growth)) > free:
            yield n, p, 0, foreseen
            return
        rows, found = _shape(section, n, p) if section else (0, 0)
        if entries and found and n * p > size and not isinstance(section, SectionWithDesign):
            growth = min(1.0, log(found / entries) / log(n * p / size))
        size, entries = n * p, found
        yield n, p, rows, entries


def _shape(section: ModelSection, n: int, p: int) -> tuple[int, int]:
    """The numbers in one data set, and those in the model's own arrays."""
    if isinstance(section, SectionWithDesign):
        rows = 0 if section.data_set else section.row_count(n, p)  # the real designs are small
        return rows, rows * p
    try:
        model, truth = section.build(n, p, rng := np.random.default_rng(0))
        entries = sum(each.size for each in vars(model).values() if isinstance(each, np.ndarray))
        return model.simulate(truth, 1, rng=rng).size, entries
    except MemoryError:
        return n, n * p
    except Exception:
        return 0, 0  # the checks that follow name the fault, or the run records it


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
