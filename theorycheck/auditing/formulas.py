"""From a table and a formula to a regression. No row is dropped and no column is reinterpreted without a word."""

import ast
from collections.abc import Collection
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.utils.code import sanitize_variable_names

from theorycheck.arrays import Array
from theorycheck.auditing.columns import ColumnReader, successes
from theorycheck.auditing.reading import LAYOUT_ADVICE, Layout
from theorycheck.auditing.regression import MOST_COLUMNS, Regression, check_size
from theorycheck.errors import InputError, unknown
from theorycheck.models.families import FAMILIES

IDENTIFIER_LEVELS = 100  # a factor with more levels than this, and than half the rows, names rows


def regression_from_table(
    table: pd.DataFrame,
    formula: str,
    family: str,
    roles: dict[str, str],
    *,
    dispersion: float | None,
    missing: Collection[str],
    layout: Layout | None,
) -> Regression:
    """`roles` names the columns that serve as trials, weights, exposure or offset. `layout` is the file's, if any."""
    if family not in FAMILIES:
        raise InputError(unknown("family", family, list(FAMILIES)))
    for role, needed in {"trials": "binomial", "exposure": "poisson"}.items():
        if role in roles and family != needed:
            raise InputError(f"{role} needs the {needed} family")
    table = table.rename(columns=lambda name: str(name).strip())
    parsed = _parse(formula, [name for name in table if name and name not in roles.values()])
    used, labelled = _variables(parsed)
    frame, notes = _complete_rows(
        table, [*used, *roles.values()], labelled, ColumnReader(layout or Layout(), missing), layout
    )

    if family == "binomial" and (name := str(parsed.lhs).strip("`")) in frame:
        if frame[name].dtype == "category":
            frame[name] = successes(frame[name], notes)
        elif pd.api.types.infer_dtype(table[name]) == "boolean":
            notes.append(f"A success is {name} = True.")
    _check_width(parsed.rhs, frame)
    response, response_names = _evaluate(parsed.lhs, frame)
    if response.shape[1] != 1 or response_names[0].endswith("]"):
        raise InputError(
            f"the response {parsed.lhs} must be one column of numbers; for successes out of trials, give --trials"
        )
    if not len(parsed.rhs):
        raise InputError("the formula gives no columns")
    design, names = _evaluate(parsed.rhs, frame)
    for role, name in roles.items():
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            raise InputError(f"the {role} column {name} must hold numbers")
    given = {role: frame[name].to_numpy() for role, name in roles.items()}
    return Regression.of(
        design, response[:, 0], family, names, frame.index, dispersion=dispersion, notes=notes, **given
    )


def _parse(formula: str, available: list[str]) -> Any:
    try:
        parsed = Formula(formula, _context={"__formulaic_variables_available__": available})
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise InputError(f"the formula cannot be read: {str(error).splitlines()[0]}") from None
    if not hasattr(parsed, "lhs") or isinstance(parsed.rhs, tuple) or isinstance(parsed.lhs, tuple):
        raise InputError("the formula must have the form 'response ~ terms'")
    return parsed


def _variables(parsed: Any) -> tuple[list[str], set[str]]:
    """The columns that the formula uses, and those that it wraps in C()."""
    factors = [factor for side in (parsed.lhs, parsed.rhs) for term in side for factor in term.factors]
    used = [name for factor in factors for name in sorted(_columns_of(factor))]
    return used, {name for factor in factors if (name := _wrapped_in_c(factor))}


def _columns_of(factor: Any) -> set[str]:
    return {factor.expr} if factor.eval_method.value == "lookup" else {str(name) for name in factor.required_variables}


def _wrapped_in_c(factor: Any) -> str | None:
    if factor.eval_method.value != "python":
        return None
    aliases: dict[str, str] = {}
    match ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval").body:
        case ast.Call(func=ast.Name(id="C"), args=[ast.Name(id=name), *_]):
            return aliases.get(name, name)
    return None


def _complete_rows(
    table: pd.DataFrame, used: list[str], labelled: set[str], reader: ColumnReader, layout: Layout | None
) -> tuple[pd.DataFrame, list[str]]:
    columns = {}
    for name in dict.fromkeys(used):
        if name not in table:
            advice = f" ({LAYOUT_ADVICE})" if layout and not set(used) & set(table) else ""
            raise InputError(unknown("column", name, list(table)[:200]) + advice)
        if list(table).count(name) > 1:
            raise InputError(f"{list(table).count(name)} columns are called {name}; rename all but one")
        columns[name] = reader.read(table[name], as_labels=name in labelled)
    frame = pd.DataFrame(columns, index=table.index, copy=False)
    incomplete = frame.isna().any(axis=1).to_numpy()
    if dropped := int(incomplete.sum()) - (_count_blank(table[incomplete]) if layout else 0):
        reader.notes.append(f"Rows left out for a missing value: {dropped:,}.")
    if incomplete.all():
        empty = ", ".join(frame.columns[frame.isna().all()])
        raise InputError(f"no row has a value in {empty or 'every column of the formula'}")
    frame = frame[~incomplete] if incomplete.any() else frame
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            frame[name] = column.cat.remove_unused_categories()
        else:
            _require_finite(column.to_numpy(), str(name), frame.index)
    return frame, reader.notes


def _count_blank(rows: pd.DataFrame) -> int:
    """A file's empty rows are layout, and not missing data."""
    for position in range(rows.shape[1]):
        cells = rows.iloc[:, position]
        rows = rows[(cells.isna() | cells.astype(str).str.strip().eq("")).to_numpy()]
    return len(rows)


def _check_width(terms: Any, frame: pd.DataFrame) -> None:
    """Before the design is built, which for an identifier would exhaust the memory."""

    def levels(factor: Any) -> int:
        name = _wrapped_in_c(factor) or factor.expr
        count = frame[name].nunique() if name in frame and frame[name].dtype == "category" else 1
        if count > MOST_COLUMNS or count > max(IDENTIFIER_LEVELS, len(frame) / 2):
            raise InputError(
                f"{factor.expr} has {count:,} levels in {len(frame):,} rows, like an identifier; leave it out"
            )
        return count

    check_size(len(frame), sum(prod(max(levels(factor) - 1, 1) for factor in term.factors) for term in terms))


def _evaluate(terms: Any, frame: pd.DataFrame) -> tuple[Array, list[str]]:
    try:
        with np.errstate(all="ignore"):
            matrix = terms.get_model_matrix(frame, na_action="ignore", output="numpy", context={})
    except (FormulaicError, ValueError, TypeError) as error:
        raise InputError(f"the formula cannot be evaluated: {str(error).splitlines()[0]}") from None
    values, names = np.asarray(matrix, dtype=float), list(matrix.model_spec.column_names)
    for index in np.flatnonzero(~np.isfinite(values).all(axis=0)):
        _require_finite(values[:, index], names[index], frame.index)
    return values, names


def _require_finite(values: Array, name: str, rows: pd.Index) -> None:
    if not np.isfinite(values).all():
        first = np.argmin(np.isfinite(values))
        raise InputError(f"column {name}, row {rows[first]}: {values[first]} is not a finite number")
