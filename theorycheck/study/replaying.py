"""Computing a stored replicate again, to see why it failed."""

from pathlib import Path

import pandas as pd

from theorycheck.errors import InputError, unknown
from theorycheck.study.plan import Plan
from theorycheck.study.provenance import differences
from theorycheck.study.results import Study
from theorycheck.study.store import load_results
from theorycheck.study.workers import notify


def replay(
    folder: str | Path,
    *,
    experiment: str | None = None,
    claim: str | None = None,
    n: int | None = None,
    p: int | None = None,
    block: int | None = None,
    replicate: int | None = None,
) -> pd.DataFrame:
    """Compute a failed replicate of the results in `folder` again, in this process, and raise whatever it raises.

    Of those that match, it is the first that raised, or else the first that failed in another way. If it does not
    raise, its rows in the claim's table are returned.
    """
    study = load_results(folder)
    runs = {run.experiment.name: run for run in study.runs}
    for kind, name, known in (("experiment", experiment, list(runs)), ("claim", claim, study.claims)):
        if name is not None and name not in known:
            raise InputError(unknown(kind, name, known))
    wanted = {"experiment": experiment, "claim": claim, "n": n, "p": p, "block": block, "replicate": replicate}
    chosen = _choose(study, {key: value for key, value in wanted.items() if value is not None})

    run = runs[chosen.experiment]
    if reason := run.experiment.missing_extra():
        raise InputError(reason)
    plan = Plan(run.experiment, run.profile, run.seed)
    if changed := differences({key: value for key, value in run.provenance.items() if key != "finished"}, plan.made_by):
        notify(f"The software has changed since this run, so the replicate may differ: {'; '.join(changed)}.")
    (its_block,) = (
        each for each in plan.blocks() if (each.n, each.p, each.index) == (chosen.n, chosen.p, chosen.block)
    )
    measured = its_block.measure()[1][chosen.claim]
    if (error := measured.errors.get(chosen.replicate)) is not None:
        error.add_note("Replayed: " + ", ".join(f"{key} {chosen[key]}" for key in wanted))
        raise error
    return its_block.placed(measured.table[measured.table.replicate == chosen.replicate])


def _choose(study: Study, wanted: dict[str, str | int]) -> pd.Series:
    for candidates in (study.errors, study.failures):
        for key, value in wanted.items():
            candidates = candidates[candidates[key] == value]
        if len(candidates):
            return candidates.iloc[0]
    place = ", ".join(f"{key} {value}" for key, value in wanted.items())
    raise InputError(f"no replicate with {place} has failed" if place else "no replicate has failed")
