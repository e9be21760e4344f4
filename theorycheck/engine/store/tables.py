"""Tables as CSV. Text comes back as it was, and no spreadsheet takes it for a formula."""

import re
from collections.abc import Iterable
from io import BytesIO

import pandas as pd

ACTIVE = re.compile(r"^['=+\-@]")


def to_csv(table: pd.DataFrame) -> bytes:
    texts = [name for name in table if table[name].dtype.kind == "O"]
    risky = {
        name: {each: _marked(each) for each in table[name].unique() if _marked(each) is not each} for name in texts
    }
    marked = table.replace({name: pairs for name, pairs in risky.items() if pairs}) if any(risky.values()) else table
    content = BytesIO()
    marked.to_csv(content, header=list(map(_marked, table)), index=False, lineterminator="\n")
    return content.getvalue()


def from_csv(content: bytes, labels: Iterable[str]) -> pd.DataFrame:
    """The columns `labels` hold text, even if that is NA or 1."""
    converters = dict.fromkeys(labels, _unmarked)
    table = pd.read_csv(BytesIO(content), converters=converters, keep_default_na=False, na_values=[""])
    return table.rename(columns=_unmarked)


def _marked(value: object) -> object:
    """A spreadsheet shows whatever follows an apostrophe as text."""
    return f"'{value}" if isinstance(value, str) and ACTIVE.match(value) else value


def _unmarked(text: str) -> str:
    return text.removeprefix("'")
