"""Texts that are labels, and texts that only look like them."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

import theorycheck as tc


@pytest.mark.parametrize(
    "bands",
    [["<25", "25-29", "30-35", ">35"], ["<50", "≥50"], ["0", "1-2", "3+"], ["<$10,000", "$10,000-$49,999", "$50,000+"]],
)
def test_bands_are_categories(table, coefficients, bands):
    assert len(coefficients(table.assign(age=np.resize(bands, 300)).to_csv(), "y ~ age")) == len(bands)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("names", [["Süd", "Öl", "Größe"], ["São", "Ação", "5 €/h"], ["l’été", "Noël", "Ærø"]])
def test_accents_survive_the_usual_encodings(table, coefficients, names, encoding):
    named = table[["y"]].assign(Région=np.resize(names, 300))
    found = coefficients(named.to_csv(index=False).encode(encoding), "y ~ Région")
    assert found == pytest.approx(coefficients(named, "y ~ Région"))


def test_two_unicode_forms_are_one_label(table, coefficients):
    clean = table.replace("None", "Süd")
    mixed = clean.to_csv().replace("Süd", unicodedata.normalize("NFD", "Süd"), 20)
    assert coefficients(mixed) == pytest.approx(coefficients(clean))


def test_a_bare_na_is_missing_among_quoted_labels_and_ambiguous_among_bare_ones(table, coefficients):
    table = table.replace("NZ", "NA")
    as_r_writes = table.to_csv(quoting=2).replace('"NA"', "NA", 10)
    without = table.drop(table.index[table.group == "NA"][:10])
    assert coefficients(as_r_writes) == pytest.approx(coefficients(without))
    for formula in "y ~ group", "y ~ C(group)":
        with pytest.raises(tc.InputError, match=r"column group, row \d+: .*--na NA or --label NA"):
            coefficients(table.to_csv(), formula)
    assert coefficients(table.to_csv(), labels=["NA"]) == pytest.approx(coefficients(table))
    assert coefficients(table.to_csv(), na=["NA"]) == pytest.approx(coefficients(table[table.group != "NA"]))


@pytest.mark.parametrize("other", ["west", "West.", "Ｗest"])
def test_labels_that_nearly_agree_are_ambiguous(table, coefficients, other):
    text = table.assign(group=np.resize(["East", "West", other], 300)).to_csv()
    with pytest.raises(tc.InputError, match=f"column group, row 4: are 'West' and '{other}' one label"):
        coefficients(text, "y ~ group")
    assert len(coefficients(text, "y ~ group", labels=[other])) == 3


def test_yes_and_no_are_two_labels_in_any_case(table, coefficients):
    answers = np.resize(["No", "Yes", "no", "YES"], 300)
    clean = table.assign(smokes=np.char.lower(answers))
    assert coefficients(table.assign(smokes=answers), "y ~ smokes") == pytest.approx(coefficients(clean, "y ~ smokes"))


@pytest.mark.parametrize("word", ["Total", "Grand total:", "All", ""])
def test_a_row_of_totals_is_not_fitted(table, quick, tmp_path, word):
    counts = table[["group", "count", "time"]]
    total = pd.DataFrame({"group": [word], "count": counts["count"].sum(), "time": counts.time.sum()})
    pd.concat([counts, total]).to_csv(path := tmp_path / "data.csv", index=False)
    with pytest.raises(tc.InputError, match=r"row 302.*(summary|totals)"):
        quick(path, "count ~ 1", "poisson", exposure="time")
    if word:
        assert quick(path, "count ~ 1", "poisson", exposure="time", labels=[word]).rows == 301


def test_total_and_average_may_be_ordinary_labels(table, quick):
    assert quick(table.assign(surgery=["Partial", "Total"] * 150), "y ~ surgery", "binomial").rows == 300
    assert quick(pd.DataFrame({"grade": ["poor", "average", "good"], "y": [3, 9, 4]}), "y ~ grade", "poisson").rows == 3
