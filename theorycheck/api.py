"""Running studies and writing their reports."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from operator import index
from pathlib import Path

import pandas as pd

from theorycheck.engine.cells import Value
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.pools import start_workers, worker_count
from theorycheck.engine.run.preflight import check_plans, try_simulators
from theorycheck.engine.run.replay import replay_failure
from theorycheck.engine.run.runner import carry_out
from theorycheck.engine.run.workers import Workers
from theorycheck.engine.store import comparison
from theorycheck.engine.store import saving as store
from theorycheck.engine.store.folder import OutputFolder
from theorycheck.engine.store.results import Study
from theorycheck.errors import InputError
from theorycheck.reporting.style import DEFAULT_WIDTH, make_style
from theorycheck.theories.loading import chapters_for, load_experiment, parse_experiment
from theorycheck.theories.shipped import shipped_files
lazy from theorycheck.engine.falsify import LEAST_BUDGET, Search, WorstCase
lazy from theorycheck.reporting import report


def run(
    experiments: Experiment | str | Path | Sequence[Experiment | str | Path] | None = None,
    *,
    profile: ProfileName = "quick",
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    scheduler: str | None = None,
) -> Study:
    """Simulate one experiment or several, and judge their claims.

    Parameters
    ----------
    experiments
        Objects, shipped names or files. By default, every shipped one that has the profile.
    profile
        "quick" or "full".
    seed
        Of all random streams.
    jobs
        Worker processes; one per core by default. They change no result.
    out
        A folder for the results and the report. Blocks that it already holds are not computed again, and its report
        also covers the other experiments that were run into it.
    scheduler
        The address of a Dask scheduler, whose workers then simulate. That changes no result either.

    Returns
    -------
    Study
        Of these experiments.

    Examples
    --------
    >>> study = tc.run("reinforce-dimension", jobs=1)
    >>> study.verdicts[["claim", "verdict"]]
                     claim verdict
    0  reinforce-dimension   holds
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
) -> WorstCase:
    """Search for the cell with the largest statistic/bound, and judge the claim there on fresh seeds.

    Parameters
    ----------
    experiment
        An object, a shipped name or a file.
    ranges
        The two ends of each axis, or its labels. Whole ends make a whole axis, and a positive range that spans a factor
        of 10 is searched in logarithms. Any other axis keeps the grid's values.
    claim
        By default, the first.
    budget
        The cells to measure, each with the profile's replicates; at least 20.
    false_alarm
        The most that a true claim can be likely to come out `violated`.
    profile, seed, jobs
        As for `run`.

    Returns
    -------
    WorstCase
        With the `cell`, its `ratio` and its `verdict`.

    Examples
    --------
    >>> claim = tc.Bound("value", "1 / 4")
    >>> experiment = tc.Experiment(simulate=lambda q, rng: q * (1 - q), grid={"q": [0.1]}, claims=[claim], replicates=8)
    >>> found = tc.falsify(experiment, {"q": (0.0, 1.0)}, budget=20, jobs=1)
    >>> round(found.cell["q"], 1), found.verdict.value
    (0.5, 'holds')
    """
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
    style, runs = make_style(), {}
    experiments = [plan.experiment for plan in plans]
    names = [*report.file_names(experiments, style, chapters_for(experiments)), store.INDEX]
    with folder.locked(names):
        folder.make_way([store.INDEX])
        others, skipped_before = store.other_runs(folder, chosen, parse_experiment)
        experiments += [each.experiment for each in others.values()]
        chapters = chapters_for(experiments)
        folder.make_way([*names, *report.file_names(experiments, style, chapters)])
        with closing(carry_out(plans, workers, folder.root)) as finished:
            for plan, each in zip(plans, finished, strict=True):
                runs[store.save_run(plan, each, folder)] = each
                _ = each.findings  # judged now, while the workers are busy with the next
        whole = Study((*others.values(), *runs.values()), skipped_before | skipped)
        with start_workers(jobs) if workers.remote else nullcontext(workers) as drawing:
            # Together, so that an interruption cannot leave the index of one study beside the verdicts of another.
            report.write(whole, style, chapters, folder, drawing, store.index_file([*others, *runs], whole.skipped))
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
    """Write the report, figures and verdicts of a study, without simulating.

    Parameters
    ----------
    study
        Or a folder of results.
    out
        The folder to write to.
    style
        A matplotlib style file.
    width, height
        Of every figure, exactly, in mm, cm, in or pt. By default the height suits the panels.
    format
        Written beside PNG: "pdf", "svg", or "tex" for PDF with LaTeX's tables and figure environments.
    claim, panel
        Write only this claim's figure, or only one of its panels, numbered from 0.
    jobs
        Processes that draw; one per core by default.

    Returns
    -------
    Study
        The one that was reported.

    Examples
    --------
    >>> study = tc.write_report(tc.run("reinforce-dimension", jobs=1), "paper", width="84mm", format="tex", jobs=1)
    """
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
        experiments = [each.experiment for each in loaded.runs]
        chapters = chapters_for(experiments)
        folder.make_way(report.file_names(experiments, chosen_style, chapters))
        report.write(loaded, chosen_style, chapters, folder, workers)
    return loaded


def load_results(folder: str | Path) -> Study:
    """Open stored results. If they name a claim of your own, its module is imported and so run.

    Parameters
    ----------
    folder
        An output folder, or one run's folder under its `results`.

    Returns
    -------
    Study
        The latest run of each experiment.

    Examples
    --------
    >>> study = tc.run("reinforce-dimension", jobs=1, out="stored")
    >>> tc.load_results("stored").verdicts.equals(study.verdicts)
    True
    """
    return store.load_study(folder, parse_experiment)


def replay(folder: str | Path, **place: Value | None) -> pd.DataFrame:
    """Compute a failed replicate again, in this process, and raise whatever it raises.

    Parameters
    ----------
    folder
        Of the results.
    **place
        Its `experiment`, `claim`, `block`, `replicate` and any axis. Of those that match, it is the first that raised,
        or else the first that failed in another way.

    Returns
    -------
    pandas.DataFrame
        Its rows, if it does not raise.

    Examples
    --------
    >>> with open("fragile.py", "w") as module:
    ...     print("def simulate(n, rng): return 1 / (n - 20)", file=module)
    >>> claim = tc.Bound("value", 1)
    >>> experiment = tc.Experiment(simulate="fragile:simulate", grid={"n": [10, 20, 30]}, claims=[claim], replicates=8)
    >>> len(tc.run(experiment, jobs=1, out="failed").errors)
    8
    >>> tc.replay("failed", n=20)
    Traceback (most recent call last):
    ZeroDivisionError: division by zero...
    """
    return replay_failure(load_results(folder), {key: value for key, value in place.items() if value is not None})


def compare(old: str | Path, new: str | Path) -> pd.DataFrame:
    """List what moved between two studies. What only the new one has is no change.

    Parameters
    ----------
    old, new
        Output folders, or their verdicts.json.

    Returns
    -------
    pandas.DataFrame
        A row for each verdict that changed or vanished, and each estimate that moved beyond its Monte Carlo error.

    Examples
    --------
    >>> studies = [tc.run("reinforce-dimension", seed=seed, jobs=1, out=f"seed-{seed}") for seed in (0, 1)]
    >>> tc.compare("seed-0", "seed-1").empty
    True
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
