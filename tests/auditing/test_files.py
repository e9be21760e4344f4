import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main

FORMULA = "y ~ x + group + C(weight)"


@pytest.fixture
def coefficients(quick, tmp_path):
    def of(content, formula=FORMULA, **options):
        if not isinstance(content, pd.DataFrame):
            (tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "data.csv"
        return quick(content, formula, "binomial", **options).coefficients.estimate.to_dict()

    return of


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
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(table, coefficients, form):
    expected = coefficients(table)
    assert list(expected) == ["Intercept", "x", "group[T.NA]", "group[T.None]", "C(weight)[T.2]", "C(weight)[T.3]"]
    assert coefficients(SAME[form](table)) == pytest.approx(expected)


AMBIGUOUS = {
    "--decimal": (lambda t: text_of(t, sep=";", decimal=","), {"decimal": ","}),
    "--skip-rows": (lambda t: "Survey of 2020\n\n" + text_of(t), {"skip_rows": 1}),
    "--encoding": (lambda t: text_of(t).encode("utf-16"), {"encoding": "utf-16"}),
    "--sep": (lambda t: text_of(t, sep=":"), {"sep": ":"}),
}


@pytest.mark.parametrize("option", AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_mends_it(table, coefficients, option):
    write, layout = AMBIGUOUS[option]
    with pytest.raises(tc.InputError, match=option):
        coefficients(write(table))
    assert coefficients(write(table), layout=tc.Layout(**layout)) == pytest.approx(coefficients(table))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_excel_and_parquet(table, coefficients, quick, tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    table.to_excel(path, index=False) if suffix == "xlsx" else table.to_parquet(path)
    assert quick(path, FORMULA, "binomial").coefficients.estimate.to_dict() == pytest.approx(coefficients(table))
    path.write_text("not really")
    with pytest.raises(tc.InputError, match=f"data.{suffix}"):
        quick(path, FORMULA, "binomial")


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
    assert quick(table, "y ~ group", "binomial", na=["NA"]).rows == (table.group != "NA").sum()
    assert quick(table, "y ~ trials", "binomial", na=["8"]).rows == (table.trials != 8).sum()


def test_an_unused_level_gets_no_column_and_the_order_of_levels_is_kept(table, coefficients):
    ordered = table.assign(group=pd.Categorical(table.group, ["unused", "None", "EU", "NA"]))
    assert list(coefficients(ordered, "y ~ group")) == ["Intercept", "group[T.EU]", "group[T.NA]"]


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
        ("y ~ x", {"exposure": "time"}, "needs the poisson family"),
        ("y ~ x", {"weights": "height"}, "the frequency weight is"),
        ("y ~ x", {"trials": "group"}, "must hold numbers"),
        ("y ~ C(x)", {}, "like an identifier"),
    ],
)
def test_a_mistake_is_named(table, coefficients, formula, options, message):
    with pytest.raises(tc.InputError, match=message):
        coefficients(table, formula, **options)


def test_an_exposure_of_zero_is_refused_by_row(table):
    table.loc[17, "time"] = 0
    with pytest.raises(tc.InputError, match="row 17: the exposure is 0"):
        tc.audit(table, "count ~ x", "poisson", exposure="time")


def test_a_design_beyond_the_limits_is_refused_before_it_is_built():
    codes = np.arange(200_000)
    wide = pd.DataFrame({"y": codes % 2, "a": codes % 997, "b": codes % 991})
    with pytest.raises(tc.InputError, match="the limits are 2,000 columns"):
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
    amounts = table.assign(x=5 * table.time)
    german = text_of(amounts.assign(x=[f"{value:,}".replace(",", ".") for value in amounts.x]), sep=";")
    with pytest.raises(tc.InputError, match="--thousands"):
        coefficients(german)
    assert coefficients(german, layout=tc.Layout(thousands=".")) == pytest.approx(coefficients(amounts))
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
