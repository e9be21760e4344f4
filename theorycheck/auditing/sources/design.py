"""The response and the design that a formula's terms make of complete rows."""

import re
import warnings
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.materializers import PandasMaterializer
from formulaic.transforms import C
from scipy import sparse

from theorycheck.arrays import Array
from theorycheck.auditing.regression import MOST_COLUMNS, check_size, is_sparse
from theorycheck.auditing.sources.terms import ALIAS, Terms
from theorycheck.errors import InputError

IDENTIFIER_LEVELS = 100  # a factor with more levels than this, and than half the rows, names rows


@dataclass(frozen=True, eq=False)
class Design:
    response: Array
    times: Array | None  # if the response is Surv(time, status), and so holds the status
    matrix: Array
    names: list[str]
    kept: Array  # which rows: one that falls in no category of some term, as outside all bins, has a missing value


def build_design(terms: Terms, frame: pd.DataFrame) -> Design:
    """The columns of `frame` are named by their aliases."""
    output = "sparse" if _check_width(terms, frame) else "numpy"
    rows, frame = frame.index, frame.reset_index(drop=True)
    response, matrix, unplaced = _evaluate(terms, frame, np.zeros(len(frame), bool), output)
    if unplaced.all():
        raise InputError("no row falls in a category of every term")
    if unplaced.any():
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].mask(unplaced).cat.remove_unused_categories()
        response, matrix, _ = _evaluate(terms, frame, unplaced, output)
    censored = str(terms.lhs).startswith("Surv(")
    if response.shape[1] != 1 + censored or response.model_spec.factor_contrasts:
        raise InputError(
            f"the response {terms.shown(str(terms.lhs))} must be one column of numbers; for successes out of trials, "
            "give --trials"
        )
    rows = rows[~unplaced]
    outcomes = _finite(response, terms, rows)
    return Design(
        response=outcomes[:, -1],
        times=outcomes[:, 0] if censored else None,
        matrix=_finite(matrix, terms, rows),
        names=_names(matrix, terms),
        kept=~unplaced,
    )


def _categories(data: Any, *contrasts: Any, **options: Any) -> Any:
    """formulaic's C, without the levels that no row has."""
    if isinstance(data, pd.Series) and data.dtype == "category":
        data = data.cat.remove_unused_categories()
    return C(data, *contrasts, **options)


def _survival(time: Any, status: Any = 1) -> dict[str, Array]:
    """As R's Surv."""
    time, status = np.broadcast_arrays(np.asarray(time, float), np.asarray(status, float))
    return {"time": time, "status": status}


# formulaic's own exp10 is the tenth power.
CONTEXT = {"pd": pd, "C": _categories, "Surv": _survival, "exp10": lambda x: 10.0**x}


def _evaluate(terms: Terms, frame: pd.DataFrame, left_out: Array, output: str) -> tuple[Any, Any, Array]:
    """formulaic's matrices of the two sides, and the rows in which some categorical factor has no value."""
    materializer = PandasMaterializer(frame, context=CONTEXT)
    options = {"drop_rows": set(np.flatnonzero(left_out).tolist()), "na_action": "ignore"}
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)  # it would merge an unlisted level into the reference
            response = PandasMaterializer(frame, context=CONTEXT).get_model_matrix(terms.lhs, output="numpy", **options)
            matrix = materializer.get_model_matrix(terms.rhs, output=output, **options)
    except (FormulaicError, DataMismatchWarning, ValueError, TypeError, LookupError) as error:
        raise InputError(f"the formula cannot be evaluated: {terms.shown(str(error).splitlines()[0])}") from None
    unplaced = np.zeros(len(frame), bool)
    for factor in materializer.factor_cache.values():
        if factor.metadata.kind.value == "categorical":
            unplaced |= pd.Series(factor.values.__wrapped__).isna().to_numpy()
    return response, matrix, unplaced


def _names(matrix: Any, terms: Terms) -> list[str]:
    """A column that is called Intercept, or log(x), is told from that term by backticks."""
    own = matrix.model_spec.column_names
    names = [terms.shown(name) for name in own]
    return [
        f"`{name}`" if ALIAS.fullmatch(plain) and names.count(name) > 1 else name
        for plain, name in zip(own, names, strict=True)
    ]


def _finite(matrix: Any, terms: Terms, rows: pd.Index) -> Array:
    if sparse.issparse(matrix.__wrapped__):
        stored = sparse.coo_array(matrix.__wrapped__, dtype=float)
        for index in stored.col[~np.isfinite(stored.data)][:1]:
            require_finite(
                stored.tocsc()[:, [index]].toarray()[:, 0], terms.shown(matrix.model_spec.column_names[index]), rows
            )
        return stored.tocsr()
    try:
        values = np.asarray(matrix, dtype=float)
    except (ValueError, TypeError) as error:
        raise InputError(f"a term gives text and not numbers; wrap it in C(): {error}") from None
    for index in np.flatnonzero(~np.isfinite(values).all(axis=0)):
        require_finite(values[:, index], terms.shown(matrix.model_spec.column_names[index]), rows)
    return values


def require_finite(values: Array, name: str, rows: pd.Index) -> None:
    if not np.isfinite(values).all():
        first = np.argmin(np.isfinite(values))
        raise InputError(f"column {name}, row {rows[first]}: {values[first]} is not a finite number")


def _check_width(terms: Terms, frame: pd.DataFrame) -> bool:
    """Before the design is built, which for an identifier would exhaust the memory. Returns whether it is sparse."""

    def levels(factor: Any) -> int:
        wrapped = re.match(rf"C\(({ALIAS.pattern})[,)]", factor.expr)
        name = wrapped[1] if wrapped else factor.expr
        count = frame[name].nunique() if wrapped or (name in frame and frame[name].dtype == "category") else 1
        if count > MOST_COLUMNS or count > max(IDENTIFIER_LEVELS, len(frame) / 2):
            raise InputError(
                f"{terms.shown(factor.expr)} has {count:,} levels in {len(frame):,} rows, like an identifier; "
                "leave it out"
            )
        return count

    columns = sum(prod(max(levels(factor) - 1, 1) for factor in term.factors) for term in terms.rhs)
    thin = is_sparse(columns, len(terms.rhs))
    check_size(len(frame), columns, len(frame) * len(terms.rhs) if thin else None)
    return thin
