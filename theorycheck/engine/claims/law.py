"""A law: a column's distribution is within a Kolmogorov distance of a stated one."""

import ast
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_serializer, field_validator

from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.expressions import Formula, parse
from theorycheck.engine.claims.formula import FormulaClaim, Part
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.claims.selection import is_left_out
from theorycheck.engine.claims.typesetting import quoted
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.config.section import ConfigError, under_key
from theorycheck.engine.config.user_code import arguments_for, is_reference, load, reference_to
from theorycheck.engine.judges.comparisons import Comparison, judge_all
from theorycheck.engine.judges.outcomes import Judgement, combine
from theorycheck.engine.panels import Panel
from theorycheck.errors import InputError, unknown
from theorycheck.stats import kolmogorov
from theorycheck.stats.estimate import Estimate

AT, BELOW = "law_at", "law_below"  # the stored P(X ≤ value) and P(X < value), so that judging needs no function
LEVELS = np.linspace(0.02, 0.98, 25)  # at which the figure has points


class Law(FormulaClaim):
    """In every cell, a column's law is within `tolerance` of a stated one, in Kolmogorov's distance.

    Parameters
    ----------
    column, where, premises, name, breaks, **more
        As for `Rate`, but that `column` holds no statistics.
    distribution
        A frozen law of scipy.stats; the same as text, whose arguments may be formulas, as in "chi2(p)"; or a function
        of the axes that returns a law.
    tolerance
        The largest difference between the two distribution functions.

    Examples
    --------
    >>> claim = tc.Law("t", "t(df=n - 1)", tolerance=0.03)
    """

    kind: Literal["law"] = "law"
    formula: Literal["0"] = Field("0", exclude=True, repr=False)  # the distribution takes its place
    distribution: Any
    tolerance: float = Field(gt=0, lt=1)

    def __init__(
        self,
        column: str | Sequence[str],
        distribution: Any,
        tolerance: float = 0.02,
        where: str | None = None,
        *,
        premises: Sequence[Premise] = (),
        name: str | None = None,
        breaks: str | None = None,
        **more: Any,
    ) -> None:
        super().__init__(
            column=column, distribution=distribution, tolerance=tolerance,
            where=where, premises=premises, name=name, breaks=breaks, **more,
        )  # fmt: skip

    @field_validator("distribution")
    @classmethod
    def _as_text_if_possible(cls, given: Any) -> Any:
        family: Any = getattr(given, "dist", given)
        if hasattr(family, "freeze") and type(family) is type(_families().get(name := str(family.name))):
            given = family() if given is family and not family.shapes else given
            if given is family:
                raise InputError(f"needs the parameters of {name}")
            if any(map(np.ndim, [*given.args, *given.kwds.values()])):
                raise InputError("must be one law, and not an array of them")
            named = (f"{key}={_number(value)}" for key, value in given.kwds.items())
            given = f"{name}({', '.join([*map(_number, given.args), *named])})"
        if isinstance(given, str) and not is_reference(given):
            _call(given)
        elif not (isinstance(given, str) or callable(given) or hasattr(given, "cdf")):
            raise InputError("must be a law of scipy.stats, or a function of the axes that returns one")
        return given

    @field_serializer("distribution", when_used="json")
    def _text(self, distribution: Any) -> str:
        return reference_to(distribution)

    def sentence(self, column: str, formula: str) -> str:
        return (
            f"The law of {quoted(column)} is within {self.tolerance:g} of "
            f"{quoted(reference_to(self.distribution))} in Kolmogorov's distance, {self.extent}."
        )

    def functions(self) -> list[Any]:
        return [] if isinstance(self.distribution, str) and not is_reference(self.distribution) else [self.distribution]

    def other_formulas(self) -> list[Formula]:
        return [] if self.functions() else list(_call(self.distribution)[1].values())

    def check_part(self, part: Part) -> None:
        if part.subject.statistics:
            raise InputError(f"{part.subject.text!r} holds a statistic, but a law is that of single replicates")

    def measure(self, sample: Any) -> Columns:
        table = super().measure(sample)
        if is_left_out(self.condition(sample.columns), sample.cell):
            return table
        known = {**table, **sample.cell}
        for number, part in enumerate(self.parts([*sample.axis_names, *sample.column_names], sample.columns)):
            values = np.asarray(part.subject(known), dtype=float)
            with under_key("claims.distribution"), np.errstate(all="ignore"):
                law = self._law(known, sample.cell)
                at, below = law.cdf(values), law.cdf(np.nextafter(values, -np.inf))
                if np.isnan(at[np.broadcast_to(np.asarray(table["status"]) == OK, at.shape)]).any():
                    raise InputError(f"{reference_to(self.distribution)} has invalid parameters at {dict(sample.cell)}")
            table |= {AT + "_" * number: at, BELOW + "_" * number: below}
        return table

    def _law(self, columns: dict[str, Any], axes: Any) -> Any:
        if not self.functions():
            family, arguments = _call(self.distribution)
            known = {key: formula(columns) for key, formula in arguments.items()}
            try:
                named = {key: value for key, value in known.items() if isinstance(key, str)}
                return family(*(value for key, value in known.items() if key not in named), **named)
            except TypeError:
                raise InputError(f"{self.distribution} does not have the parameters of that law") from None
        given = load(self.distribution)
        law = given if hasattr(given, "cdf") else given(**arguments_for(given, axes))
        if not hasattr(law, "cdf"):
            raise ConfigError("", f"{reference_to(given)} must return a law, such as scipy.stats.norm(0, 1)")
        return law

    def judge_part(self, part: Part, evidence: Evidence) -> Judgement:
        name, number = "ecdf" if isinstance(self.column, str) else part.label, part.number
        comparisons, points = [], []
        for cell in evidence.cells:
            at, below = (cell.rows[each + "_" * number].to_numpy() for each in (AT, BELOW))
            # Ranks by the law's own probabilities also serve where its parameters differ between replicates.
            comparisons.append(
                Comparison(kolmogorov.distance(at + below, at, below), (-np.inf, self.tolerance), cell.axes)
            )
            width = self.tolerance + kolmogorov.band(len(at), among=len(evidence.cells))
            for level in LEVELS:
                # An atom is spread evenly over its probabilities, so that the right law gives 0 here too.
                shares = np.clip((level - below) / np.maximum(at - below, 1e-300), 0, 1)
                gap = Estimate(shares.mean() - level, np.sqrt(level * (1 - level) / len(at)))
                points.append(cell.point(name, gap, probability=level, reference=0.0, band=width))
        panel = Panel(
            name,
            "empirical less stated probability",
            x="probability",
            x_label="probability under the stated law",
            series=tuple(evidence.varied()),
            reference="stated law",
            band="tolerance + 95% band",
            log_x=False,
            log_y=False,
        )
        largest = Estimate(max(each.estimate.value for each in comparisons) / self.tolerance, 0.0)
        label = "distance" if isinstance(self.column, str) else f"distance of {part.label}"
        return combine(judge_all(label, comparisons), constant=largest, points=points, panels=(panel,))


def _families() -> dict[str, Any]:
    from scipy import stats  # slow to import

    return {
        name: each for name, each in vars(stats).items() if isinstance(each, stats.rv_continuous | stats.rv_discrete)
    }


def _number(value: Any) -> str:
    return repr(float(value)).removesuffix(".0").replace("inf", "1e999")


def _call(text: str) -> tuple[Any, dict[int | str, Formula]]:
    """The family that a text such as chi2(p, scale=2) names, and its arguments by position or name."""
    match parse(text):
        case ast.Call(ast.Name(name), positional, named):
            arguments: dict[int | str, ast.expr] = dict(enumerate(positional))
            arguments |= {str(each.arg): each.value for each in named}
        case ast.Name(name):
            arguments = {}
        case _:
            raise InputError(f"{text!r} must name a law of scipy.stats, as 'chi2(p)' does")
    if name not in (families := _families()):
        raise InputError(unknown("law", name, list(families)))
    return families[name], {key: Formula(ast.unparse(each)) for key, each in arguments.items()}
