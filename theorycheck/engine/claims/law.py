"""A law: a column's distribution is within a Kolmogorov distance of a stated one."""

import ast
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_serializer, field_validator
lazy from scipy import stats

from theorycheck.arrays import Array
from theorycheck.engine.cells import Axes, describe
from theorycheck.engine.claims.evidence import Evidence, per_row
from theorycheck.engine.claims.expressions import Formula, parse
from theorycheck.engine.claims.formula import FormulaClaim, Part
from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.claims.selection import is_left_out
from theorycheck.engine.claims.typesetting import quoted
from theorycheck.engine.columns import OK, Columns
from theorycheck.engine.config.section import ConfigError, under_key
from theorycheck.engine.config.user_code import arguments_for, is_reference, load, reference_to
from theorycheck.engine.judges.comparisons import Comparison, judge_all
from theorycheck.engine.judges.outcomes import Judgement, Reason, combine, undecided
from theorycheck.engine.panels import Panel
from theorycheck.errors import InputError, unknown
from theorycheck.stats import kolmogorov
from theorycheck.stats.estimate import Estimate

AT, BELOW = "law_at", "law_below"  # the stored P(X ≤ value) and P(X < value)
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

    is_cellwise = True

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

    def rests_on_a_mean(self, part: Part) -> bool:
        return False

    def measure(self, sample: Any) -> Columns:
        """A law that is a user's object may be gone when the results are opened, so its probabilities are stored."""
        table = super().measure(sample)
        if is_left_out(self.condition(sample.columns), sample.cell):
            return table
        for part in self.parts([*sample.axis_names, *sample.column_names], sample.columns):
            if set(self.names(sample.column_names, sample.columns)) - {*table, *sample.cell}:
                continue  # every replicate has failed, or it names a measured axis
            found = self._probabilities(part, {**table, **sample.cell}, sample.cell)
            table |= dict(zip(_stored_names(part), found, strict=True)) if self.functions() else {}
        return table

    def _probabilities(self, part: Part, values: Mapping[str, Any], axes: Axes) -> tuple[Array, Array]:
        with under_key("claims.distribution"), np.errstate(all="ignore"):
            measured = np.asarray(part.subject(values), dtype=float)
            at, below = kolmogorov.probabilities(self._law(values, axes), measured)
            if np.any(np.isnan(at) & ~np.isnan(measured) & (np.asarray(values["status"]) == OK)):
                raise InputError(f"{reference_to(self.distribution)} has invalid parameters at {describe(axes)}")
        return at, below

    def _law(self, columns: Mapping[str, Any], axes: Axes) -> Any:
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
        name, comparisons, points = "ecdf" if isinstance(self.column, str) else part.label, [], []
        for cell in evidence.cells:
            if cell.is_exact:
                return undecided(Reason.NOT_RANDOM, cell=cell.axes)
            if np.isnan(per_row(part.subject, cell)).any():
                return undecided(Reason.UNDEFINED, cell=cell.axes)
            stored = (cell.values[each] for each in _stored_names(part))
            at, below = stored if self.functions() else self._probabilities(part, cell.values, cell.axes)
            comparisons.append(
                Comparison(kolmogorov.distance(at, below, cell.failed), (-np.inf, self.tolerance), cell.axes)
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


def _stored_names(part: Part) -> tuple[str, str]:
    ending = f"_{part.number + 1}" if part.number else ""
    return AT + ending, BELOW + ending


@cache
def _families() -> dict[str, Any]:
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
