"""From plans to tables. Workers only compute: this process alone writes, each block as it arrives."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.run.plan import Part, Plan
from theorycheck.engine.run.progress import notify
from theorycheck.engine.run.provenance import finished_now
from theorycheck.engine.run.tasks import Task
from theorycheck.engine.run.workers import Workers
from theorycheck.engine.store.checkpoints import CHECKPOINTS, Checkpoints
from theorycheck.engine.store.records import from_records, to_record
from theorycheck.engine.store.results import Run
from theorycheck.errors import InputError

type Records = Checkpoints | dict[str, bytes]


def carry_out(plans: Sequence[Plan], workers: Workers, folder: Path | None = None) -> Generator[Run]:
    """Yields each plan's run as soon as it is complete, while the workers go on. `folder` holds the checkpoints."""
    kept = {plan: _checkpoints(plan, folder) for plan in plans}
    _discard_outdated(kept, workers)
    work = [(plan, part) for plan in plans for part in plan.parts if part.key not in kept[plan]]
    missing, total = Counter(plan for plan, _ in work), sum(len(plan.parts) for plan in plans)
    if len(work) < total:
        notify(f"Reusing {total - len(work):,} of {total:,} blocks.")

    with closing(_computed(work, workers)) as results:
        for plan in plans:
            while missing[plan]:
                owner, part, record = next(results)
                kept[owner][part.key] = record
                missing[owner] -= 1
            records = kept.pop(plan)
            yield Run(
                experiment=plan.experiment,
                profile=plan.profile,
                seed=plan.seed,
                tables=_tables(plan, from_records(records[part.key] for part in plan.parts)),
                provenance=finished_now() | plan.made_by,
            )


def _tables(plan: Plan, of_blocks: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    experiment = plan.experiment
    if not experiment.simulator.stores_every_column:
        return of_blocks
    try:
        with plan.code.importable():
            return experiment.simulator.claim_tables(of_blocks, experiment.workload(plan.profile).claims)
    except ConfigError as error:
        raise InputError(f"{experiment.source}: {error}") from None


def _discard_outdated(kept: dict[Plan, Records], workers: Workers) -> None:
    """No digest covers all that a user's code may read. So a saved block of each cell must come out the same again."""
    samples: dict[tuple[Plan, object], Part] = {}
    for plan, records in kept.items():
        for part in plan.parts if plan.experiment.has_user_code else ():
            if part.key in records:
                samples.setdefault((plan, part.cell_key), part)
    again = list(_computed([(plan, part) for (plan, _), part in samples.items()], workers))
    for plan in dict.fromkeys([plan for plan, part, record in again if record != kept[plan][part.key]]):
        notify(f"A saved block of {plan.experiment.name} now comes out differently, so all are computed again.")
        kept[plan].clear()


def _computed(work: list[tuple[Plan, Part]], workers: Workers) -> Generator[tuple[Plan, Part, bytes]]:
    named = {f"{plan.experiment.name} at {part}": (plan, part) for plan, part in work}
    parcels = {plan: plan.parcel(workers) for plan in {plan for plan, _ in work}}
    tasks = {name: Task(parcels[plan], partial(_record, part)) for name, (plan, part) in named.items()}
    with closing(workers.results(tasks)) as results:
        for name, record in results:
            yield *named[name], record


def _record(part: Part, experiment: Experiment) -> bytes:
    try:
        return to_record(part.run(experiment))
    except Exception as error:
        error.add_note(f"In the experiment {experiment.name}, at {part}")
        raise


def _checkpoints(plan: Plan, folder: Path | None) -> Records:
    if folder is None:
        return {}
    name = f"{plan.experiment.slug}-{plan.block_digest[:10]}.blocks"
    return Checkpoints(folder / CHECKPOINTS / name, plan.block_digest)
