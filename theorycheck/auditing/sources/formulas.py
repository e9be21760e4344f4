"""From a table and a formula to a regression. No row is dropped and no column is reinterpreted without a word."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.auditing.families import COX, Specification
from theorycheck.auditing.regression import SUCCESSES, Regression
from theorycheck.auditing.sources.columns import ColumnReader
from theorycheck.auditing.sources.design import build_design, require_finite
from theorycheck.auditing.sources.rows import complete_rows, refuse_totals
from theorycheck.auditing.sources.table import Table, tidy
from theorycheck.auditing.sources.terms import Terms, UnknownColumnError, alias
from theorycheck.errors import InputError


def regression_from_table(
    table: Table,
    formula: str,
    model: Specification,
    *,
    roles: dict[str, str],
    dispersion: float | None,
    na: Collection[str],
    labels: Collection[str],
) -> tuple[Regression, Specification]:
    """`roles` names the columns that serve as trials, weights, exposure or offset.

    The regression is of the model's base family. The model is returned with the formula's random intercept, if any.
    """
    try:
        terms = Terms(formula, table.names, roles.values())
    except UnknownColumnError as error:
        unsplit = table.layout.sep and len(table.names) == 1
        advice = ["If the separator is unusual, give --sep."] if unsplit else []
        raise InputError(" ".join([str(error), *(f"({note})" for note in (*table.notes, *advice))])) from None
    if terms.group is not None:
        model = model.with_group(terms.name(terms.group))
    if (model.family == COX) != str(terms.lhs).startswith("Surv("):
        raise InputError("the cox family goes with the response Surv(time, status), and no other family does")

    family = model.base_family
    reader = ColumnReader(table.layout, set(map(tidy, na)), set(map(tidy, labels)), list(table.notes))
    places = {role: terms.position(name) for role, name in roles.items()}
    frame = _read_columns(table, terms, list(dict.fromkeys([*terms.used, *places.values()])), family, reader)
    for role, place in places.items():
        if frame[alias(place)].dtype == "category":
            raise InputError(f"the {role} column {terms.name(place)} must hold numbers")

    design = build_design(terms, frame)
    if not design.kept.all():
        reader.notes.append(f"Rows left out for falling in no category of a term: {(~design.kept).sum():,}.")
    given = {role: frame[alias(place)].to_numpy(float)[design.kept] for role, place in places.items()}
    rows, carried = frame.index[design.kept], {}
    if terms.group is not None:
        carried["groups"] = pd.factorize(frame[alias(terms.group)])[0][design.kept]
    if design.times is not None:
        _check_survival(design.times, design.response, rows)
        carried["times"] = design.times
    regression = Regression.of(
        design.matrix,
        design.response,
        family,
        design.names,
        rows,
        dispersion=dispersion,
        notes=reader.notes,
        carried=carried,
        **given,
    )
    return regression, model


def _check_survival(times: Array, status: Array, rows: pd.Index) -> None:
    if len(bad := np.flatnonzero(times < 0)):
        raise InputError(f"row {rows[bad[0]]}: the time is {times[bad[0]]:g}, but must be 0 or more")
    if len(bad := np.flatnonzero((status != 0) & (status != 1))):
        raise InputError(
            f"row {rows[bad[0]]}: the status is {status[bad[0]]:g}, but must be 1 for an event or 0 if censored; "
            "for other codes write, say, Surv(time, status == 2)"
        )


def _read_columns(table: Table, terms: Terms, places: list[int], family: str, reader: ColumnReader) -> pd.DataFrame:
    """The complete rows of the columns at these places, under their aliases."""

    def read(place: int) -> pd.Series:
        column, untyped = table.cells.iloc[:, place].rename(terms.name(place)), place in table.untyped
        if (example := table.ambiguous_numbers.get(place)) and place not in terms.labelled:
            mark = "." if "." in example else ","
            raise InputError(
                f"column {column.name}: is {example} a fraction or thousands? "
                f"Give --decimal {mark} or --thousands {mark}"
            )
        if family in SUCCESSES and re.fullmatch(rf"{alias(place)}|Surv\(.*, {alias(place)}\)", str(terms.lhs)):
            return reader.read_outcome(column, untyped=untyped)
        return reader.read(column, as_labels=place in terms.labelled, untyped=untyped)

    frame = pd.DataFrame({terms.name(place): read(place) for place in places}, index=table.cells.index, copy=False)
    kept = complete_rows(frame, table, reader.notes)
    frame = frame if len(kept) == len(frame) else frame.iloc[kept]
    for place, (name, column) in zip(places, frame.items(), strict=True):
        if column.dtype == "category":
            frame[name] = column.cat.remove_unused_categories()
            if place not in terms.labelled:
                reader.notes.append(f"The text column {name} is read as {column.nunique()} categories.")
        elif column.dtype == object:
            frame[name] = column.infer_objects()  # whole numbers or booleans, now that the gaps are gone
        else:
            require_finite(column.to_numpy(), str(name), frame.index)
    refuse_totals(frame, table, kept, reader.labels)
    return frame.set_axis(list(map(alias, places)), axis=1)
