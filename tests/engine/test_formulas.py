import math

import numpy as np
import pytest
from latex2mathml.converter import convert
from matplotlib.mathtext import MathTextParser

import theorycheck as tc
from theorycheck.engine.claims.expressions import Formula
from theorycheck.engine.claims.typesetting import typeset
from theorycheck.engine.config.grid import Grid, plain


def random_formula(rng, depth):
    if depth == 0:
        return str(rng.choice(["n", "sigma_1", "2", "0.5", "1e-05"]))
    forms = ["({}) + ({})", "({}) - ({})", "({}) * ({})", "({}) / ({})", "({}) ** -2", "-({})", "log(1 + abs({}))"]
    forms += ["sqrt(abs({}))", "min({}, {})", "max({}, {}, 1)", "({}) // ({})", "exp(-abs({}))"]
    return str(rng.choice(forms)).format(random_formula(rng, depth - 1), random_formula(rng, depth - 1))


def test_random_formulas_agree_with_python_and_can_be_typeset():
    rng, values, checked = np.random.default_rng(0), {"n": 7, "sigma_1": 0.3}, 0
    for text in (random_formula(rng, 3) for _ in range(100)):
        try:
            expected = eval(text, vars(math) | values)
        except ZeroDivisionError:
            continue
        assert Formula(text)(values) == pytest.approx(expected), text
        assert MathTextParser("path").parse(f"${typeset(text)}$").width > 0
        assert "\\" not in convert(typeset(text))
        checked += 1
    assert checked > 70


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("s * log(p) / n", r"s\, \log(p)/n"),
        ("a / (b * c) - (d - e)", r"a/(b\, c) - (d - e)"),
        ("(n^2)^-(1/2)", "(n^{2})^{-1/2}"),
        ("sigma * 2 / n * p_G", r"{\sigma} \cdot 2/n \cdot p_{G}"),
    ],
)
def test_typesetting_keeps_the_brackets_that_matter(text, tex):
    assert typeset(text) == tex


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "n.real()", "[n]", "n if n else 1", "lambda: 1", "n +", "log(n, 2)", "1" * 301, ""],
)
def test_a_formula_is_never_code(text):
    with pytest.raises(tc.InputError):
        Formula(text)


def test_a_tower_of_powers_overflows_at_once():
    assert Formula("9**9**9**9")({}) == np.inf


def test_a_grid_crosses_its_lists_derives_the_rest_in_any_order_and_keeps_what_meets_its_condition():
    table = {
        "k": "p + 1",
        "n": np.array([70, 30]),
        "p": "0.1 * n",
        "rule": ["b", "a"],
        "where": "n > 30 or rule == 'a'",
    }
    cells = Grid(plain(table)).cells
    assert [tuple(cell.values()) for cell in cells] == [(4, 30, 3, "a"), (8, 70, 7, "b"), (8, 70, 7, "a")]
    assert type(cells[0]["p"]) is int


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"n": [1], "a": "b", "b": "a"}, "is computed from itself"),
        ({"n": [1], "p": "m / 2"}, "p: .*unknown name 'm'"),
        ({"n": [0, 1], "p": "1 / n"}, "p: is not finite at n = 0"),
        ({"n": [1, "a"]}, "n: must list only numbers"),
        ({"n": [1, np.nan]}, "n: must list finite"),
        ({"n": []}, "n: input should be a list"),
        ({"block": [1]}, "block: is the name of another column"),
        ({"n": [1], "where": "n > 1"}, "where: no cell has"),
        ({"n": [1], "where": "n"}, "where: must be a condition"),
        ({"rule": ["a"], "p": "2 * rule"}, "p: .*needs numbers"),
        ({"n": range(200), "p": range(200)}, "has 40,000 cells"),
        ({"n": range(10**15)}, "n: has more than"),
    ],
)
def test_a_bad_grid_names_its_axis(table, message):
    with pytest.raises(tc.InputError, match=message):
        Grid(plain(table))
