"""What is left of a formula far along an edge: of each sum, the term that grows fastest."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from theorycheck.arrays import Array
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.expressions import Formula

TIE = 1e-6  # between two slopes


@dataclass(frozen=True, eq=False)
class LeadingTerms:
    """Each term counts as the power law that fits it best on the cells."""

    formula: Formula
    sizes: Mapping[str, Array]
    evidence: Evidence

    def crossovers(self) -> list[Array]:
        """For each pair of terms in a sum, the exponents of their ratio. Where that is level, the lead changes."""
        pairs = (pair for node in ast.walk(self.formula.tree) for pair in combinations(_rivals(node), 2))
        ratios = (self._exponents(first) - self._exponents(second) for first, second in pairs)
        return [each for each in ratios if np.abs(each).max() > TIE]

    def shares(self, direction: Mapping[str, float]) -> Array:
        """Of the leading terms in the whole formula, in each cell."""
        powers = np.array([direction.get(axis, 0) for axis in self.sizes])
        return self._values(self._leading(self.formula.tree, powers)) / self._values(self.formula.tree)

    def _leading(self, node: ast.expr, powers: Array) -> ast.expr:
        if terms := [self._leading(each, powers) for each in _rivals(node)]:
            slopes = np.array([self._exponents(each) @ powers for each in terms])
            slopes *= -1 if isinstance(node, ast.Call) and ast.unparse(node.func) == "min" else 1
            ahead = [term for term, slope in zip(terms, slopes, strict=True) if not slope < slopes.max() - TIE]
            return ahead[0] if len(ahead) == 1 else node
        match node:
            case ast.BinOp(left, ast.Mult() | ast.Div() as op, right):
                return ast.BinOp(self._leading(left, powers), op, self._leading(right, powers))
            case ast.BinOp(base, ast.Pow() as op, exponent):
                return ast.BinOp(self._leading(base, powers), op, exponent)
            case ast.Call(ast.Name("sqrt") as root, [square]):
                return ast.Call(root, [self._leading(square, powers)], [])
        return node

    def _values(self, node: ast.expr) -> Array:
        return np.abs([self.evidence.value(Formula.of(node), cell) for cell in self.evidence.cells])

    def _exponents(self, node: ast.expr) -> Array:
        """NaN unless it is a number other than 0 in every cell."""
        if not set(Formula.of(node).free_names) <= {*self.evidence.axes, "pi"}:  # it lies inside a statistic
            return np.full(len(self.sizes), np.nan)
        design = np.column_stack([np.ones(len(self.evidence.cells)), *map(np.log, self.sizes.values())])
        with np.errstate(all="ignore"):
            return (np.linalg.pinv(design) @ np.log(self._values(node)))[1:]


def signed_terms(node: ast.expr, sign: int = 1) -> Iterator[tuple[int, ast.expr]]:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            yield from signed_terms(left, sign)
            yield from signed_terms(right, sign if isinstance(op, ast.Add) else -sign)
        case ast.UnaryOp(ast.USub(), operand):
            yield from signed_terms(operand, -sign)
        case _:
            yield sign, node


def _rivals(node: ast.AST) -> list[ast.expr]:
    """The terms of a sum, or the arguments of a maximum or a minimum."""
    match node:
        case ast.BinOp(_, ast.Add() | ast.Sub()):
            return [term for _, term in signed_terms(node)]
        case ast.Call(ast.Name("max" | "min"), arguments):
            return arguments
    return []
