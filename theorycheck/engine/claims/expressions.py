"""Arithmetic in named quantities. A formula is read into a tree of a few known nodes, and never run as code."""

import ast
import re
from collections.abc import Callable, Container, Iterable, Mapping
from copy import deepcopy
from functools import lru_cache, reduce
from typing import Any
from unicodedata import normalize

import numpy as np
from scipy import special

from theorycheck.errors import InputError, unknown
from theorycheck.stats.statistics import STATISTICS

LONGEST = 300  # characters, which also bounds the depth of the tree
CONSTANTS: dict[str, Any] = {"pi": np.pi}
SLOPE = "slope"  # a statistic of the whole grid, which a premise may use
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "ln": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "round": np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
    "Phi": special.ndtr,
    "Phi_inv": special.ndtri,
}
REDUCTIONS: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum}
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
    """It may compare, and then serves as a condition, as in `n >= 100 and method == 'lasso'`.

    It may also hold statistics of many rows, as in `mean(a) / mean(b)`. Whoever evaluates it computes those, and gives
    each under its key in `statistics`.
    """

    def __init__(self, text: str, tree: ast.expr | None = None) -> None:
        self.text, self.tree = text, tree or parse(text)
        self.statistics: dict[str, ast.Call] = {}
        self.free_names = tuple(dict.fromkeys(self._free_names(self.tree)))  # those outside any statistic
        inner = (name for call in self.statistics.values() for each in arguments_of(call) for name in each.names)
        self.names: tuple[str, ...] = tuple(dict.fromkeys([*self.free_names, *inner]))

    @classmethod
    def of(cls, tree: ast.expr) -> Formula:
        return cls(ast.unparse(tree), tree)

    @classmethod
    def naming(cls, text: str, names: Container[str]) -> Formula:
        """A text that is one of `names` stands for it, even if it could be read otherwise, as "type-1" could."""
        return cls(text, ast.Name(text) if text in names else None)

    def __sub__(self, other: Formula) -> Formula:
        return Formula.of(ast.BinOp(self.tree, ast.Sub(), other.tree))

    def __truediv__(self, other: Formula) -> Formula:
        return Formula.of(ast.BinOp(self.tree, ast.Div(), other.tree))

    def applied(self, function: str, *numbers: float) -> Formula:
        return Formula.of(ast.Call(ast.Name(function), [self.tree, *map(ast.Constant, numbers)], []))

    def summarised(self, statistic: str, *numbers: float) -> Formula:
        """That statistic of the formula, unless it holds statistics already."""
        return self if self.statistics else self.applied(statistic, *numbers)

    def substituted(self, definitions: Mapping[str, ast.expr]) -> Formula:
        """With each name that has a definition replaced by it, as are the names in those definitions."""
        if not definitions.keys() & self.names:
            return self
        return Formula(self.text, _Substitution(definitions).visit(deepcopy(self.tree))).substituted(definitions)

    def with_comparisons_true(self) -> Formula:
        return Formula.of(_TrueComparisons().visit(deepcopy(self.tree)))

    def conjuncts(self) -> list[Formula]:
        """The conditions that must all hold for this one to. A chain such as `a < b < c` has two."""
        match self.tree:
            case ast.BoolOp(ast.And(), parts):
                return [each for part in parts for each in Formula.of(part).conjuncts()]
            case ast.Compare(left, ops, others):
                links = zip([left, *others], ops, others, strict=False)
                return [Formula.of(ast.Compare(before, [op], [after])) for before, op, after in links]
        return [self]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """`values` are numbers, labels or arrays of them. What overflows is infinite, and what is undefined is NaN."""
        if lacking := [key for key in self.statistics if key not in values]:
            raise InputError(f"in {self.text!r}, {lacking[0]} is a statistic, which has no meaning here")
        known = CONSTANTS | {key: values[key] for key in self.statistics}
        for name in self.free_names:
            if (spelling := name if name in values else spelling_among(name, values)) is not None:
                known[name] = values[spelling]
            elif name not in CONSTANTS:
                raise InputError(f"in {self.text!r}, {unknown('name', name, list(values))}")
        try:
            with np.errstate(all="ignore"):
                return _evaluate(self.tree, known)
        except TypeError, ValueError, OverflowError:
            raise InputError(f"{self.text!r} cannot be computed: it needs numbers of an ordinary size") from None

    def _free_names(self, node: ast.AST) -> list[str]:
        """Also collects the statistics, and refuses every node that is not arithmetic."""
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
            case ast.Call(ast.Name(name), _, []) if name in {*STATISTICS, SLOPE}:
                self.statistics[ast.unparse(node)], children = _checked_statistic(node), []
            case _:
                raise InputError(
                    f"{ast.unparse(node)!r} is not allowed in a formula, which has + - * / // **, comparisons, "
                    f"min(a, b), max(a, b), the functions {', '.join(FUNCTIONS)} and the statistics "
                    f"{', '.join(STATISTICS)}"
                )
        return [name for child in children for name in self._free_names(child)]


class _Substitution(ast.NodeTransformer):
    def __init__(self, definitions: Mapping[str, ast.expr]) -> None:
        self.definitions = definitions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.definitions.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return ast.Call(node.func, [self.visit(each) for each in node.args], [])


class _TrueComparisons(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        return ast.Constant(1)


def _checked_statistic(call: ast.Call) -> ast.Call:
    name, arguments = name_of(call.func), arguments_of(call)
    if any(each.statistics for each in arguments):
        raise InputError(f"{ast.unparse(call)!r} has one statistic inside another")
    if name == "quantile" and (len(arguments) != 2 or arguments[1].names or not 0 < arguments[1]({}) < 1):
        raise InputError(f"{ast.unparse(call)!r} must have a level between 0 and 1, as quantile(a, 0.9) does")
    if name == SLOPE and (len(arguments) < 2 or not all(map(name_of, call.args[1:]))):
        raise InputError(f"{ast.unparse(call)!r} must name an axis, as slope(a, n) does")
    if name not in {"quantile", SLOPE} and len(arguments) != 1:
        raise InputError(f"{ast.unparse(call)!r} must have one argument")
    return call


@lru_cache(maxsize=256)
def parsed(text: str) -> Formula:
    return Formula(text)


@lru_cache(maxsize=256)
def arguments_of(call: ast.Call) -> list[Formula]:
    return [Formula.of(each) for each in call.args]


def spelling_among(name: str, names: Iterable[str]) -> str | None:
    """Python spells a name in a normal form, which need not be that of the axis or column."""
    return next((each for each in names if name in {each, normalize("NFKC", each)}), None)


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
    """A name may have dots, as that of a nested setting does."""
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
            # numpy would add two conditions as a logical or.
            return OPERATORS[type(op)](*(np.asarray(side, dtype=float) for side in each(left, right)))
        case ast.UnaryOp(op, operand):
            return OPERATORS[type(op)](*each(operand))
        case ast.BoolOp(op, parts):
            return reduce(OPERATORS[type(op)], each(*parts))
        case ast.Compare(left, ops, others):
            sides = each(left, *others)
            return reduce(np.logical_and, (OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops)))
        case ast.Call(ast.Name(name), arguments) if name in FUNCTIONS:
            return FUNCTIONS[name](*each(*arguments))
        case ast.Call(ast.Name(name), arguments) if name in REDUCTIONS:
            return reduce(REDUCTIONS[name], each(*arguments))
        case ast.Call():
            return known[ast.unparse(node)]
    value = np.asarray(node.value if isinstance(node, ast.Constant) else known[name_of(node) or ""])
    # In floats, since whole numbers would wrap round, and refuse a negative power.
    is_text = value.dtype.kind == "U" or (value.size and isinstance(value.flat[0], str))
    return value.astype(object if is_text else float)
