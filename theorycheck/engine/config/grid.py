"""The cells of an experiment: every combination of the listed axes, with the axes that follow from them."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import prod
from typing import Any

import numpy as np

from theorycheck.engine.cells import POINT_COLUMNS, Axes, Value, describe
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.config.section import ConfigError, under_key
from theorycheck.errors import InputError

WHERE = "where"  # the key of a condition that the cells must meet
MOST_CELLS = 10_000
LARGEST = 1e300
RESERVED = {
    "block",
    "replicate",
    "status",
    "experiment",
    "claim",
    "case",
    "rng",
    "formula",
    "probability",
    "band",
    "in_region",
    *POINT_COLUMNS,
}


class Grid:
    """Each key of `table` is an axis: a list of numbers or of labels, or a formula in the other axes."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.table, self.axes = dict(table), [name for name in table if name != WHERE]
        self.listed: dict[str, list[Value]] = {}
        self.derived: dict[str, Formula] = {}
        for name in self.axes:
            with under_key(name):
                if name in RESERVED or not name.replace(".", "_").replace("-", "_").isidentifier():
                    raise InputError("is the name of another column" if name in RESERVED else "is not a plain name")
                if isinstance(table[name], str):
                    self.derived[name] = Formula(table[name])
                else:
                    self.listed[name] = _values(table[name])
        if not self.listed:
            raise ConfigError("", "needs an axis with a list of values")
        if (count := prod(map(len, self.listed.values()))) > MOST_CELLS:
            raise ConfigError("", f"has {count:,} cells, and the limit is {MOST_CELLS:,}")
        self.cells = self._cells(table.get(WHERE))

    def inputs(self, names: Iterable[str]) -> set[str]:
        """These axes, and all that they are computed from."""
        return {each for name in names for each in (name, *self.inputs(self._used_by(name)))}

    def values(self, axis: str) -> list[Value]:
        return list(dict.fromkeys(cell[axis] for cell in self.cells if axis in cell))

    def is_numeric(self, axis: str) -> bool:
        return type(self.cells[0][axis]) in {int, float}

    def _used_by(self, name: str) -> tuple[str, ...]:
        return self.derived[name].names if name in self.derived else ()

    def _cells(self, where: Any) -> list[Axes]:
        columns = dict(zip(self.listed, map(list, zip(*product(*self.listed.values()), strict=True)), strict=True))
        count = len(next(iter(columns.values())))
        try:
            order = list(TopologicalSorter({name: self._used_by(name) for name in self.derived}).static_order())
        except CycleError as error:
            raise ConfigError(error.args[1][0], "is computed from itself") from None
        for name in filter(self.derived.__contains__, order):
            with under_key(name):
                columns[name] = _whole_if_possible(np.broadcast_to(self.derived[name](columns), count))
        with under_key(WHERE):
            kept = selection(where, columns, count)
        cells: list[Axes] = [{name: columns[name][row] for name in self.axes} for row in np.flatnonzero(kept)]
        for cell, name in product(cells, self.derived):
            if isinstance(value := cell[name], float) and not np.isfinite(value):
                raise ConfigError(name, f"is not finite at {describe(cell)}")
        return cells


def selection(where: Any, columns: Mapping[str, Any], count: int) -> np.ndarray[Any, Any]:
    """Which of `count` rows meet the condition `where`. Raises unless some do."""
    if where is None:
        return np.full(count, True)
    if not isinstance(where, str) or (kept := np.broadcast_to(Formula(where)(columns), count)).dtype != bool:
        raise InputError(f"must be a condition such as 'n >= 100', not {where!r}")
    if not kept.any():
        raise InputError(f"no cell has {where}")
    return kept


def plain(table: Any, prefix: str = "") -> dict[str, Any]:
    """A grid as JSON can hold it. TOML reads a bare key with a dot as a table within the table."""
    if not isinstance(table, Mapping):
        raise ValueError("must be a table of axes")
    axes: dict[str, Any] = {}
    for key, values in table.items():
        if isinstance(values, Mapping) and prefix.count(".") < 2:
            axes |= plain(values, f"{prefix}{key}.")
        elif isinstance(values, Iterable) and not isinstance(values, str):
            if isinstance(values, range) and values[MOST_CELLS:]:
                raise ConfigError(f"{prefix}{key}", f"has more than {MOST_CELLS:,} values")
            axes[f"{prefix}{key}"] = [each.item() if isinstance(each, np.generic) else each for each in values]
        elif values is not None:
            axes[f"{prefix}{key}"] = values.item() if isinstance(values, np.generic) else values
    return axes


def _values(given: Any) -> list[Value]:
    """Numbers in increasing order, labels in the order given."""
    if not isinstance(given, list) or not given:
        raise InputError("input should be a list of one or more values, or a formula")
    kinds = {{int: float}.get(type(each), type(each)) for each in given}
    if kinds not in ({float}, {str}, {bool}):
        raise InputError("must list only numbers, only labels, or only true and false")
    if len(set(given)) < len(given):
        raise InputError("lists a value twice")
    if kinds == {float} and not all(abs(each) < LARGEST for each in given):
        raise InputError("must list finite numbers")
    if kinds == {str} and not all(each and each.isprintable() for each in given):
        raise InputError("must list labels of one line each")
    return sorted(given) if kinds == {float} else given


def _whole_if_possible(values: np.ndarray[Any, Any]) -> list[Value]:
    """A size such as 0.1 * n must reach the simulator as a whole number."""
    if values.dtype == float and (np.abs(values) < 2**53).all() and np.allclose(values, np.rint(values), 1e-15, 0):
        values = np.rint(values).astype(int)
    return list(values.tolist())
