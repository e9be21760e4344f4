"""Stored results: a folder for each run, with a manifest and CSV tables, and an index of the current ones.

A run's folder is named by a digest of all that determines its numbers, so other settings never replace it.
"""

import hashlib
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from theorycheck.errors import InputError
from theorycheck.study.blocks import CONDITIONS
from theorycheck.study.experiment import Experiment, ProfileName
from theorycheck.study.folder import OutputFolder, read_json, to_json
from theorycheck.study.migrations import FORMAT_VERSION, READABLE_VERSIONS, migrate
from theorycheck.study.observed import OBSERVED
from theorycheck.study.provenance import software
from theorycheck.study.results import Run, Study

RESULTS, INDEX, MANIFEST, VERDICTS = "results", "results/index.json", "manifest.json", "verdicts.json"


def run_folder(experiment: Experiment, profile: ProfileName, seed: int) -> str:
    digest = hashlib.sha256(to_json([experiment.model_dump(mode="json"), profile, seed, software()])).hexdigest()
    return f"{experiment.slug}-{digest[:10]}"


def file_names(experiment: Experiment, profile: ProfileName, seed: int) -> list[str]:
    """What `save_run` will write."""
    tables = [CONDITIONS, OBSERVED, *experiment.claims]
    folder = f"{RESULTS}/{run_folder(experiment, profile, seed)}"
    return [f"{folder}/{MANIFEST}", *(f"{folder}/{table}.csv" for table in tables)]


def save_run(run: Run, out: OutputFolder) -> None:
    folder = f"{RESULTS}/{run_folder(run.experiment, run.profile, run.seed)}"
    manifest = {
        "format_version": FORMAT_VERSION,
        "experiment": run.experiment.model_dump(mode="json", exclude_none=True),
        "profile": run.profile,
        "seed": run.seed,
        "rows": {name: len(table) for name, table in run.tables.items()},
        "provenance": run.provenance,
    }
    tables = {f"{folder}/{name}.csv": to_csv(table) for name, table in run.tables.items()}
    out.write({**tables, f"{folder}/{MANIFEST}": to_json(manifest)})


def save_index(runs: Iterable[Run], out: OutputFolder) -> None:
    folders = [run_folder(run.experiment, run.profile, run.seed) for run in runs]
    out.write({INDEX: to_json({"format_version": FORMAT_VERSION, "runs": folders})})


def to_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


def load_results(folder: str | Path) -> Study:
    """Open the latest study in an output folder, or any one run's folder under its `results`."""
    root = Path(folder)
    if (root / MANIFEST).exists() and not (root / INDEX).exists():
        return Study((_load_run(root),))
    if not (root / INDEX).exists():
        raise InputError(f"{root} holds no results: it has no {INDEX}")
    return Study(tuple(_load_run(root / RESULTS / name) for name in read_versioned(root / INDEX, "runs")["runs"]))


def _load_run(folder: Path) -> Run:
    manifest = read_versioned(folder / MANIFEST, "experiment", "profile", "seed", "rows", "provenance")
    experiment = Experiment.parse(manifest["experiment"], str(folder / MANIFEST))
    tables = {name: _read_table(folder / f"{name}.csv", rows) for name, rows in manifest["rows"].items()}
    run = Run(experiment, manifest["profile"], manifest["seed"], tables, manifest["provenance"])
    return migrate(run, manifest["format_version"])


def read_versioned(path: Path, *keys: str) -> dict[str, Any]:
    content = read_json(path)
    if (version := content.get("format_version")) not in READABLE_VERSIONS:
        raise InputError(
            f"{path} has format version {version}, and this theorycheck reads 1 to {FORMAT_VERSION}; upgrade it"
        )
    if missing := [key for key in keys if key not in content]:
        raise InputError(f"{path} lacks the key {missing[0]!r}")
    return content


def _read_table(path: Path, rows: int) -> pd.DataFrame:
    try:
        content = path.read_bytes()
        table = pd.read_csv(BytesIO(content))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if len(table) != rows or not content.endswith(b"\n"):
        raise InputError(f"{path} does not hold the {rows} whole rows that were written; run the experiment again")
    return table
