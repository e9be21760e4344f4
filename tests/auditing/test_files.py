import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main

FORMULA = "y ~ x + group + C(weight)"


def text_of(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


SAME = {
    "tabs": lambda t: text_of(t, sep="\t"),
    "semicolons": lambda t: text_of(t, sep=";"),
    "bars": lambda t: text_of(t, sep="|"),
    "mark and CRLF": lambda t: text_of(t).replace("\n", "\r\n").encode("utf-8-sig"),
    "blank rows": lambda t: "\n,,\n" + text_of(t).replace("\n", "\n\n", 9) + ",,,,,,,,\n  \n",
    "spaces": lambda t: text_of(t).replace(",", " , "),
    "quotes": lambda t: text_of(t, quoting=1),
    "trailing separator": lambda t: text_of(t).replace("\n", ",\n"),
    "row names": lambda t: t.to_csv(),
    "no and yes": lambda t: text_of(t.assign(y=np.where(t.y, "Yes", "no"))),
    "booleans": lambda t: text_of(t.assign(y=t.y == 1)),
    "Yes, yes and YES": lambda t: text_of(t.assign(y=np.where(t.y, np.resize(["Yes", "yes", "YES"], 300), "no"))),
    "Dead and dead": lambda t: text_of(t.assign(y=np.where(t.y, np.resize(["Dead", "dead"], 300), "alive"))),
    "headings in capitals": lambda t: text_of(t.rename(columns=str.title)),
    "decimal commas": lambda t: text_of(t, sep=";", decimal=","),
    "decimal commas and tabs": lambda t: text_of(t, sep="\t", decimal=","),
    "typographic minus": lambda t: text_of(t).replace("-", "−"),
    "UTF-16": lambda t: text_of(t, sep="\t").encode("utf-16"),
    "old Mac line ends": lambda t: text_of(t).replace("\n", "\r"),
    "title": lambda t: "Effect of x and group on y, by weight\n\n" + text_of(t),
    "title with a line break": lambda t: '"Survey\nof 2020",,\n' + text_of(t),
    "export details": lambda t: "Response,y\nExported,today\n" + text_of(t),
    "sep line": lambda t: "sep=;\n" + text_of(t, sep=";"),
    "code fence": lambda t: "```csv\n" + text_of(t[["group", "x", "y", "weight"]]) + "```\n",
    "write.table": lambda t: t.set_axis(t.index.astype(str)).to_csv(sep=" ", index_label=False, quoting=2),
    "write.table with tabs": lambda t: t.to_csv(sep="\t", index_label=False),
    "separator after the data only": lambda t: text_of(t).replace("\n", ",\n").replace(",\n", "\n", 1),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(table, coefficients, form):
    expected = coefficients(table)
    assert list(expected) == ["Intercept", "x", "group[T.NZ]", "group[T.None]", "C(weight)[T.2]", "C(weight)[T.3]"]
    assert coefficients(SAME[form](table)) == pytest.approx(expected)


def test_an_unusual_file_names_the_option_that_mends_it(table, coefficients):
    named, formula = table.rename(columns={"x": "доза"}), "y ~ доза"
    for option, content, layout in [
        ("--encoding", text_of(named).encode("cp1251"), tc.Layout(encoding="cp1251")),
        ("--sep", text_of(named, sep=":"), tc.Layout(sep=":")),
    ]:
        with pytest.raises(tc.InputError, match=option):
            coefficients(content, formula)
        assert coefficients(content, formula, layout=layout) == pytest.approx(coefficients(named, formula))


def test_skipped_rows_are_those_of_a_spreadsheet(table, quick, tmp_path):
    (tmp_path / "data.csv").write_text('"Survey\nof 2020"\n' + text_of(table))
    assert quick(tmp_path / "data.csv", FORMULA, "binomial", layout=tc.Layout(skip_rows=1)).rows == 300


@pytest.mark.parametrize("cell", ["1,5", "12%", "$3", "<0.1", "unknown", "1 000", "inf"])
def test_a_number_column_never_becomes_categories(table, coefficients, cell):
    spoilt = table.astype({"x": object})
    spoilt.loc[4, "x"] = cell
    with pytest.raises(tc.InputError, match="column x, row 6"):
        coefficients(text_of(spoilt))


def test_numbers_with_a_unit_are_not_categories_but_ranges_are(table, coefficients):
    with pytest.raises(tc.InputError, match="remove the unit"):
        coefficients(table.assign(x=table.trials.astype(str) + " kg"))
    assert "x[T.30-39]" in coefficients(table.assign(x=np.where(table.x > 0, "30-39", "20-29")))


@pytest.mark.parametrize("blank", ["", "NA", " "])
def test_incomplete_rows_leave_every_array_together_and_are_counted(table, quick, tmp_path, blank):
    gaps = table.astype(object)
    gaps.loc[3, "x"] = gaps.loc[7, "count"] = gaps.loc[9, "time"] = gaps.loc[11, "height"] = blank
    (tmp_path / "gaps.csv").write_text(text_of(gaps) + "\n\n")
    audit, expected = (
        quick(each, "count ~ x", "poisson", exposure="time") for each in (tmp_path / "gaps.csv", table.drop([3, 7, 9]))
    )
    np.testing.assert_allclose(audit.fit.mode, expected.fit.mode)
    assert audit.rows == 297
    assert "Rows left out for a missing value: 3." in audit.answer


def test_a_label_is_missing_only_when_declared(table, quick):
    assert quick(table, "y ~ group", "binomial", na=["NZ"]).rows == (table.group != "NZ").sum()
    assert quick(table, "y ~ trials", "binomial", na=["8"]).rows == (table.trials != 8).sum()


def test_an_unused_level_gets_no_column_and_the_order_of_levels_is_kept(table, coefficients):
    ordered = table.assign(group=pd.Categorical(table.group, ["unused", "None", "EU", "NZ"]))
    assert list(coefficients(ordered, "y ~ group")) == ["Intercept", "group[T.EU]", "group[T.NZ]"]


@pytest.mark.parametrize(
    ("values", "success"), [([False, True], "True"), (["no", "yes"], "yes"), (["alive", "dead"], "dead")]
)
def test_the_success_is_stated(table, quick, values, success):
    audit = quick(table.assign(y=np.array(values)[table.y]), "y ~ x", "binomial")
    assert f"A success is y = {success}." in audit.answer
    assert audit.fit.mode[1] > 0.5


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ gruop", {}, "did you mean 'group'"),
        ("y ~ log(x)", {}, r"column log\(x\), row \d+: nan"),
        ("y ~ x +", {}, "cannot be read"),
        ("x + group", {}, "response ~ terms"),
        ("y ~ nothing(x)", {}, "nothing"),
        ("y ~ 0", {}, "no columns"),
        ("group ~ x", {}, "must have two levels"),
        ("hits ~ x", {}, "at most the number of trials"),
        ("y + hits ~ x", {}, "one column"),
        ("y ~ x", {"exposure": "time"}, "needs the poisson or negative-binomial family"),
        ("y ~ x", {"weights": "height"}, "the frequency weight is"),
        ("y ~ x", {"trials": "group"}, "must hold numbers"),
        ("y ~ C(x)", {}, "like an identifier"),
    ],
)
def test_a_mistake_is_named(table, coefficients, formula, options, message):
    with pytest.raises(tc.InputError, match=message):
        coefficients(table, formula, **options)


def test_events_with_no_exposure_are_refused_by_row(table):
    table.loc[17, ["time", "count"]] = 0, 2
    with pytest.raises(tc.InputError, match="row 17: the exposure is 0"):
        tc.audit(table, "count ~ x", "poisson", exposure="time")


def test_a_design_beyond_the_limits_is_refused_before_it_is_built():
    codes = np.arange(200_000)
    wide = pd.DataFrame({"y": codes % 2, "a": codes % 997, "b": codes % 991})
    with pytest.raises(tc.InputError, match="the limits are 2,500 columns"):
        tc.audit(wide, "y ~ C(a):C(b)", "binomial")


def test_a_name_used_twice_is_refused(table, coefficients):
    with pytest.raises(tc.InputError, match="2 columns are called x"):
        coefficients(text_of(table).replace("height", "x"))


def test_columns_may_share_a_name_with_a_transform(table, coefficients):
    assert list(coefficients(table.assign(scale=table.x, C=table.time), "y ~ scale + C")) == ["Intercept", "scale", "C"]


def test_the_command_line_keeps_names_as_text_in_every_output(table, tmp_path):
    names = ["<b>x", "a|b", "$p^$", "=1+1", "[red]z"]
    rng = np.random.default_rng(0)
    table.assign(**{name: rng.normal(size=300) for name in names}).to_csv(tmp_path / "odd.csv", index=False)
    line = [
        "audit",
        str(tmp_path / "odd.csv"),
        "--family",
        "binomial",
        "--formula",
        "y ~ " + " + ".join(f"`{n}`" for n in names),
    ]
    terminal = CliRunner().invoke(main, [*line, "--out", str(tmp_path / "out")])
    assert terminal.exit_code == 0
    assert terminal.stdout.startswith("The Gaussian approximation is")
    assert all(name in terminal.stdout for name in names)
    page = (tmp_path / "out/audit.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page
    assert "data:image/png" in page

    found = json.loads(CliRunner().invoke(main, [*line, "--json"]).stdout)
    assert found == json.loads((tmp_path / "out/audit.json").read_text(encoding="utf-8"))
    assert list(found["coefficients"]) == ["Intercept", *names]
    assert (found["rows"], found["n"], found["reliable"], set(found["tv"])) == (300, 300, True, {"value", "stderr"})
    assert found["effective_dimension"] == pytest.approx(6)


@pytest.mark.parametrize("pattern", ["{} kg", "R$ {}", "USD {}", "1:0{}", "2020-01-0{}"])
def test_quantities_written_as_text_are_refused_even_beside_a_missing_marker(table, coefficients, pattern):
    with pytest.raises(tc.InputError, match="is not a number"):
        coefficients(table.assign(x=["NA", *map(pattern.format, table.trials[1:])]))


def test_a_point_that_may_mark_thousands_is_not_guessed(table, coefficients):
    amounts = table.assign(x=5 * table.time).drop(columns="height")
    german = text_of(amounts.assign(x=[f"{value:,}".replace(",", ".") for value in amounts.x]), sep=";")
    with pytest.raises(tc.InputError, match="--thousands"):
        coefficients(german)
    assert coefficients(german, layout=tc.Layout(thousands=".")) == pytest.approx(coefficients(amounts))
    # A decimal comma in another column settles it.
    assert coefficients(german.replace("\n", ";0,5\n")) == pytest.approx(coefficients(amounts))
    with pytest.raises(tc.InputError, match="is not a number"):
        coefficients(text_of(table, sep=";", decimal=","), layout=tc.Layout(thousands=","))


def test_codes_that_are_equal_as_numbers_stay_apart(table, coefficients):
    codes = table.assign(code=np.array(["", "1.1", "1.10", "1.2"])[table.weight])
    assert list(coefficients(text_of(codes), "y ~ C(code)")) == ["Intercept", "C(code)[T.1.10]", "C(code)[T.1.2]"]


def test_a_response_as_r_writes_it(table, coefficients):
    written = table.assign(y=["NA", *np.where(table.y[1:], "TRUE", "FALSE")])
    assert coefficients(text_of(written)) == pytest.approx(coefficients(table[1:]))


def test_an_unnamed_index_is_no_column_and_a_named_one_is(table, quick, tmp_path):
    table[["y", "x"]].to_excel(tmp_path / "data.xlsx")
    table[["y", "x", "time"]].set_index("time").to_parquet(tmp_path / "data.parquet")
    assert list(quick(tmp_path / "data.xlsx", "y ~ .", "binomial").coefficients.index) == ["Intercept", "x"]
    assert list(quick(tmp_path / "data.parquet", "y ~ .", "binomial").coefficients.index) == ["Intercept", "time", "x"]
