"""From experiments to tables. Workers only compute: this process alone writes, each block as it arrives."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.user_code import UserCode
from theorycheck.engine.run.blocks import one_thread
from theorycheck.engine.run.memory import check_worker_memory
from theorycheck.engine.run.plan import Part, Plan, software_for
from theorycheck.engine.run.provenance import check_same, finished_now
from theorycheck.engine.run.workers import Workers, notify
from theorycheck.engine.store.checkpoints import CHECKPOINTS, Checkpoints
from theorycheck.engine.store.records import from_records, to_record
from theorycheck.engine.store.results import Run


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs for one part of a plan."""

    plan_number: int
    experiment: Experiment
    part: Part
    software: dict[str, str]
    user_code: UserCode | None
    remote: bool

    def run(self) -> tuple[int, str, bytes]:
        experiment = self.experiment
        check_same(self.software, software_for(experiment), "a worker")
        bound = self.user_code.in_use(experiment, self.remote) if self.user_code else nullcontext(experiment)
        with one_thread(), bound as experiment:
            try:
                return self.plan_number, self.part.key, to_record(self.part.run(experiment))
            except Exception as error:
                error.add_note(f"In the experiment {experiment.name}, at {self.part.key}")
                raise


def carry_out(plans: Sequence[Plan], workers: Workers, folder: Path | None = None) -> Generator[Run, None, None]:
    """Yields each plan's run as soon as it is complete, while the workers go on. `folder` holds the checkpoints."""
    if workers.memory_limit:
        for plan in plans:
            check_worker_memory(plan.experiment, plan.profile, workers.memory_limit)
    kept = {number: _checkpoints(plan, folder) for number, plan in enumerate(plans)}
    parts, software = [plan.parts() for plan in plans], [software_for(plan.experiment) for plan in plans]
    tasks = [
        Task(
            plan_number=number,
            experiment=plan.experiment,
            part=part,
            software=software[number],
            user_code=plan.user_code,
            remote=workers.remote,
        )
        for number, plan in enumerate(plans)
        for part in parts[number]
        if part.key not in kept[number]
    ]
    missing, total = Counter(task.plan_number for task in tasks), sum(map(len, parts))
    if len(tasks) < total:
        notify(f"Reusing {total - len(tasks):,} of {total:,} blocks.")

    with _progress() as progress, workers.doing(task.run for task in tasks) as results:
        bar = progress.add_task("", total=len(tasks))
        for number, plan in enumerate(plans):
            progress.update(bar, description=escape(plan.experiment.name))
            while missing[number]:
                owner, key, record = next(results)
                kept[owner][key] = record
                missing[owner] -= 1
                progress.advance(bar)
            records = kept.pop(number)
            tables = from_records(records[part.key] for part in parts[number])
            yield Run(plan.experiment, plan.profile, plan.seed, tables, finished_now() | plan.made_by)
        next(results, None)  # lets joblib finish, and keep its workers


def _checkpoints(plan: Plan, folder: Path | None) -> Checkpoints | dict[str, bytes]:
    if folder is None:
        return {}
    name = f"{plan.experiment.slug}-{plan.block_digest[:10]}.blocks"
    return Checkpoints(folder / CHECKPOINTS / name, plan.block_digest)


def _progress() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter))
