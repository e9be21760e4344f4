"""A formula in TeX that both browsers and matplotlib can set, and a name in Markdown."""

import ast
import re
from contextlib import suppress

from theorycheck.engine.claims.expressions import Formula, name_of, parse
from theorycheck.errors import InputError

GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
    "|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Phi|Psi|Omega"
)
FENCES = {"abs": (r"\vert ", r"\vert "), "floor": (r"\lfloor ", r"\rfloor "), "ceil": (r"\lceil ", r"\rceil ")}
HEADS = {name: f"\\{name}" for name in ("log", "ln", "exp", "min", "max")}
HEADS |= {"log2": r"\log_{2}", "log10": r"\log_{10}", "Phi_inv": r"{\Phi}^{-1}"}
SUM, PRODUCT, APPLICATION, POWER, ATOM = range(5)  # how tightly each binds


def typeset(formula: str) -> str:
    return _set(parse(formula))[0]


def quoted(text: str) -> str:
    """A user's text as Markdown's code, in which nothing is markup."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def subject_of(column: str, statistic: str | None) -> str:
    """How a claim's statement begins."""
    with suppress(InputError):  # a column's name need not be a formula
        if Formula(column).statistics:
            return f"The statistic {quoted(column)}"
    return f"The {statistic} of {quoted(column)}" if statistic else f"Each replicate's {quoted(column)}"


def symbol(name: str) -> str:
    start, _, subscript = name.partition("_")
    if subscript.isalnum() and (len(start) == 1 or GREEK.fullmatch(start)):
        return f"{symbol(start)}_{{{symbol(subscript)}}}"
    if GREEK.fullmatch(name):
        return f"{{\\{name}}}"
    return name if len(name) == 1 and name.isalnum() else r"\mathrm{" + name.replace("_", r"\_") + "}"


def label_of(name: str) -> str:
    """For a figure. A word stays text, which may be in any script."""
    tex = symbol(name)
    return name.replace("$", r"\$") if tex.startswith(r"\mathrm") or not name.isascii() else f"${tex}$"


def _set(node: ast.AST) -> tuple[str, int]:
    match node:
        case _ if name := name_of(node):
            return symbol(name), ATOM
        case ast.Constant(int() | float() as number):
            mantissa, _, exponent = f"{number:.10g}".partition("e")
            power = rf"{mantissa} \times 10^{{{int(exponent or 0)}}}".removeprefix(r"1 \times ")
            return (power, PRODUCT) if exponent else (mantissa, ATOM)
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            return f"{_inner(left, SUM)} {'+' if isinstance(op, ast.Add) else '-'} {_inner(right, PRODUCT)}", SUM
        case ast.BinOp(left, ast.Mult(), right):
            first, second = _inner(left, SUM if isinstance(left, ast.UnaryOp) else PRODUCT), _inner(right, PRODUCT)
            # A space would read as part of a divisor, of a logarithm's argument, or of a number.
            unclear = second[0].isdigit() or "/" in first or _set(left)[1] == APPLICATION or r"\log" in first
            return first + (r" \cdot " if unclear else r"\, ") + second, PRODUCT
        case ast.BinOp(left, ast.Div() | ast.FloorDiv() as op, right):
            quotient = f"{_inner(left, SUM if isinstance(left, ast.UnaryOp) else PRODUCT)}/{_inner(right, APPLICATION)}"
            return (quotient, PRODUCT) if isinstance(op, ast.Div) else (quotient.join(FENCES["floor"]), ATOM)
        case ast.BinOp(left, ast.Pow(), right):
            return f"{_inner(left, ATOM)}^{{{_inner(right, SUM)}}}", POWER
        case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
            return ("-" if isinstance(op, ast.USub) else "+") + _inner(operand, PRODUCT), SUM
        case ast.Call(ast.Name("sqrt"), [argument]):
            return rf"\sqrt{{{_inner(argument, SUM)}}}", POWER
        case ast.Call(ast.Name(name), [argument]) if name in FENCES:
            return _inner(argument, SUM).join(FENCES[name]), ATOM
        case ast.Call(ast.Name(name), arguments):
            head = HEADS.get(name) or symbol(name)
            return f"{head}({', '.join(_inner(each, SUM) for each in arguments)})", APPLICATION
    return r"\mathrm{condition}", ATOM


def _inner(node: ast.AST, binding: int) -> str:
    tex, own = _set(node)
    return tex if own >= binding else f"({tex})"
