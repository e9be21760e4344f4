"""Arithmetic in named quantities. A formula is read into a tree of a few known nodes, and never run as code."""

import ast
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any
from unicodedata import normalize

import numpy as np

from theorycheck.errors import InputError, unknown

LONGEST = 300  # characters, which also bounds the depth of the tree
CONSTANTS = {"pi": np.pi}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "round": np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
}
REDUCTIONS: dict[str, Callable[..., Any]] = {"min": np.minimum, "max": np.maximum}
OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}


class Formula:
    """It may compare, and then serves as a condition, as in `n >= 100 and method == 'lasso'`."""

    def __init__(self, text: str) -> None:
        self.text, self.tree = text, parse(text)
        self.names = tuple(dict.fromkeys(self._names(self.tree)))

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """`values` are numbers, labels or arrays of them. What overflows is infinite, and what is undefined is NaN."""
        given = {normalize("NFKC", name): name for name in values}  # as Python spells names
        known = CONSTANTS | {name: values[given[name]] for name in self.names if name in given}
        if missing := [name for name in self.names if name not in known]:
            raise InputError(f"in {self.text!r}, {unknown('name', missing[0], list(values))}")
        try:
            with np.errstate(all="ignore"):
                return _evaluate(self.tree, known)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self.text!r} cannot be computed: it needs numbers of an ordinary size") from None

    def _names(self, node: ast.AST) -> list[str]:
        """Also refuses every node that is not arithmetic."""
        children: list[ast.expr]
        match node:
            case _ if name := name_of(node):
                return [name]
            case ast.Constant(int() | float() | str()):
                children = []
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                children = [left, right]
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                children = [operand]
            case ast.Compare(left, ops, others) if all(type(each) in OPERATORS for each in ops):
                children = [left, *others]
            case ast.BoolOp(_, children):
                pass
            case ast.Call(ast.Name(name), [_] as children, []) if name in FUNCTIONS:
                pass
            case ast.Call(ast.Name(name), [_, _, *_] as children, []) if name in REDUCTIONS:
                pass
            case _:
                raise InputError(
                    f"{ast.unparse(node)!r} is not allowed in a formula, which has + - * / // **, comparisons, "
                    f"{', '.join(f'{name}(a)' for name in FUNCTIONS)}, min(a, b) and max(a, b)"
                )
        return [name for child in children for name in self._names(child)]


@lru_cache(maxsize=256)
def parse(text: str) -> ast.expr:
    if len(text) > LONGEST:
        raise InputError(f"a formula has at most {LONGEST} characters, not {len(text):,}")
    # People write n^2 for a power. In Python's grammar it would bind less tightly than a sum.
    spelt = re.sub(r"""('[^']*'|"[^"]*")|\^""", lambda found: found[1] or "**", " ".join(text.splitlines()).strip())
    try:
        return ast.parse(spelt, mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{text!r} is not a formula: {error.args[0]}") from None


def name_of(node: ast.AST) -> str | None:
    """A name may have dots, as `prior.precision` does."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name) if start := name_of(owner):
            return f"{start}.{name}"
    return None


def _evaluate(node: ast.AST, known: Mapping[str, Any]) -> Any:
    def each(*nodes: ast.AST) -> list[Any]:
        return [_evaluate(child, known) for child in nodes]

    match node:
        case ast.BinOp(left, op, right):
            return OPERATORS[type(op)](*each(left, right))
        case ast.UnaryOp(op, operand):
            return OPERATORS[type(op)](*each(operand))
        case ast.BoolOp(op, parts):
            return reduce(OPERATORS[type(op)], each(*parts))
        case ast.Compare(left, ops, others):
            sides = each(left, *others)
            return reduce(np.logical_and, (OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops)))
        case ast.Call(ast.Name(name), arguments):
            return (
                FUNCTIONS[name](*each(*arguments)) if name in FUNCTIONS else reduce(REDUCTIONS[name], each(*arguments))
            )
    value = np.asarray(node.value if isinstance(node, ast.Constant) else known[name_of(node) or ""])
    # In floats, since whole numbers would wrap round, and refuse a negative power.
    return value.astype(object) if value.dtype.kind == "U" or isinstance(value.flat[0], str) else value.astype(float)
