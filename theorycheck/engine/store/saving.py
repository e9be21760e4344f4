"""Stored results: a folder for each run, with a manifest and CSV tables, and an index of the current ones.

A run's folder is named by a digest of all that determines its numbers, so other settings never replace it.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.user_code import UserCode
from theorycheck.engine.run.blocks import CONDITIONS
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.workers import notify
from theorycheck.engine.store.checkpoints import CHECKPOINTS
from theorycheck.engine.store.folder import RESULTS, OutputFolder, digest, read_json, to_json
from theorycheck.engine.store.migrations import FORMAT_VERSION, READABLE_VERSIONS, migrate
from theorycheck.engine.store.results import Run, Study
from theorycheck.errors import InputError

INDEX, MANIFEST, VERDICTS = f"{RESULTS}/index.json", "manifest.json", "verdicts.json"
Parser: TypeAlias = Callable[[dict[str, Any], str, Path], Experiment]  # from its content, source and folder


def run_folder(plan: Plan) -> str:
    return f"{plan.experiment.slug}-{plan.run_digest[:10]}"


def file_names(plan: Plan) -> list[str]:
    """What `save_run` will write."""
    folder, tables = (
        f"{RESULTS}/{run_folder(plan)}",
        [CONDITIONS, *plan.experiment.simulator.other_tables(), *plan.experiment.claims],
    )
    return [f"{folder}/{MANIFEST}", *(f"{folder}/{table}.csv" for table in tables)]


def save_run(plan: Plan, run: Run, out: OutputFolder) -> None:
    folder = f"{RESULTS}/{run_folder(plan)}"
    tables = {name: to_csv(table) for name, table in run.tables.items()}
    manifest = {
        "format_version": FORMAT_VERSION,
        "experiment": run.experiment.model_dump(mode="json", exclude_none=True),
        "profile": run.profile,
        "seed": run.seed,
        "rows": {name: len(table) for name, table in run.tables.items()},
        "sha256": {name: digest(content) for name, content in tables.items()},
        "provenance": run.provenance,
    }
    if plan.user_code:
        manifest["source"] = str(source := run.experiment.folder / Path(run.experiment.source).name)
        with suppress(ValueError):  # on another drive
            manifest["relative_source"] = os.path.relpath(source, (out.root / folder).resolve())
    files = {f"{name}.csv": content for name, content in tables.items()} | {MANIFEST: to_json(manifest)}
    out.write({f"{folder}/{name}": content for name, content in files.items()})


def index_file(plans: Iterable[Plan], study: Study) -> dict[str, bytes]:
    index = {"format_version": FORMAT_VERSION, "runs": list(map(run_folder, plans)), "skipped": study.skipped}
    return {INDEX: to_json(index)}


def to_csv(table: pd.DataFrame) -> bytes:
    content = BytesIO()
    table.to_csv(content, index=False, lineterminator="\n")
    return content.getvalue()


def entry_file(folder: str | Path) -> Path:
    """The index of an output folder, or the manifest of a run's own folder."""
    root = Path(folder)
    for name in (INDEX, MANIFEST):
        if (root / name).exists():
            return root / name
    advice = "; its run has not finished, and goes on with the same command" if (root / CHECKPOINTS).is_dir() else ""
    raise InputError(f"{root} holds no results: it has no {INDEX}{advice}")


def load_study(folder: str | Path, parse: Parser) -> Study:
    """Open the latest study in an output folder, or any one run's folder under its `results`."""
    entry = entry_file(folder)
    if entry.name == MANIFEST:
        return Study((_load_run(entry.parent, parse),))
    index = read_versioned(entry, "runs")
    return Study(tuple(_load_run(entry.parent / name, parse) for name in index["runs"]), index.get("skipped", {}))


def _load_run(folder: Path, parse: Parser) -> Run:
    manifest = read_versioned(folder / MANIFEST, "experiment", "profile", "seed", "rows", "provenance")
    # A user's modules are beside the experiment file, which may have moved along with the results.
    sources = [(folder / manifest[key]).resolve() for key in ("relative_source", "source") if key in manifest]
    modules = next((source.parent for source in sources if source.exists()), sources[-1].parent if sources else folder)
    experiment = parse(manifest["experiment"], str(folder / MANIFEST), modules)
    if manifest["profile"] not in experiment.profiles:
        raise InputError(f"{folder / MANIFEST} names the profile {manifest['profile']!r}, which its experiment lacks")
    tables = {
        name: _read_table(folder / f"{name}.csv", rows, manifest.get("sha256", {}).get(name))
        for name, rows in manifest["rows"].items()
    }
    run = Run(experiment, manifest["profile"], manifest["seed"], tables, manifest["provenance"])
    if experiment.user_claims and _code_has_changed(run):
        notify(f"The code of {experiment.name} has changed since its run. Its old tables are judged by the new claims.")
    return migrate(run, manifest["format_version"])


def _code_has_changed(run: Run) -> bool:
    try:
        code = UserCode.of(run.experiment)
    except InputError:
        return True
    return code is not None and code.digest != run.provenance.get("user_source_sha256")


def read_versioned(path: Path, *keys: str) -> dict[str, Any]:
    content = read_json(path)
    if (version := content.get("format_version")) not in READABLE_VERSIONS:
        raise InputError(
            f"{path} has format version {version}, and this theorycheck reads 1 to {FORMAT_VERSION}; upgrade it"
        )
    if missing := [key for key in keys if key not in content]:
        raise InputError(f"{path} lacks the key {missing[0]!r}")
    return content


def _read_table(path: Path, rows: int, checksum: str | None) -> pd.DataFrame:
    try:
        content = path.read_bytes()
        table = pd.read_csv(BytesIO(content))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if len(table) != rows or not content.endswith(b"\n"):
        raise InputError(f"{path} does not hold the {rows} whole rows that were written; run the experiment again")
    if checksum not in {None, digest(content), digest(content.replace(b"\r\n", b"\n"))}:  # git may add the returns
        raise InputError(f"{path} has changed since it was written; run the experiment again")
    return table
