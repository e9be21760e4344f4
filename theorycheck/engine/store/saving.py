"""Stored results: a folder for each run, with a manifest and CSV tables, and an index of the current ones.

A run's folder is named by a digest of its settings and its numbers, so no other run ever replaces it.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.user_code import is_reference
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.progress import notify
from theorycheck.engine.store.checkpoints import CHECKPOINTS
from theorycheck.engine.store.folder import RESULTS, OutputFolder, digest, read_json, to_json
from theorycheck.engine.store.migrations import FORMAT_VERSION, READABLE_VERSIONS, migrate_manifest, migrate_tables
from theorycheck.engine.store.results import Run, Study
from theorycheck.engine.store.tables import from_csv, to_csv
from theorycheck.errors import InputError

INDEX, MANIFEST, VERDICTS = f"{RESULTS}/index.json", "manifest.json", "verdicts.json"
type Parser = Callable[[dict[str, Any], str, Path], Experiment]  # from its content, source and folder


def save_run(plan: Plan, run: Run, out: OutputFolder) -> str:
    """Returns the name of its folder."""
    tables = {name: to_csv(table) for name, table in run.tables.items()}
    checksums = {name: digest(content) for name, content in tables.items()}
    own_name = f"{plan.experiment.slug}-{digest(to_json([plan.run_digest, checksums]))[:10]}"
    folder = f"{RESULTS}/{own_name}"
    manifest = {
        "format_version": FORMAT_VERSION,
        "experiment": run.experiment.model_dump(mode="json", exclude_none=True),
        "profile": run.profile,
        "seed": run.seed,
        "rows": {name: len(table) for name, table in run.tables.items()},
        "sha256": checksums,
        "provenance": run.provenance,
    }
    if plan.code.homes:
        manifest["source"] = str(source := run.experiment.folder / Path(run.experiment.source).name)
        with suppress(ValueError):  # on another drive
            manifest["relative_source"] = os.path.relpath(source, (out.root / folder).resolve())
    files = {f"{name}.csv": content for name, content in tables.items()} | {MANIFEST: to_json(manifest)}
    out.write({f"{folder}/{name}": content for name, content in files.items()})
    return own_name


def index_file(folders: Iterable[str], skipped: dict[str, str]) -> dict[str, bytes]:
    return {INDEX: to_json({"format_version": FORMAT_VERSION, "runs": list(folders), "skipped": skipped})}


def other_runs(
    out: OutputFolder, experiments: Iterable[Experiment], parse: Parser
) -> tuple[dict[str, Run], dict[str, str]]:
    """The runs that a folder holds of other experiments than these, by their own folders; and those that it skipped."""
    if not (out.root / INDEX).exists():
        return {}, {}
    index, runs = read_versioned(out.root / INDEX, "runs"), {}
    replaced = {each.slug.casefold() for each in experiments}
    for name in index["runs"]:
        if name.rpartition("-")[0].casefold() not in replaced and (out.root / RESULTS / name).exists():
            try:
                runs[name] = _load_run(out.root / RESULTS / name, parse)
            except InputError as error:
                raise InputError(
                    f"the report in {out.root} also covers {name}, which cannot be opened: {error}. "
                    "Mend or move that run, or choose another folder"
                ) from None
    names = {each.name for each in experiments}
    return runs, {name: reason for name, reason in index.get("skipped", {}).items() if name not in names}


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
    try:
        manifest = migrate_manifest(manifest)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is incomplete: {error!r}") from None
    # A user's modules are beside the experiment file, which may have moved along with the results.
    sources = [(folder / manifest[key]).resolve() for key in ("relative_source", "source") if key in manifest]
    modules = next((source.parent for source in sources if source.exists()), sources[-1].parent if sources else folder)
    experiment = parse(manifest["experiment"], str(folder / MANIFEST), modules)
    if manifest["profile"] not in experiment.profiles:
        raise InputError(f"{folder / MANIFEST} names the profile {manifest['profile']!r}, which its experiment lacks")
    labels = [
        axis for axis, value in experiment.grid_of(manifest["profile"]).cells[0].items() if isinstance(value, str)
    ]
    tables = {
        name: _read_table(folder / f"{name}.csv", rows, manifest.get("sha256", {}).get(name), labels)
        for name, rows in manifest["rows"].items()
    }
    made_by = manifest["provenance"]
    # Earlier versions took the digest in another way.
    comparable = manifest["format_version"] >= 3 and any(map(is_reference, experiment.claims.values()))
    if comparable and experiment.user_code().digest != made_by.get("user_source_sha256"):
        notify(f"The code of {experiment.name} has changed since its run. Its old tables are judged by the new claims.")
    return Run(
        experiment=experiment,
        profile=manifest["profile"],
        seed=manifest["seed"],
        tables=migrate_tables(tables, manifest["format_version"]),
        provenance=made_by,
    )


def read_versioned(path: Path, *keys: str) -> dict[str, Any]:
    content = read_json(path)
    if (version := content.get("format_version")) not in READABLE_VERSIONS:
        raise InputError(
            f"{path} has format version {version}, and this theorycheck reads 1 to {FORMAT_VERSION}; upgrade it"
        )
    if missing := [key for key in keys if key not in content]:
        raise InputError(f"{path} lacks the key {missing[0]!r}")
    return content


def _read_table(path: Path, rows: int, checksum: str | None, labels: list[str]) -> pd.DataFrame:
    try:
        content = path.read_bytes()
        table = from_csv(content, labels)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if len(table) != rows or not content.endswith(b"\n"):
        raise InputError(f"{path} does not hold the {rows} whole rows that were written; run the experiment again")
    if checksum not in {None, digest(content), digest(content.replace(b"\r\n", b"\n"))}:  # git may add the returns
        raise InputError(f"{path} has changed since it was written; run the experiment again")
    return table
