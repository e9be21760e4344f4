"""What a formula's terms ask of the table."""

import ast
import builtins
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from theorycheck.errors import InputError

CONTEXT = {"pd": pd}  # formulaic itself provides np


def parse(formula: str, available: Collection[str]) -> Any:
    """`available` are the columns that "." stands for."""
    try:
        parsed = Formula(formula, _context={"__formulaic_variables_available__": list(available)})
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise InputError(f"the formula cannot be read: {str(error).splitlines()[0]}") from None
    if not hasattr(parsed, "lhs") or isinstance(parsed.rhs, tuple) or isinstance(parsed.lhs, tuple):
        raise InputError("the formula must have the form 'response ~ terms'")
    return parsed


def factors(parsed: Any) -> list[Any]:
    return [factor for side in (parsed.lhs, parsed.rhs) for term in side for factor in term.factors]


def columns_used(factor: Any, columns: Collection[str]) -> Iterator[str]:
    """The names in a factor that are columns, or can be nothing else. formulaic's own list misses many."""
    if factor.eval_method.value == "lookup":
        yield factor.expr
    if factor.eval_method.value != "python":
        return
    tree, aliases = _syntax(factor)
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    bound |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for node in ast.walk(tree):
        name = _column_name(node, aliases)
        if not name or id(node) in called or name in bound:
            continue
        if name in columns or not (name in TRANSFORMS or name in CONTEXT or hasattr(builtins, name)):
            yield name


def wrapped_in_c(factor: Any) -> str | None:
    """The column x, if the factor is C(x, ...)."""
    if factor.eval_method.value != "python":
        return None
    tree, aliases = _syntax(factor)
    match tree:
        case ast.Call(func=ast.Name(id="C"), args=[first, *_]):
            return _column_name(first, aliases)
    return None


def labelled_columns(formula: str) -> set[str]:
    return {name for factor in factors(parse(formula, ["any"])) if (name := wrapped_in_c(factor))}


def _syntax(factor: Any) -> tuple[ast.expr, dict[str, str]]:
    """Names in backticks are replaced by aliases."""
    aliases: dict[str, str] = {}
    return ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval").body, aliases


def _column_name(node: ast.AST, aliases: dict[str, str]) -> str | None:
    match node:
        case ast.Name(id=name):
            return aliases.get(name, name)
        case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
            return name
    return None
