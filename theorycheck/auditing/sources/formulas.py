"""From a table and a formula to a regression. No row is dropped and no column is reinterpreted without a word."""

import warnings
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError

from theorycheck.arrays import Array
from theorycheck.auditing.regression import AUDITED_FAMILIES, MOST_COLUMNS, SUCCESSES, Regression, check_size
from theorycheck.auditing.sources.columns import ColumnReader
from theorycheck.auditing.sources.files import AMBIGUOUS, FROM_A_FILE, LAYOUT_ADVICE
from theorycheck.auditing.sources.terms import CONTEXT, columns_used, factors, parse, wrapped_in_c
from theorycheck.errors import InputError, unknown

IDENTIFIER_LEVELS = 100  # a factor with more levels than this, and than half the rows, names rows


def regression_from_table(
    table: pd.DataFrame,
    formula: str,
    family: str,
    roles: dict[str, str],
    dispersion: float | None,
    reader: ColumnReader,
) -> Regression:
    """`roles` names the columns that serve as trials, weights, exposure or offset."""
    if family not in AUDITED_FAMILIES:
        raise InputError(unknown("family", family, AUDITED_FAMILIES))
    for role, needed in {"trials": SUCCESSES, "exposure": ("poisson",)}.items():
        if role in roles and family not in needed:
            raise InputError(f"{role} needs the {' or '.join(needed)} family")
    table = table.rename(columns=lambda name: str(name).strip())
    parsed = parse(formula, [name for name in table if name and name not in roles.values()])
    if not len(parsed.rhs):
        raise InputError("the formula gives no columns")

    used = [name for factor in factors(parsed) for name in columns_used(factor, table.columns)]
    labelled = {wrapped_in_c(factor) for factor in factors(parsed)}
    outcome = str(parsed.lhs).strip("`") if family in SUCCESSES else None
    columns = {
        name: reader.read_outcome(column) if name == outcome else reader.read(column, as_labels=name in labelled)
        for name, column in _columns(table, [*used, *roles.values()]).items()
    }
    frame = _complete_rows(pd.DataFrame(columns, index=table.index, copy=False), table, reader.notes)
    for role, name in roles.items():
        if frame[name].dtype == "category":
            raise InputError(f"the {role} column {name} must hold numbers")
    for name in frame.select_dtypes("category").columns.difference(list(labelled - {None})):
        reader.notes.append(f"The text column {name} is read as {frame[name].nunique()} categories.")

    _check_width(parsed.rhs, frame)
    response, response_spec = _evaluate(parsed.lhs, frame)
    if response.shape[1] != 1 or response_spec.factor_contrasts:
        raise InputError(
            f"the response {parsed.lhs} must be one column of numbers; for successes out of trials, give --trials"
        )
    design, spec = _evaluate(parsed.rhs, frame)
    given = {role: frame[name].to_numpy(float) for role, name in roles.items()}
    return Regression.of(
        design,
        response[:, 0],
        family,
        spec.column_names,
        frame.index,
        dispersion=dispersion,
        notes=reader.notes,
        **given,
    )


def _columns(table: pd.DataFrame, names: list[str]) -> dict[str, pd.Series]:
    for name in names:
        if name not in table:
            advice = f" ({LAYOUT_ADVICE})" if FROM_A_FILE in table.attrs and not set(names) & set(table) else ""
            raise InputError(unknown("column", name, [each for each in table if each][:200]) + advice)
        if list(table).count(name) > 1:
            raise InputError(f"{list(table).count(name)} columns are called {name}; rename all but one")
        if example := table.attrs.get(AMBIGUOUS, {}).get(name):
            raise InputError(f"column {name}: is {example} a fraction or thousands? Give --decimal . or --thousands .")
    return {name: table[name] for name in names}


def _complete_rows(frame: pd.DataFrame, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    incomplete = frame.isna().any(axis=1).to_numpy()
    if incomplete.all():
        empty = ", ".join(frame.columns[frame.isna().all()])
        raise InputError(f"no row has a value in {empty or 'every column of the formula'}")
    if dropped := int(incomplete.sum()) - (_count_blank(table[incomplete]) if FROM_A_FILE in table.attrs else 0):
        notes.append(f"Rows left out for a missing value: {dropped:,}.")
    frame = frame[~incomplete] if incomplete.any() else frame
    for name, column in frame.items():
        if column.dtype == "category":
            frame[name] = column.cat.remove_unused_categories()
        elif column.dtype == object:
            frame[name] = column.infer_objects()  # whole numbers or booleans, now that the gaps are gone
        else:
            _require_finite(column.to_numpy(), str(name), frame.index)
    return frame


def _count_blank(rows: pd.DataFrame) -> int:
    """A file's empty rows are layout, and not missing data."""
    for position in range(rows.shape[1]):
        cells = rows.iloc[:, position]
        rows = rows[(cells.isna() | cells.astype(str).str.strip().eq("")).to_numpy()]
    return len(rows)


def _check_width(terms: Any, frame: pd.DataFrame) -> None:
    """Before the design is built, which for an identifier would exhaust the memory."""

    def levels(factor: Any) -> int:
        name = wrapped_in_c(factor) or factor.expr
        count = (
            frame[name].nunique() if name in frame and (name != factor.expr or frame[name].dtype == "category") else 1
        )
        if count > MOST_COLUMNS or count > max(IDENTIFIER_LEVELS, len(frame) / 2):
            raise InputError(
                f"{factor.expr} has {count:,} levels in {len(frame):,} rows, like an identifier; leave it out"
            )
        return count

    check_size(len(frame), sum(prod(max(levels(factor) - 1, 1) for factor in term.factors) for term in terms))


def _evaluate(terms: Any, frame: pd.DataFrame) -> tuple[Array, Any]:
    """The matrix, and formulaic's account of it."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)  # it would merge an unlisted level into the reference
            matrix = terms.get_model_matrix(frame, na_action="ignore", output="numpy", context=CONTEXT)
        values = np.asarray(matrix, dtype=float)
    except (FormulaicError, DataMismatchWarning, ValueError, TypeError) as error:
        raise InputError(f"the formula cannot be evaluated: {str(error).splitlines()[0]}") from None
    for index in np.flatnonzero(~np.isfinite(values).all(axis=0)):
        _require_finite(values[:, index], matrix.model_spec.column_names[index], frame.index)
    return values, matrix.model_spec


def _require_finite(values: Array, name: str, rows: pd.Index) -> None:
    if not np.isfinite(values).all():
        first = np.argmin(np.isfinite(values))
        raise InputError(f"column {name}, row {rows[first]}: {values[first]} is not a finite number")
