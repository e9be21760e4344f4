"""Workbooks, compressed files and those of other statistics programs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import theorycheck as tc

WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda table, path: table.to_parquet(path),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "csv.zip": lambda table, path: table.to_csv(path, index=False),
    "dta": lambda table, path: table.astype({"group": "category"}).to_stata(path, write_index=False),
    "sav": lambda table, path: pyreadstat.write_sav(table, path),
    "xpt": lambda table, path: pyreadstat.write_xport(table.rename(columns=str.upper), path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_clean_result(table, coefficients, tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](table, path)
    assert coefficients(path) == pytest.approx(coefficients(table))
    for damaged in b"not really", path.read_bytes()[:300], b"":
        path.write_bytes(damaged)
        with pytest.raises(tc.InputError, match=f"data.{suffix}"):
            coefficients(path)


def test_an_old_excel_workbook(quick):
    audit = quick(Path(__file__).with_name("counts.xls"), "y ~ group", "poisson")  # a: 1, 3; b: 6, 10
    np.testing.assert_allclose(np.exp(audit.coefficients.estimate), [2, 4])


def test_value_labels_keep_the_order_of_their_codes_and_hide_no_numbers(table, coefficients, tmp_path):
    labels = {"weight": {1: "low", 2: "medium", 3: "high"}, "trials": {8: "refused"}}
    pyreadstat.write_sav(table, path := tmp_path / "data.sav", variable_value_labels=labels)
    assert list(coefficients(path, "y ~ weight")) == ["Intercept", "weight[T.medium]", "weight[T.high]"]
    with pytest.raises(tc.InputError, match="'refused' is not a number"):
        coefficients(path, "y ~ trials")
    expected = coefficients(table[table.trials < 8], "y ~ trials")
    assert coefficients(path, "y ~ trials", na=["refused"]) == pytest.approx(expected)


def test_the_visible_sheet_with_the_formulas_columns_is_read_and_named(table, quick, tmp_path):
    def workbook(state):
        with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
            table[:100].to_excel(writer, sheet_name="Old", index=False)
            pd.DataFrame({"Variable": ["y", "x"]}).to_excel(writer, sheet_name="Notes", index=False)
            table.to_excel(writer, sheet_name="Data", index=False)
            writer.book.active = 1
            writer.sheets["Old"].sheet_state = state
        return path

    audit = quick(workbook("hidden"), "y ~ x", "binomial")
    assert audit.rows == 300
    assert "The data are those of the sheet Data." in audit.answer
    with pytest.raises(tc.InputError, match=r"Old, Data .*--sheet"):
        quick(workbook("visible"), "y ~ x", "binomial")
    assert quick(workbook("visible"), "y ~ x", "binomial", layout=tc.Layout(sheet="Old")).rows == 100


def test_a_column_of_lists_is_refused_in_one_line(table, coefficients, tmp_path):
    table[["y", "x"]].assign(tags=[[1, 2]] * 300).to_parquet(path := tmp_path / "data.parquet")
    with pytest.raises(tc.InputError, match="column tags holds lists"):
        coefficients(path, "y ~ .")
    assert list(coefficients(path, "y ~ x")) == ["Intercept", "x"]


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_numbers_pasted_into_a_workbook_as_text_keep_their_marks(table, coefficients, tmp_path, marks):
    table = table.assign(x=(5000 * table.x + 0.25).round(2))
    texts = [f"{each:,.2f}".translate(str.maketrans(",.", marks)) for each in table.x]
    table.assign(x=texts).to_excel(tmp_path / "data.xlsx", index=False)
    assert coefficients(tmp_path / "data.xlsx") == pytest.approx(coefficients(table))
