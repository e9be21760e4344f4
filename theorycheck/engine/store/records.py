"""A block's tables as one line of JSON. Fresh and resumed blocks both take this form, so they cannot differ."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

type Table = Mapping[str, Any]  # a DataFrame, or its columns as lists or Series
BLOCKS_AT_ONCE = 64  # a DataFrame for each block would be slow, and Python lists of all of them large


def to_record(tables: Mapping[str, Table]) -> bytes:
    """Python writes floats that read back exactly, NaN and infinities among them."""
    plain = {
        name: {column: values if isinstance(values, list) else values.tolist() for column, values in table.items()}
        for name, table in tables.items()
    }
    return json.dumps(plain, separators=(",", ":"), default=_plain).encode()


def from_records(records: Iterable[bytes]) -> dict[str, pd.DataFrame]:
    """Each table, with the rows of one record after another's."""
    pieces, remaining = defaultdict(list), map(json.loads, records)
    while blocks := list(islice(remaining, BLOCKS_AT_ONCE)):
        for name in dict.fromkeys(name for block in blocks for name in block):
            pieces[name].append(_stack([block[name] for block in blocks if name in block]))
    return {name: pd.concat(pieces.pop(name), ignore_index=True) for name in list(pieces)}


def _stack(tables: list[dict[str, list[Any]]]) -> pd.DataFrame:
    """A block that failed lacks the measured columns, and gets NaN there."""
    columns: dict[str, list[Any]] = {name: [] for table in tables for name in table}
    for table in tables:
        missing = [np.nan] * len(next(iter(table.values())))
        for name, values in columns.items():
            values += table.get(name, missing)
    return pd.DataFrame(columns)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)
