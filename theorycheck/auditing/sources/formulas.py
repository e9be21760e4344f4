"""From a table and a formula to a regression. No row is dropped and no column is reinterpreted without a word."""

from collections.abc import Collection

import pandas as pd

from theorycheck.auditing.regression import AUDITED_FAMILIES, SUCCESSES, Regression
from theorycheck.auditing.sources.columns import ColumnReader
from theorycheck.auditing.sources.design import build_design, require_finite
from theorycheck.auditing.sources.rows import complete_rows, refuse_totals
from theorycheck.auditing.sources.table import Table, tidy
from theorycheck.auditing.sources.terms import Terms, UnknownColumnError, alias
from theorycheck.errors import InputError, unknown


def regression_from_table(
    table: Table,
    formula: str,
    family: str,
    *,
    roles: dict[str, str],
    dispersion: float | None,
    na: Collection[str],
    labels: Collection[str],
) -> Regression:
    """`roles` names the columns that serve as trials, weights, exposure or offset."""
    if family not in AUDITED_FAMILIES:
        raise InputError(unknown("family", family, AUDITED_FAMILIES))
    for role, needed in {"trials": SUCCESSES, "exposure": ("poisson",)}.items():
        if role in roles and family not in needed:
            raise InputError(f"{role} needs the {' or '.join(needed)} family")
    try:
        terms = Terms(formula, table.names, roles.values())
    except UnknownColumnError as error:
        unsplit = table.layout.sep and len(table.names) == 1
        advice = ["If the separator is unusual, give --sep."] if unsplit else []
        raise InputError(" ".join([str(error), *(f"({note})" for note in (*table.notes, *advice))])) from None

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
    return Regression.of(
        design.matrix,
        design.response,
        family,
        design.names,
        frame.index[design.kept],
        dispersion=dispersion,
        notes=reader.notes,
        **given,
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
        if family in SUCCESSES and str(terms.lhs) == alias(place):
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
