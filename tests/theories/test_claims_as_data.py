"""A shipped claim is one that a user could have written, and a file may build on another."""

import tomllib

import pytest
from click.testing import CliRunner

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.config.claims import claim_from
from theorycheck.theories.bayes.definitions import FORMULAS, SETS


@pytest.mark.parametrize("name", FORMULAS)
def test_a_printed_claim_reads_back_as_itself(name):
    printed = CliRunner().invoke(main, ["show", "--claim", name]).output
    assert claim_from(tomllib.loads(printed)["claims"][name] | {"name": name}) == tc.load_claim(name)


def test_a_claim_that_is_a_class_or_unknown_is_refused():
    with pytest.raises(tc.InputError, match="is no formula"):
        tc.load_claim("score-deviation")
    with pytest.raises(tc.InputError, match="did you mean 'fisher'"):
        tc.load_claim("fischer")


def test_a_rate_written_by_hand_is_judged_as_the_shipped_one(small):
    mine = tc.Rate("tv", "sqrt(p_G**3 / n)", side="upper", where="p_G**3 <= n", name="mine")
    stronger = tc.load_claim("gaussian-all-sets").replace(formula="p_G**3 / n", name="stronger")
    shipped, own, changed = tc.run(small.replace(claims=["gaussian-all-sets", mine, stronger]), jobs=1).records
    for key in "verdict", "sharpness", "exponents", "constant":
        assert own[key] == shipped[key]
    assert (shipped["verdict"], changed["verdict"]) == ("holds", "violated")


def test_a_shipped_claim_may_be_turned_on_another_column(small):
    changed = tc.load_claim("fisher").replace(column="wilks_remainder", labels=(), figure=(), name="changed")
    plain = tc.Rate("wilks_remainder", changed.formula, side="upper", where=changed.where)
    first, second = tc.run(small.replace(claims=[changed, plain]), jobs=1).records
    assert first["exponents"] == second["exponents"] != {}


def test_a_grid_reaches_a_profile_that_has_inherited_its_own(small_file):
    small_file.write_text(small_file.read_text() + "grid = { n = [4096, 8192], p = [2] }\n")
    (child := small_file.with_name("child.toml")).write_text('extends = "small.toml"\ngrid.n = [512, 5120]\n')
    assert [tuple(cell.values()) for cell in tc.load_experiment(child).grid_of("quick").cells] == [(512, 2), (5120, 2)]


def test_a_file_extends_another_but_for_its_pins(small_file):
    child = small_file.with_name("child.toml")
    child.write_text(
        'extends = "small.toml"\nclaims = ["core", "dimension-law"]\n[model]\nrows = 128\n[grid]\np = [2]\n'
    )
    experiment = tc.load_experiment(child)
    assert (experiment.name, experiment.model.rows, experiment.model.family) == ("child", 128, "poisson")
    assert [dict(cell) for cell in experiment.grid_of("quick").cells] == [{"n": 2**20, "p": 2}, {"n": 2**26, "p": 2}]
    assert list(experiment.claims) == [*SETS["core"], "dimension-law"]
    assert not experiment.expect


@pytest.mark.parametrize(
    ("parent", "message"),
    [("child.toml", "leads back"), ("logistc", "did you mean 'logistic'"), ("no.toml", "No such")],
)
def test_a_file_cannot_extend_itself_or_nothing(tmp_path, parent, message):
    (tmp_path / "child.toml").write_text(f'extends = "{parent}"\n')
    with pytest.raises(tc.InputError, match=message):
        tc.load_experiment(tmp_path / "child.toml")
