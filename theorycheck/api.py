"""Running studies and writing their reports."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from theorycheck.engine.cells import Value
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.preflight import check_plans, try_simulators
from theorycheck.engine.run.replay import replay_failure
from theorycheck.engine.run.runner import carry_out
from theorycheck.engine.run.workers import Workers, start_workers, worker_count
from theorycheck.engine.store import comparison
from theorycheck.engine.store import saving as store
from theorycheck.engine.store.folder import OutputFolder
from theorycheck.engine.store.results import Study
from theorycheck.errors import InputError
from theorycheck.reporting.style import DEFAULT_WIDTH, make_style
from theorycheck.theories.loading import load_experiment, parse_experiment
from theorycheck.theories.shipped import shipped_files

if TYPE_CHECKING:
    from theorycheck.engine.falsify import WorstCase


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
    again. Its report also covers the other experiments that were run into it. `jobs` defaults to the number of cores.
    With the address of a Dask `scheduler`, its workers simulate. Neither
    changes any result.
    """
    chosen, jobs = _chosen(experiments, profile), worker_count(jobs)
    skipped = {each.name: reason for each in chosen if (reason := each.missing_extra())}
    plans = [Plan(each, profile, index(seed)) for each in chosen if each.name not in skipped]
    check_plans(plans)
    with _workers_for(chosen, jobs, scheduler) as workers:
        try_simulators(plans, workers, jobs)
        if out is None:
            return Study(tuple(carry_out(plans, workers)), skipped)
        return _run_into(OutputFolder(out), chosen, plans, skipped, workers, jobs)


def falsify(
    experiment: Experiment | str | Path,
    ranges: Mapping[str, Sequence[Value]],
    *,
    claim: str | None = None,
    budget: int = 200,
    false_alarm: float = 0.01,
    profile: ProfileName = "quick",
    seed: int = 0,
    jobs: int | None = None,
) -> "WorstCase":
    """Search for the cell with the largest statistic/bound, and judge the claim there on fresh seeds.

    Parameters
    ----------
    ranges
        The two ends of each axis, or its labels. Whole ends make a whole axis, and a positive range that spans a factor
        of 10 is searched in logarithms. Any other axis keeps the grid's values.
    claim
        By default, the first.
    budget
        The cells to measure, each with the profile's replicates.
    false_alarm
        The most that a true claim can be likely to come out `violated`.

    Returns
    -------
    WorstCase
        With the `cell`, its `ratio` and its `verdict`.

    Examples
    --------
    >>> found = falsify(experiment, {"n": (30, 3000), "signal": (0.0, 4.0)})
    """
    from theorycheck.engine.falsify import LEAST_BUDGET, Search  # scipy.stats is slow to import

    (chosen,), jobs = _chosen([experiment], profile), worker_count(jobs)
    if index(budget) < LEAST_BUDGET or not 0 < false_alarm < 1:
        raise InputError(f"budget must be {LEAST_BUDGET} or more, and false_alarm between 0 and 1")
    chosen.check_runnable(profile)
    chosen = chosen.replace(claims=[chosen.claim_id(claim or next(iter(chosen.claims)))])
    with _workers_for([chosen], jobs) as workers:
        search = Search.over(chosen, ranges, profile, seed=index(seed), workers=workers, jobs=jobs)
        return search.worst_case(budget, false_alarm)


def _workers_for(chosen: list[Experiment], jobs: int, scheduler: str | None = None) -> AbstractContextManager[Workers]:
    """Processes that are kept, and this one, may hold a user's modules from before an edit."""
    fresh = any(each.references() or (jobs > 1 and each.has_user_code) for each in chosen)
    return start_workers(jobs, scheduler, fresh=fresh)


def _run_into(
    folder: OutputFolder,
    chosen: list[Experiment],
    plans: list[Plan],
    skipped: dict[str, str],
    workers: Workers,
    jobs: int,
) -> Study:
    """The folder's report goes on covering the other experiments that it holds."""
    from theorycheck.reporting import report  # matplotlib is slow to import

    style, runs = make_style(), {}
    names = [*report.file_names([plan.experiment for plan in plans], style), store.INDEX]
    with folder.locked(names):
        folder.make_way([store.INDEX])
        others, skipped_before = store.other_runs(folder, chosen, parse_experiment)
        folder.make_way([*names, *report.file_names([each.experiment for each in others.values()], style)])
        with closing(carry_out(plans, workers, folder.root)) as finished:
            for plan, each in zip(plans, finished, strict=True):
                runs[store.save_run(plan, each, folder)] = each
                _ = each.findings  # judged now, while the workers are busy with the next
        whole = Study((*others.values(), *runs.values()), skipped_before | skipped)
        with start_workers(jobs) if workers.remote else nullcontext(workers) as drawing:
            # Together, so that an interruption cannot leave the index of one study beside the verdicts of another.
            report.write(whole, style, folder, drawing, store.index_file([*others, *runs], whole.skipped))
    return Study(tuple(runs.values()), skipped) if others or skipped_before else whole


def write_report(
    study: Study | str | Path,
    out: str | Path,
    *,
    style: str | Path | None = None,
    width: str = DEFAULT_WIDTH,
    height: str | None = None,
    format: str = "pdf",
    claim: str | None = None,
    panel: int | None = None,
    jobs: int | None = None,
) -> Study:
    """Write the report, figures and verdicts of a study, or of a folder of results, without simulating.

    Parameters
    ----------
    style
        A matplotlib style file.
    width, height
        Of every figure, exactly, in mm, cm, in or pt. By default the height suits the panels.
    format
        Written beside PNG: "pdf", "svg", or "tex" for PDF with LaTeX's tables and figure environments.
    claim, panel
        Write only this claim's figure, or only one of its panels, numbered from 0.

    Returns
    -------
    Study

    Examples
    --------
    >>> study = tc.write_report(tc.run("hoeffding", jobs=1), "paper", width="84mm", format="tex", jobs=1)
    """
    from theorycheck.reporting import report

    chosen_style, folder, jobs = make_style(style, width, format, height), OutputFolder(out), worker_count(jobs)
    if claim is None and panel is not None:
        raise InputError("panel has no meaning without a claim")
    if not isinstance(study, Study):
        store.entry_file(study)  # a mistyped folder is refused before it is made
    with folder.locked(), start_workers(jobs if claim is None else 1) as workers:
        # Read under the lock, or a run that ended just now could get the report of the one before it.
        loaded = study if isinstance(study, Study) else load_results(study)
        if claim is not None:
            folder.write(report.claim_files(loaded, claim, panel, chosen_style, workers))
            return loaded
        folder.make_way(report.file_names([each.experiment for each in loaded.runs], chosen_style))
        report.write(loaded, chosen_style, folder, workers)
    return loaded


def load_results(folder: str | Path) -> Study:
    """Open the latest run of each experiment in an output folder, or any one run's folder under its `results`."""
    return store.load_study(folder, parse_experiment)


def replay(folder: str | Path, **place: Value | None) -> pd.DataFrame:
    """Compute a failed replicate of the results in `folder` again, in this process, and raise whatever it raises.

    `place` may give its `experiment`, `claim`, `block`, `replicate` and any axis. Of those that match, it is the first
    that raised, or else the first that failed in another way. If it does not raise, its rows are returned.
    """
    return replay_failure(load_results(folder), {key: value for key, value in place.items() if value is not None})


def compare(old: str | Path, new: str | Path) -> pd.DataFrame:
    """One row for each verdict that changed or vanished, and each estimate that moved beyond its Monte Carlo error.

    `old` and `new` are output folders, or their verdicts.json. What only `new` has is not a change.
    """
    return comparison.compare(Path(old), Path(new), load_results)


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
