"""Running studies and writing their reports."""

from collections.abc import Sequence
from operator import index
from pathlib import Path

from theorycheck.errors import InputError
from theorycheck.reporting import report
from theorycheck.reporting.style import DEFAULT_WIDTH, make_style
from theorycheck.study import store
from theorycheck.study.experiment import Experiment, ProfileName, load_experiment
from theorycheck.study.files import shipped_names
from theorycheck.study.folder import OutputFolder
from theorycheck.study.preflight import check_runnable
from theorycheck.study.results import Study
from theorycheck.study.runner import simulate, worker_count


def run(
    experiments: Experiment | str | Path | Sequence[Experiment | str | Path] | None = None,
    *,
    profile: ProfileName = "quick",
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
) -> Study:
    """Run one experiment or several: objects, shipped names or files. By default, every shipped one with this profile.

    With `out`, the results and the report are written to that folder. `jobs` defaults to the number of cores, and
    changes no result.
    """
    chosen, seed, jobs = _chosen(experiments, profile), index(seed), worker_count(jobs)
    check_runnable(chosen, profile, seed)
    if out is None:
        return Study(tuple(simulate(chosen, profile, seed, jobs)))

    folder, style = OutputFolder(out), make_style()
    stored = [name for experiment in chosen for name in store.file_names(experiment, profile, seed)]
    folder.reserve([*report.file_names(chosen, style), store.INDEX, *stored])
    runs = []
    for finished in simulate(chosen, profile, seed, jobs):
        store.save_run(finished, folder)
        runs.append(finished)
    store.save_index(runs, folder)
    study = Study(tuple(runs))
    report.write(study, style, folder, jobs)
    return study


def write_report(
    study: Study,
    out: str | Path,
    *,
    style: str | Path | None = None,
    width: str = DEFAULT_WIDTH,
    format: str = "pdf",
    jobs: int | None = None,
) -> None:
    """Write the report, its figures and the verdicts, without simulating.

    `style` is a matplotlib style file. Every figure is exactly `width` wide, and is written as PNG and as `format`.
    """
    chosen_style, folder, jobs = make_style(style, width, format), OutputFolder(out), worker_count(jobs)
    folder.reserve(report.file_names([each.experiment for each in study.runs], chosen_style))
    report.write(study, chosen_style, folder, jobs)


def _chosen(
    experiments: Experiment | str | Path | Sequence[Experiment | str | Path] | None, profile: str
) -> list[Experiment]:
    if profile not in {"quick", "full"}:
        raise InputError(f"profile is {profile!r}, but must be 'quick' or 'full'")
    if experiments is None:
        return [shipped for shipped in map(load_experiment, shipped_names()) if profile in shipped.profiles]
    given = [experiments] if isinstance(experiments, Experiment | str | Path) else experiments
    if not given:
        raise InputError("there are no experiments to run")
    return [each if isinstance(each, Experiment) else load_experiment(each) for each in given]
