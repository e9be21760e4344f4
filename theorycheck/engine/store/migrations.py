"""Bringing what an earlier release stored up to the present format, in memory. Its files never change.

A manifest is migrated as plain JSON, before it is parsed, since today's experiment may not be able to hold it.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import pandas as pd

from theorycheck.engine.columns import CONDITIONS

type Manifest = dict[str, Any]
type Tables = dict[str, pd.DataFrame]


def _manifest_to_2(manifest: Manifest) -> None:
    """Version 1 lowered the size of a block to an eighth of the replicates, and not to a power of two."""
    experiment = manifest["experiment"]
    largest = experiment["profiles"][manifest["profile"]]["replicates"] // 8
    if largest < experiment["block_size"] and largest.bit_count() > 1:
        experiment["block_size"] = largest


def _tables_to_2(tables: Tables) -> Tables:
    """Every model of version 1 summed its remainder from Taylor terms, which loses nothing to rounding."""
    if "rounding" not in tables[CONDITIONS]:
        return tables
    return tables | {CONDITIONS: tables[CONDITIONS].assign(remainder_rounding=0.0)}


def _manifest_to_3(manifest: Manifest) -> None:
    """Claims are a table by id, and only a model has an estimator, a confidence and paths."""
    experiment = manifest["experiment"]
    references = experiment.pop("user_claims", {})
    experiment["claims"] = {claim: references.get(claim, claim) for claim in experiment["claims"]}
    if "model" in experiment:
        return
    del experiment["estimator"], experiment["x"]
    for owner in (experiment, *experiment["profiles"].values()):
        if "c" in (grid := owner.get("grid", {})):
            end = {"where": f"p <= {grid['max_p']}"} if "max_p" in grid else {}
            owner["grid"] = {"n": grid["n"], "p": "round(n ** c)", "c": grid["c"], **end}


def _tables_to_3(tables: Tables) -> Tables:
    """The power c of a path was a condition. It is an axis now, and so in every table of cells."""
    if "c" not in tables[CONDITIONS]:
        return tables
    powers = tables[CONDITIONS].groupby(["n", "p"]).c.first()

    def with_axis(table: pd.DataFrame) -> pd.DataFrame:
        rest = table.drop(columns="c", errors="ignore")
        return rest.join(powers, on=["n", "p"])[["n", "p", "c", *rest.columns[2:]]]

    return {name: with_axis(table) if "block" in table else table for name, table in tables.items()}


STEPS: dict[int, tuple[Callable[[Manifest], None], Callable[[Tables], Tables]]] = {  # from each version to the next
    1: (_manifest_to_2, _tables_to_2),
    2: (_manifest_to_3, _tables_to_3),
    3: (lambda manifest: None, dict),  # version 4 only adds keys, which an earlier release would refuse
}
FORMAT_VERSION = max(STEPS) + 1
READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)


def migrate_manifest(manifest: Manifest) -> Manifest:
    """Its `format_version` stays that of its tables."""
    migrated = deepcopy(manifest)
    for version in range(manifest["format_version"], FORMAT_VERSION):
        STEPS[version][0](migrated)
    return migrated


def migrate_tables(tables: Tables, version: int) -> Tables:
    for earlier in range(version, FORMAT_VERSION):
        tables = STEPS[earlier][1](tables)
    return tables
