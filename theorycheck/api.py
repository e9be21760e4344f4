"""Running studies and writing their reports."""

from collections.abc import Sequence
from contextlib import closing
from operator import index
from pathlib import Path

import pandas as pd

from theorycheck.engine.cells import Value
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.preflight import check_runnable
from theorycheck.engine.run.replay import replay_failure
from theorycheck.engine.run.runner import carry_out
from theorycheck.engine.run.workers import start_workers, worker_count
from theorycheck.engine.store import saving as store
from theorycheck.engine.store.folder import OutputFolder
from theorycheck.engine.store.results import Run, Study
from theorycheck.errors import InputError
from theorycheck.reporting import report
from theorycheck.reporting.style import DEFAULT_WIDTH, make_style
from theorycheck.theories.loading import load_experiment, parse_experiment
from theorycheck.theories.shipped import shipped_files


def run(
    experiments: Experiment | str | Path | Sequence[Experiment | str | Path] | None = None,
    *,
    profile: ProfileName = "quick",
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    scheduler: str | None = None,
) -> Study:
    """Run one experiment or several: objects, shipped names or files. By default, every shipped one with this profile.

    With `out`, the results and the report are written to that folder, and blocks that it already holds are not computed
    again. `jobs` defaults to the number of cores. With the address of a Dask `scheduler`, its workers simulate. Neither
    changes any result.
    """
    chosen, seed, jobs = _chosen(experiments, profile), index(seed), worker_count(jobs)
    skipped = {each.name: reason for each in chosen if (reason := each.missing_extra())}
    chosen = [each for each in chosen if not each.missing_extra()]
    check_runnable(chosen, profile, seed, local_jobs=jobs if scheduler is None else 0)
    plans = [Plan(experiment, profile, seed) for experiment in chosen]
    if out is None:
        return Study(_simulate(plans, jobs, scheduler), skipped)

    folder, style = OutputFolder(out), make_style()
    stored = [name for plan in plans for name in store.file_names(plan)]
    with folder.reserved([*report.file_names(chosen, style), store.INDEX, *stored]):
        study = Study(_simulate(plans, jobs, scheduler, folder), skipped)
        # Together, so that an interruption cannot leave the index of one study beside the verdicts of another.
        report.write(study, style, folder, jobs, store.index_file(plans, study))
    return study


def _simulate(
    plans: list[Plan], jobs: int, scheduler: str | None, folder: OutputFolder | None = None
) -> tuple[Run, ...]:
    runs, root = [], folder.root if folder else None
    with start_workers(jobs, scheduler) as workers, closing(carry_out(plans, workers, root)) as finished:
        for plan, each in zip(plans, finished, strict=True):
            runs.append(each)
            if folder:
                store.save_run(plan, each, folder)
                _ = each.findings  # judged now, while the workers are busy with the next
    return tuple(runs)


def write_report(
    study: Study | str | Path,
    out: str | Path,
    *,
    style: str | Path | None = None,
    width: str = DEFAULT_WIDTH,
    format: str = "pdf",
    jobs: int | None = None,
) -> Study:
    """Write the report, figures and verdicts of a study, or of a folder of results, without simulating.

    `style` is a matplotlib style file. Every figure is exactly `width` wide, and is written as PNG and as `format`.
    """
    chosen_style, folder, jobs = make_style(style, width, format), OutputFolder(out), worker_count(jobs)
    if not isinstance(study, Study):
        store.entry_file(study)  # a mistyped folder is refused before it is made
    with folder.reserved():
        # Read under the lock, or a run that ended just now could get the report of the one before it.
        loaded = study if isinstance(study, Study) else load_results(study)
        with folder.reserved(report.file_names([each.experiment for each in loaded.runs], chosen_style)):
            report.write(loaded, chosen_style, folder, jobs)
    return loaded


def load_results(folder: str | Path) -> Study:
    """Open the latest study in an output folder, or any one run's folder under its `results`."""
    return store.load_study(folder, parse_experiment)


def replay(folder: str | Path, **place: Value | None) -> pd.DataFrame:
    """Compute a failed replicate of the results in `folder` again, in this process, and raise whatever it raises.

    `place` may give its `experiment`, `claim`, `block`, `replicate` and any axis. Of those that match, it is the first
    that raised, or else the first that failed in another way. If it does not raise, its rows are returned.
    """
    return replay_failure(load_results(folder), {key: value for key, value in place.items() if value is not None})


def _chosen(
    experiments: Experiment | str | Path | Sequence[Experiment | str | Path] | None, profile: str
) -> list[Experiment]:
    if profile not in {"quick", "full"}:
        raise InputError(f"profile is {profile!r}, but must be 'quick' or 'full'")
    if experiments is None:
        return [shipped for shipped in map(load_experiment, shipped_files()) if profile in shipped.profiles]
    given = [experiments] if isinstance(experiments, Experiment | str | Path) else experiments
    if not given:
        raise InputError("there are no experiments to run")
    return [each if isinstance(each, Experiment) else load_experiment(each) for each in given]
