"""Computing a stored replicate again, to see why it failed."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import pandas as pd

from theorycheck.engine.cells import Value
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.progress import notify
from theorycheck.engine.run.provenance import differences
from theorycheck.engine.store.results import Study
from theorycheck.errors import InputError, unknown

UNCOMPARED = {"finished", "user_function_sha256", "user_imports_sha256"}


def replay_failure(study: Study, wanted: Mapping[str, Value]) -> pd.DataFrame:
    """`wanted` has values for some columns of the study's `failures`."""
    runs = {run.experiment.name: run for run in study.runs}
    for kind, known in (("experiment", list(runs)), ("claim", study.claims)):
        if kind in wanted and wanted[kind] not in known:
            raise InputError(unknown(kind, str(wanted[kind]), known))
    for key in wanted.keys() - set(study.failures):
        raise InputError(unknown("axis", key, study.axes))
    chosen = _choose(study, wanted)

    run = runs[chosen.experiment]
    if reason := run.experiment.missing_extra():
        raise InputError(reason)
    plan = Plan(run.experiment, run.profile, run.seed)
    if changed := differences(
        *(
            {key: value for key, value in each.items() if key not in UNCOMPARED}
            for each in (run.provenance, plan.made_by)
        )
    ):
        notify(f"The software has changed since this run, so the replicate may differ: {'; '.join(changed)}.")
    its_block = next(
        each for each in plan.blocks() if each.index == chosen.block and chosen[list(each.cell)].to_dict() == each.cell
    )
    with plan.code.importable():
        measured = its_block.measure(run.experiment, its_block.measures(run.experiment))[1][chosen.claim]
    if (error := measured.errors.get(chosen.replicate)) is not None:
        error.add_note(f"Replayed: {chosen.claim} in {chosen.experiment}, at {its_block}, replicate {chosen.replicate}")
        raise error
    rows = measured.table[measured.table.replicate == chosen.replicate]
    return pd.DataFrame(its_block.placed(rows, len(rows)), index=rows.index)


def _choose(study: Study, wanted: Mapping[str, Value]) -> pd.Series:
    for candidates in (study.errors, study.failures):
        for key, value in wanted.items():
            candidates = candidates[candidates[key].map(partial(_matches, value)).astype(bool)]
        if len(candidates):
            return candidates.iloc[0]
    place = ", ".join(f"{key} {value}" for key, value in wanted.items())
    raise InputError(f"no replicate with {place} has failed" if place else "no replicate has failed")


def _matches(wanted: Value, found: Value) -> bool:
    """The command line gives every value as text."""
    with suppress(ValueError):
        return str(wanted) == str(found) or (not isinstance(found, str) and float(wanted) == float(found))
    return False
